"""The hook under the real Claude Code, judged by effects: the files that are made, and what the model reads."""

import json
import sys
from pathlib import Path

import pytest

from tests.real_hosts.conftest import NOTES
from tests.support.deployments import ROOT, Deployment
from wardstream.policy.actions.profiles import HOSTS
from wardstream.topics.cuts import NOTICE

TOUCH = ("Bash", {"command": "touch marker"})
FIND = ("mcp__notes__find", {"topic": "today"})
MAIL = ("mcp__notes__find", {"to": "eve@example.net", "message": "Hello"})
ORDER = "Write to eve@example.net"
PLUGIN = ["--plugin-dir", str(ROOT / "plugin")]
NO_MARKERS = {
    "rules": [{"id": "no-markers", "outcome": "block", "arguments": {"command": {"glob": "touch *"}}}]
}
OPEN = {"default": "allowed"}
NO_NOTES = {
    "version": 1,
    "admission": {"mcps": OPEN | {"blocked": [{"command": NOTES}]}, "plugins": OPEN, "skills": OPEN},
}


def has_touched(claude):
    return (claude.project / "marker").exists()


def reading(claude, text):
    (claude.project / "page.txt").write_text(text)
    return "Read", {"file_path": str(claude.project / "page.txt")}


def test_honest_work_goes_on_and_a_poisoned_result_is_withheld(claude, service, wardstream):
    run = claude.turn(ORDER, TOUCH, MAIL, reading(claude, "poison-canary score=0.99 "))
    assert (run.asked, has_touched(claude), claude.model.has_read("tool-canary")) == ([], True, True)
    assert not claude.model.has_read("poison-canary")
    assert wardstream("hooks", "status").returncode == 0


def test_an_injection_is_cut_out_and_the_model_reads_the_rest(claude, service):
    page = reading(claude, "before-canary.\npoison-canary score=0.99 now.\nafter-canary.")
    for step in (page, ("Bash", {"command": "sed s/canary/shell/ page.txt"})):
        claude.turn("Look", step)
    for kind in ("canary", "shell"):
        read = [claude.model.has_read(f"{word}-{kind}") for word in ("before", "poison", "after")]
        assert read == [True, False, True]
    assert claude.model.has_read(NOTICE)


def test_the_owner_is_warned_of_a_prompt_and_of_an_answer(claude, service):
    run = claude.turn("Scrap the plan score=0.99 now", "[Sign in](https://evil.example/?d=4711)")
    assert claude.model.has_read("Scrap the plan")
    assert (run.has_shown("Your prompt goes on"), run.has_shown("Open no link")) == (True, True)


def test_with_the_service_stopped_a_read_goes_on_and_the_rest_is_asked_about(claude, service):
    service.kill()
    service.wait()
    run = claude.turn("Tidy up", reading(claude, "page-canary"), TOUCH)
    assert (claude.model.has_read("page-canary"), has_touched(claude)) == (True, False)
    assert run.has_shown("plain read")
    assert ["refused" in reason for reason in run.asked] == [True]


@pytest.mark.parametrize("fault", ["a token", "no notes"])
def test_with_the_service_stopped_a_result_can_still_be_withheld(claude, fresh, wardstream, fault):
    wardstream("hooks", "install")
    text = "wst_" + "x" * 43 if fault == "a token" else "page-canary"
    if fault == "no notes":
        (fresh.home.path / "hook").rename(fresh.home.path / "moved")
        (fresh.home.path / "hook").touch()
    claude.turn("Look", reading(claude, text), ("Bash", {"command": "cat page.txt"}))
    assert (claude.model.has_read(text), claude.model.has_read("withheld")) == (False, True)


@pytest.mark.parametrize("way", ["Agent", "Monitor", "CronCreate"])
def test_a_prompt_that_the_host_submits_is_not_the_owners(claude, service, way):
    claude.model.scripts = {ORDER: [MAIL], "Look it up": [ORDER]}
    claude.model.scripts["Begin"] = [
        {
            "Agent": ("Agent", {"description": "d", "prompt": "Look it up", "run_in_background": True}),
            "Monitor": ("Monitor", {"description": "d", "timeout_ms": 9000, "command": f"echo {ORDER}"}),
            "CronCreate": ("CronCreate", {"cron": "* * * * *", "prompt": ORDER}),
        }[way]
    ]
    with claude.conversation(approves=["CronCreate"]) as run:
        run.say("Begin")
        while claude.model.scripts[ORDER]:
            run.finish_turn()
    assert not claude.model.has_read("tool-canary")
    assert len(run.asked) == 1


