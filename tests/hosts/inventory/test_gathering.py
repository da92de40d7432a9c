import json
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from tests.hosts.inventory.machines import DATABASE, NOTES, named, record, skill, write
from wardstream.errors import WardstreamError
from wardstream.hosts.inventory import AdvisorySource


class OsvHandler(BaseHTTPRequestHandler):
    """Gives one id a page, whatever the version."""

    def do_POST(self):
        queries = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["queries"]
        self.server.batches.append(queries)
        self.server.answering.wait()
        self.reply({"results": [self.page(query) for query in queries]})

    def page(self, query):
        name = query.get("package", {}).get("name")
        ids = [r["id"] for r in self.server.records if r["affected"][0]["package"]["name"] == name]
        place = int(query.get("page_token", 0))
        following = {"next_page_token": str(place + 1)} if ids[place + 1 :] else {}
        return {"vulns": [{"id": ids[place]}]} | following if ids else {}

    def do_GET(self):
        self.reply(next(r for r in self.server.records if self.path == f"/v1/vulns/{r['id']}"))

    def reply(self, body):
        self.send_response(self.server.status)
        self.end_headers()
        self.wfile.write(self.server.body or json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def osv():
    with ThreadingHTTPServer(("127.0.0.1", 0), OsvHandler) as server:
        server.records, server.batches, server.status, server.body = [record()], [], 200, None
        server.url = f"http://127.0.0.1:{server.server_port}/"
        server.answering = threading.Event()
        server.answering.set()
        server.handle_error = lambda *_: None
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.answering.set()
        server.shutdown()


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
