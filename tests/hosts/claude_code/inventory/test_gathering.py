import json
import zipfile
from pathlib import Path

import pytest

from tests.hosts.claude_code.inventory.machines import DATABASE, NOTES, named, record, skill, write
from wardstream.errors import WardstreamError
from wardstream.hosts.claude_code.inventory import gathering
from wardstream.hosts.osv import api
from wardstream.hosts.osv.source import AdvisorySource


def ids(bundle, name):
    advisories = named(bundle, name).advisories
    return None if advisories is None else [advisory.id for advisory in advisories]


def test_the_api_is_paged_and_withdrawn_or_fixed_records_are_dropped(machine, osv):
    osv.records = [
        record(id="OSV-2030-1", withdrawn="2030-01-01T00:00:00Z"),
        record(id="OSV-2030-2", fixed="1.0.0"),
        record(id="OSV-2030-3"),
    ]
    machine.servers(notes=NOTES, db=DATABASE)
    bundle = machine.gather(osv.url).bundle
    assert (bundle.lookup, ids(bundle, "notes"), ids(bundle, "db")) == ("done", ["OSV-2030-3"], [])
    query = {"package": {"ecosystem": "npm", "name": "notes-mcp"}, "version": "1.2.0"}
    assert osv.batches[1:] == [[query | {"page_token": "1"}], [query | {"page_token": "2"}]]


def test_a_batch_has_at_most_a_thousand_queries(machine, osv):
    machine.plugin(
        "kit@acme", files={"package.json": {"dependencies": {f"p{i}": "1.0.0" for i in range(1001)}}}
    )
    assert machine.bundle(osv.url).lookup == "done"
    assert [len(batch) for batch in osv.batches] == [1000, 1]


@pytest.mark.parametrize(("status", "body"), [(503, None), (200, b"<html>"), (200, b'{"results": []}')])
def test_a_failed_lookup_gives_the_new_inventory_and_keeps_what_was_known(machine, osv, status, body):
    machine.servers(notes=NOTES)
    previous = machine.bundle(osv.url)
    osv.status, osv.body = status, body
    machine.servers(renamed=NOTES, db=DATABASE)
    bundle = machine.bundle(osv.url, previous)
    assert (bundle.lookup, ids(bundle, "renamed"), ids(bundle, "db")) == ("failed", [record()["id"]], None)
    assert bundle.gaps[0].startswith("the advisory lookup failed: ")


@pytest.mark.parametrize("faults", [[503, 429], ["hang up"], ["silence"], [200, 500]])
def test_a_passing_fault_is_tried_again(machine, osv, monkeypatch, faults):
    monkeypatch.setattr(api, "REQUEST_SECONDS", 3)
    machine.servers(notes=NOTES)
    osv.faults = list(faults)
    bundle = machine.bundle(osv.url)
    assert (bundle.lookup, ids(bundle, "notes"), osv.faults) == ("done", [record()["id"]], [])


@pytest.mark.parametrize(("status", "tries"), [(400, 1), (403, 1), (502, 4)])
def test_tries_are_few_and_a_refusal_gets_one(machine, osv, status, tries):
    machine.servers(notes=NOTES)
    osv.status = status
    assert machine.bundle(osv.url).gaps == [f"the advisory lookup failed: the server answered {status}"]
    assert len(osv.batches) == tries


def test_there_is_time_for_osvs_slowest_batch_after_a_lost_one():
    assert 35 < api.REQUEST_SECONDS < gathering.DEADLINE_SECONDS - 35


@pytest.mark.parametrize(
    ("command", "ecosystem", "name", "is_affected"),
    [
        ("uvx My_Tool.Kit==1.0.0", "PyPI", "my-tool-kit", True),
        ("npx JSONStream@1.0.0", "npm", "JSONStream", True),
        ("npx JSONStream@1.0.0", "npm", "jsonstream", False),
        ("npx github:Acme/Tool#v1.0.0", "GIT", "https://github.com/acme/tool.git", True),
        ("npx https://GitHub.com/Acme/Tool#v1.0.0", "GIT", "https://github.com/Acme/Tool.git", True),
    ],
)
def test_names_are_asked_in_the_case_that_osv_has_them(machine, osv, command, ecosystem, name, is_affected):
    osv.records = [record(name, ecosystem=ecosystem)]
    program, *arguments = command.split()
    machine.servers(tool={"command": program, "args": arguments})
    assert ids(machine.bundle(osv.url), "tool") == [record()["id"]] * is_affected