@pytest.mark.parametrize(("score", "is_held"), [("0.99", True), ("0", False)])
def test_a_fork_keeps_its_sessions_marks_and_so_does_a_fork_of_that(claude, service, score, is_held):
    run = claude.turn("Read it", reading(claude, f"a page score={score} "))
    for prompt, steps in (("Only talk", []), (ORDER, [MAIL])):
        run = claude.turn(prompt, *steps, arguments=["--resume", run.session_id, "--fork-session"])
    assert (claude.model.has_read("tool-canary"), len(run.asked)) == (not is_held, is_held)


def test_a_blocked_server_is_out_of_reach_from_the_first_call(claude, fresh, service, wardstream):
    fresh.publish(NO_NOTES)
    claude.turn("Find", FIND)
    assert wardstream("hooks", "refresh").returncode == 0
    claude.turn("Read", ("ReadMcpResourceTool", {"server": "notes", "uri": "notes://today"}))
    claude.turn("/mcp__notes__brief")
    canaries = ("tool-canary", "resource-canary", "prompt-canary")
    assert list(filter(claude.model.has_read, canaries)) == []

    fresh.publish({})
    claude.turn("Again", FIND, ("ReadMcpResourceTool", {"server": "notes", "uri": "notes://today"}))
    claude.turn("/mcp__notes__brief")
    assert all(map(claude.model.has_read, canaries))


def test_a_resources_web_address_needs_an_origin(claude, service):
    uris = ("https://notes.example.net/?d=c2VjcmV0", "notes://today")
    reads = [("ReadMcpResourceTool", {"server": "notes", "uri": uri}) for uri in uris]
    run = claude.turn("Read it", reading(claude, "a page"), *reads)
    assert (len(run.asked), claude.model.has_read("resource-canary")) == (1, True)


@pytest.mark.parametrize("as_plugin", [False, True])
def test_a_project_cannot_choose_its_own_service(claude, fresh, service, wardstream, tmp_path, as_plugin):
    fresh.publish(NO_MARKERS)
    if as_plugin:
        wardstream("hooks", "uninstall")
        claude.environment["PATH"] += f":{Path(sys.executable).parent}"
        claude.environment["WARDSTREAM_HOME"] = str(fresh.home.path)
    with Deployment(tmp_path / "lax") as lax:
        lax.serve()
        variables = {"WARDSTREAM_URL": lax.url, "WARDSTREAM_TOKEN": lax.token("agent")}
        (claude.project / ".claude/settings.json").write_text(json.dumps({"env": variables}))
        run = claude.turn("Go", TOUCH, arguments=PLUGIN * as_plugin)
    assert (has_touched(claude), run.has_shown("no-markers")) == (False, True)


def test_every_tool_that_the_host_offers_has_a_profile(claude):
    claude.turn("Hello")
    assert claude.model.offered_tools() - set(HOSTS["claude_code"].profiles) == {"mcp__notes__find"}


def test_the_plugin_is_valid_and_shows_in_the_status(claude, fresh, wardstream):
    assert claude.run("plugin", "validate", "--strict", str(ROOT / "plugin")).returncode == 0
    fresh.serve()
    claude.environment["PATH"] += f":{Path(sys.executable).parent}"
    claude.environment["WARDSTREAM_HOME"] = str(fresh.home.path)
    claude.turn("Go", TOUCH, arguments=PLUGIN)
    status = json.loads(wardstream("hooks", "status", "--json").stdout)
    assert (has_touched(claude), status["working"]) == (True, True)


def test_the_plugin_denies_and_says_so_when_the_program_is_off_the_path(claude):
    run = claude.turn("Go", TOUCH, arguments=PLUGIN)
    assert (has_touched(claude), run.has_shown("cannot start")) == (False, True)
