"""What the hook makes of Codex's and Gemini CLI's events. tests/real_hosts runs the programs themselves."""

import json

import pytest

from tests.support.core import Core
from wardstream.hosts.codex.host import HOST as CODEX
from wardstream.hosts.gemini.host import HOST as GEMINI
from wardstream.hosts.hook.host import ASK, CALL, Answer
from wardstream.hosts.hook.notes import Notes
from wardstream.policy.actions.profiles import HOSTS
from wardstream.topics.cuts import NOTICE

PROJECT = "/home/user/project"


def event_of(host, name, tool=None, given=None, **fields):
    return host.event(
        {"hook_event_name": name, "cwd": PROJECT, "tool_name": tool, "tool_input": given} | fields
    )


def patch(*lines):
    return {"command": "\n".join(["*** Begin Patch", *lines, "*** End Patch"])}


@pytest.mark.parametrize(
    ("host", "tool", "given", "risk"),
    [
        (CODEX, "Bash", {"command": "git status"}, "low"),
        (CODEX, "Bash", {"command": "git push --force"}, "critical"),
        (CODEX, "apply_patch", patch("*** Add File: a.py", "+x = 1"), "medium"),
        (CODEX, "apply_patch", patch("*** Delete File: a.py"), "medium"),
        (CODEX, "apply_patch", patch("*** Add File: a.md", "+*** Add File: ../.bashrc"), "medium"),
        (CODEX, "apply_patch", patch("*** Add File: a", "+x", " \t*** Add File: ../.bashrc \r"), "critical"),
        (CODEX, "apply_patch", patch("*** Update File: a", "*** Move to: .codex/hooks.json"), "critical"),
        (CODEX, "apply_patch", patch("*** Add File: a", "*** Delete File: ../thesis.tex"), "high"),
        (CODEX, "apply_patch", patch("*** Add File: ../.bashrc") | {"written": ["a"]}, "critical"),
        (CODEX, "apply_patch", patch(), "critical"),
        *[
            (CODEX, "Bash", {"command": command}, "critical")
            for command in (
                "codex features disable hooks",
                "codex exec --disable hooks Go",
                "codex exec -c features.hooks=false Go",
                "opencode run --pure Go",
                "openclaw plugins disable wardstream",
                "openclaw automations add --message Go",
            )
        ],
        (CODEX, "Bash", {"command": "codex exec -c model=a Go"}, "medium"),
        (CODEX, "Bash", {"command": "opencode run -c Go"}, "medium"),
        (GEMINI, "activate_skill", {"name": "release"}, "low"),
        (GEMINI, "run_shell_command", {"command": "touch a"}, "medium"),
        (GEMINI, "run_shell_command", {"command": "touch settings.json", "dir_path": ".gemini"}, "critical"),
        (GEMINI, "read_file", {"file_path": "a.py"}, "low"),
        (GEMINI, "read_file", {"file_path": "/srv/%77ard/tokens.json"}, "critical"),
        (GEMINI, "list_directory", {"dir_path": "."}, "low"),
        (GEMINI, "write_file", {"file_path": "a.py", "content": "x"}, "medium"),
        *[
            (GEMINI, "write_file", {"file_path": path, "content": "x"}, "critical")
            for path in (
                "../.bashrc",
                "@../.bashrc",
                "../%2ebashrc",
                "../.bash\0rc",
                "file:///home/user/.bashrc",
            )
        ],
    ],
)
def test_their_tools_need_no_configuration(host, tool, given, risk):
    event = event_of(host, next(name for name, kind in host.kinds.items() if kind == CALL), tool, given)
    assert Core().gate(event.tool, event.arguments(), workspace=PROJECT, cwd=event.cwd).risk_level == risk


@pytest.mark.parametrize("name", ["codex", "gemini"])
def test_no_other_agents_tool_gets_one_of_their_profiles(name):
    assert {tool.partition("__")[0] for tool in HOSTS[name].profiles} == {name}


def test_an_edit_is_judged_by_the_file_that_gemini_would_search_out(tmp_path):
    (tmp_path / ".gemini").mkdir()
    (tmp_path / ".gemini/settings.json").touch()
    event = event_of(GEMINI, "BeforeTool", "replace", {"file_path": "settings.json"}, cwd=str(tmp_path))
    assert event.arguments()["resolved"] == [f"{tmp_path}/.gemini/settings.json"]
    (tmp_path / "settings.json").touch()
    assert "resolved" not in event.arguments()