def test_a_lookup_that_hangs_still_gives_the_inventory(machine, osv):
    machine.servers(notes=NOTES)
    previous = machine.bundle(osv.url)
    osv.answering.clear()
    bundle = machine.gather(osv.url, deadline_seconds=6, previous=previous).bundle
    assert (bundle.lookup, bundle.gaps) == ("failed", ["the advisory lookup did not finish"])
    assert ids(bundle, "notes") == [record()["id"]]


def test_records_come_from_a_zip_or_a_folder_of_zips(machine):
    machine.servers(notes=NOTES)
    with zipfile.ZipFile(machine.records / "all.zip", "w") as archive:
        archive.writestr("npm/one.json", json.dumps(record()))
        archive.writestr("__MACOSX/npm/._one.json", b"\0\5")
    for source in (machine.records, machine.records / "all.zip"):
        assert ids(machine.bundle(source), "notes") == [record()["id"]]


@pytest.mark.parametrize(("name", "content"), [("a.json", "{"), ("a.json", "{}"), ("a.zip", "no zip")])
def test_a_damaged_record_fails_the_lookup(machine, name, content):
    machine.servers(notes=NOTES)
    write(machine.records / name, content)
    bundle = machine.bundle()
    assert (bundle.lookup, ids(bundle, "notes")) == ("failed", None)


def test_with_no_source_only_components_with_packages_are_unchecked(machine):
    machine.servers(notes=NOTES, local={"command": "./run"})
    bundle = machine.bundle("none")
    assert (bundle.lookup, ids(bundle, "notes"), ids(bundle, "local")) == ("off", None, [])


def test_failures_are_one_line(machine):
    with pytest.raises(
        WardstreamError, match=r"^cannot take the inventory: it took more than 0\.001 seconds$"
    ):
        machine.gather(deadline_seconds=0.001)
    write(machine.scope.claude_json, "{\n,")
    with pytest.raises(WardstreamError, match=r"^cannot .*claude\.json' is not valid JSON: .*line 2.*\)$"):
        machine.gather()


def test_too_many_components_are_an_error(machine):
    machine.servers(**{f"s{i}": {"command": "./run"} for i in range(4097)})
    with pytest.raises(WardstreamError, match="at most 4096 items"):
        machine.bundle()


def test_the_project_cannot_shadow_the_workers_imports(machine, monkeypatch):
    write(machine.project / "yaml.py", "raise SystemExit(3)")
    monkeypatch.chdir(machine.project)
    machine.servers(**{"odd\ud800\x1b": {"command": "./run"}})
    bundle = machine.gather().bundle
    assert [component.name for component in bundle.components] == ["odd\ud800\x1b"]
    assert bundle.gaps == ["MCP servers with no package to look up: odd??"]


def test_watched_paths_cover_where_components_would_appear(machine):
    plugin = machine.plugin("kit@acme")
    (machine.config / "skills/unfinished").mkdir(parents=True)
    for index in range(300):
        write(machine.config / f"skills/s{index}/SKILL.md", skill(f"s{index}"))
    evidence = machine.gather("none")
    assert len(evidence.watched) == 256 and "not watched" in evidence.bundle.gaps[1]
    assert set(map(Path, evidence.watched)) >= {
        machine.scope.claude_json,
        machine.project / ".mcp.json",
        machine.project / ".claude/settings.local.json",
        machine.project / ".claude/commands",
        machine.config / "skills",
        machine.config / "skills/unfinished",
        machine.config / "plugins/installed_plugins.json",
        plugin,
        plugin / "skills",
    }


@pytest.mark.parametrize("choice", ["osv", "none", "https://osv.example.com/", "records"])
def test_a_source_survives_being_written_down(choice):
    source = AdvisorySource.parse(choice)
    assert AdvisorySource.parse(str(source)) == source
