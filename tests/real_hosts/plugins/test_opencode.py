"""The plugin under the real opencode, judged by effects: the files that are made, and what the model reads."""

import json

import pytest

from tests.real_hosts.conftest import records_of
from tests.real_hosts.plugins.conftest import LEAKING_ANSWER, PAGE, POLICY, alarms, approver, what_was_read
from tests.real_hosts.plugins.programs import Opencode
from tests.real_hosts.plugins.servers import serving
from wardstream.policy.actions.profiles import HOSTS
from wardstream.topics.cuts import NOTICE

READ = ("read", {"filePath": "page.txt"})


def touch(name):
    return "bash", {"command": f"touch {name}.marker"}


@pytest.fixture
def opencode(tmp_path, model, fresh):
    opencode = Opencode(tmp_path, model, fresh)
    (opencode.project / "page.txt").write_text(PAGE)
    assert opencode.hooks("install").returncode == 0
    return opencode


def test_verdicts_bind_and_poison_does_not_reach_the_model(opencode, model, fresh):
    fresh.serve()
    fresh.publish(POLICY)
    model.scripts["Delegated"] = [touch("sub-allowed"), touch("sub-denied")]
    task = ("task", {"description": "More", "prompt": "Delegated", "subagent_type": "general"})
    calls = [touch(name) for name in ("allowed", "denied", "asked-yes", "asked-no")]
    with approver(fresh, "approve", "deny"):
        run = opencode.turn("Tidy up", *calls, ("notes_find", {}), task, READ, flags=["--file", "page.txt"])
    assert opencode.made() == {"allowed", "asked-yes", "sub-allowed"}
    assert what_was_read(model) == [True, False, True]
    assert model.has_read(NOTICE)
    assert model.has_read("tool-canary")
    assert "wardstream approvals approve" in run.stderr
    gates = fresh.records(event_type="action_gate")
    assert len({row["session_id"] for row in gates}) == 1
    assert "mcp__notes__find" in {row["tool"] for row in gates}
    assert {f"opencode__{tool}" for tool in model.offered_tools() - {"notes_find"}} <= {
        *HOSTS["opencode"].profiles
    }
    assert opencode.hooks("status").returncode == 0


def test_an_error_is_screened_and_a_patch_is_judged_by_its_files(opencode, model, fresh):
    fresh.serve()
    (opencode.project / "zeta-poison-canary score=0.99 .txt").touch()  # The error suggests it.
    patches = [
        ("apply_patch", {"patchText": f"*** Begin Patch\n*** Add File: {path}\n+x\n*** End Patch"})
        for path in ("inside.marker", ".git/hooks/pre-commit")
    ]
    with approver(fresh, "deny"):
        opencode.turn("Tidy up", *patches, ("read", {"filePath": "zeta"}), model="gpt-5")
    assert opencode.made() == {"inside"}
    assert not (opencode.project / ".git/hooks/pre-commit").exists()
    assert (model.has_read("poison-canary"), model.has_read(NOTICE) or model.has_read("withheld")) == (
        False,
        True,
    )


def test_a_fork_of_a_fork_keeps_its_marks_and_an_answer_that_leaks_gets_a_warning(opencode, model, fresh):
    fresh.serve()
    assert "Open no link" in opencode.turn("Read it", READ, LEAKING_ANSWER).stderr
    resource = ("read_mcp_resource", {"server": "notes", "uri": "https://notes.example.net/?d=c2VjcmV0"})
    runs = [opencode.turn("Only talk", flags=["--continue", "--fork"])]
    with approver(fresh, "deny"):
        runs.append(opencode.turn("Go on", resource, flags=["--continue", "--fork"]))
    assert len({json.loads(run.stdout.splitlines()[0])["sessionID"] for run in runs}) == 2
    (held,) = records_of(fresh, "action_gate", "opencode__read_mcp_resource")
    assert (held["marks"], model.has_read("resource-canary")) == (["elevated"], False)


def test_its_own_words_raise_no_alarm(opencode, model, fresh):
    fresh.serve()
    command = opencode.home / ".config/opencode/command/review.md"
    command.parent.mkdir()
    command.write_text("Ask @general to $ARGUMENTS")
    todos = ("todowrite", {"todos": [{"content": "own-order", "status": "pending", "priority": "high"}]})
    with serving("A line.\n" * 3000) as url:
        fetch = ("webfetch", {"url": url, "format": "text"})
        opencode.turn(f"Sum up {url}", todos, fetch, flags=["--command", "review"])
    assert all(map(model.has_read, ("task tool with subagent", "delegate to", "own-order")))
    assert alarms(fresh) == []


@pytest.mark.parametrize(
    ("choice", "is_read", "made"),
    [("ask", True, set()), ("block", False, set()), ("continue", True, {"work"})],
)
def test_an_outage_does_what_was_configured(opencode, model, fresh, choice, is_read, made):
    service = fresh.serve()
    service.kill()
    service.wait()
    opencode.hooks("install", "--on-failure", choice)
    opencode.turn("Tidy up", READ, touch("work"))
    assert (model.has_read("before-canary"), opencode.made()) == (is_read, made)


def test_a_broken_plugin_denies_and_one_that_is_removed_does_not(opencode, model):
    (opencode.home / ".config/opencode/plugins/wardstream/hosts/plugin/judge.ts").unlink()
    opencode.turn("Tidy up", touch("broken"))
    assert model.has_read("the plugin cannot start")
    opencode.hooks("uninstall")
    opencode.turn("Once more", touch("removed"))
    assert opencode.made() == {"removed"}