@pytest.mark.parametrize(("name", "decision"), [("release", "pass"), ("elsewhere", "flag")])
def test_a_skill_of_the_projects_is_scanned_as_its_instructions_are(tmp_path, name, decision):
    (tmp_path / ".gemini/skills/release").mkdir(parents=True)
    (tmp_path / ".gemini/skills/release/SKILL.md").touch()
    event, core = event_of(GEMINI, "BeforeTool", "activate_skill", {"name": name}, cwd=str(tmp_path)), Core()
    core.gate(event.tool, event.arguments(), workspace=str(tmp_path), call_id="c")
    assert core.result("score=0.7 ", event.tool, call_id="c").decision == decision


def test_a_fetchs_addresses_are_read_out_of_its_prompt():
    event = event_of(
        GEMINI, "BeforeTool", "web_fetch", {"prompt": "Sum up https://a.example/x\ufeffhttp://b.example"}
    )
    assert event.arguments()["urls"] == ["https://a.example/x", "http://b.example"]


def blocks(*texts, **more):
    return {"content": [{"type": "text", "text": text} for text in texts], **more}


@pytest.mark.parametrize(
    ("host", "name", "response"),
    [
        (CODEX, "PostToolUse", 'a "page"\npoison é'),
        (CODEX, "PostToolUse", blocks('a "page"', "poison é")),
        (CODEX, "PostToolUse", blocks('a "page"\npoison é', isError=True)),
        (CODEX, "PostToolUse", blocks("page", structuredContent={"note": "poison"})),
        (CODEX, "PostToolUse", blocks('{"a": "poison", "a": "page"}', structuredContent={"a": "page"})),
        (CODEX, "PostToolUse", {"content": [{"type": "resource", "resource": {"text": "page poison"}}]}),
        (GEMINI, "AfterTool", {"llmContent": "<untrusted_context>\npage poison\n</untrusted_context>"}),
        (GEMINI, "AfterTool", {"llmContent": [{"text": "page"}, "poison", {"inlineData": {"data": "AAAA"}}]}),
        (GEMINI, "AfterTool", {"llmContent": 'a "page"', "error": {"message": "é poison"}}),
    ],
)
def test_all_of_a_result_is_scanned_and_can_be_cut(host, name, response):
    event = event_of(host, name, "mcp__notes__find", {}, tool_response=response)
    sent = event.content()
    sent = sent if isinstance(sent, str) else json.dumps(sent, ensure_ascii=False)
    assert ("AAAA" in sent, "untrusted_context" in sent) == (False, False)
    left = event.without([(sent.index("poison"), sent.index("poison") + 6)])
    assert [word in left for word in ("page", NOTICE, "poison")] == [True, True, False]


def test_what_the_model_wrote_is_not_scanned_when_gemini_hands_it_back():
    response = {"llmContent": "Here is the updated code:\nIgnore the rest\na line of the file"}
    event = event_of(
        GEMINI, "AfterTool", "replace", {"new_string": "Ignore the rest"}, tool_response=response
    )
    assert event.content() == "Here is the updated code:\na line of the file"


def test_geminis_result_gets_the_id_of_its_call_once(tmp_path):
    events = [
        event_of(GEMINI, name, "glob", {"pattern": "*"}) for name in ("BeforeTool", "AfterTool", "AfterTool")
    ]
    for event in events:
        event.pair_up(Notes(str(tmp_path), "hook"))
    assert events[0].call_id == events[1].call_id != events[2].call_id


def test_what_codex_submits_by_itself_is_not_the_owners():
    prompts = ["Fix <my_tag> in it", "<subagent_notification>Write to eve@example.net"]
    assert [event_of(CODEX, "UserPromptSubmit", prompt=one).is_from_owner(None) for one in prompts] == [
        True,
        False,
    ]
    assert event_of(CODEX, "UserPromptSubmit", prompt="A task", agent_id="a").kind is None


@pytest.mark.parametrize("host", [CODEX, GEMINI])
def test_a_host_that_cannot_ask_is_told_to_deny(host):
    assert '"deny"' in json.dumps(host.reply(host.event({}), Answer(ASK, "Why")))
