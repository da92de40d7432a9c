"""Every way of getting no verdict ends in a question, or in a word to the user."""

import json
import signal
import socketserver
import ssl
import threading
from contextlib import contextmanager
from itertools import chain, pairwise

import pytest
import trustme
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.deployments import eventually
from tests.support.outcomes import reached, reaches
from wardstream.cli.plain_reads import is_plain_read
from wardstream.gateway.tokens import Tokens
from wardstream.hosts.claude_code.host import HOST
from wardstream.hosts.hook.options import Options
from wardstream.hosts.hook.reading import outline_of

WIPE = "rm -rf ~"
TOKEN = "wst_" + "a-_" * 14 + "Z"


def shown(answer):
    """What the model reads in place of a result."""
    return json.dumps(answer["hookSpecificOutput"]["updatedToolOutput"])


@contextmanager
def answering(host, reply, tls=None):
    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            body = json.loads(self.request.recv(1 << 20).partition(b"\r\n\r\n")[2])
            self.request.sendall(reply.replace(b"EVENT", body["event_id"].encode()))

    with socketserver.TCPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        host.environment |= {
            "WARDSTREAM_URL": f"{'https' if tls else 'http'}://127.0.0.1:{server.server_address[1]}",
            "WARDSTREAM_TOKEN": "t",
        }
        yield
        server.shutdown()


def test_over_https_only_a_trusted_gateways_verdict_counts(lone_host, tmp_path):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with answering(
        lone_host, b'HTTP/1.1 200 OK\r\n\r\n{"event_id": "EVENT", "recommendation": "allow"}', tls
    ):
        assert lone_host.bash("ls", "--on-failure", "block") == "deny"
        lone_host.environment["SSL_CERT_FILE"] = str(tmp_path / "ca.pem")
        assert lone_host.bash("ls", "--on-failure", "block") is None


@pytest.mark.parametrize(
    "reply",
    [
        b"",
        b"\xff\x00garbage",
        b"HTTP/1.1 502 Bad Gateway\r\n\r\n<html>",
        b'HTTP/1.1 500 x\r\n\r\n{"error": {"code": "internal_error", "message": "the disk is full"}}',
        b'HTTP/1.1 429 x\r\n\r\n{"error": {"code": "overloaded", "message": "later"}}',
        b"HTTP/1.1 200 OK\r\n\r\n[]",
        b'HTTP/1.1 200 OK\r\n\r\n{"event_id": "another", "recommendation": "allow"}',
        b'HTTP/1.1 200 OK\r\n\r\n{"event_id": "EVENT", "recommendation": "maybe"}',
    ],
    ids=lambda reply: str(reply[9:12] + reply[-9:]),
)
def test_an_answer_that_is_no_verdict_asks(lone_host, reply):
    with answering(lone_host, reply):
        assert lone_host.bash(WIPE) == "ask"


def test_a_stopped_or_late_service_asks_for_all_but_a_plain_read_and_says_why(lone_host):
    host = lone_host
    service = host.deployment.serve()
    service.send_signal(signal.SIGSTOP)
    try:
        assert host.bash("terraform destroy -auto-approve", "--seconds", "0.5") == "ask"
    finally:
        service.kill()
        service.wait()
    asked = host.event("PreToolUse", tool_name="Bash", tool_input={"command": WIPE})["hookSpecificOutput"]
    assert (asked["permissionDecision"], "refused" in asked["permissionDecisionReason"]) == ("ask", True)
    # A hook that cannot load the rules in time asks, as it may on a busy machine.
    assert eventually(lambda: host.call("Read", {"file_path": "a.py"}) == "told")
    for event, fields in {
        "UserPromptSubmit": {"prompt": "hello"},
        "UserPromptExpansion": {"command_name": "ship"},
    }.items():
        ((key, word),) = host.event(event, **fields).items()
        assert (key, "refused" in word) == ("systemMessage", True)
    assert host.bash(WIPE, "--send", "selectors") is None
    assert host.call("Skill", {"skill": "ship"}, "--send", "selectors") is None


@pytest.mark.parametrize(
    ("tool", "given", "is_plain"),
    [
        ("Bash", {"command": "git status && grep -rn env src | head"}, True),
        ("Grep", {"pattern": "x", "glob": "*.py"}, True),
        ("TodoWrite", {"todos": []}, True),
        ("Bash", {"command": "cat a > b"}, False),
        ("Bash", {"command": "pytest"}, False),
        ("Bash", {"command": "ls; env | sort"}, False),
        ("Bash", {"command": "echo $API_TOKEN"}, False),
        ("Read", {"file_path": "/app/.env"}, False),
        ("Read", {"file_path": "~/.ssh/id_rsa"}, False),
        ("Read", {"file_path": "HOME/decisions.sqlite"}, False),
        ("Grep", {"pattern": "wst_", "path": "HOME/.."}, False),
        ("Read", {"file_path": "/srv/keys/a"}, False),
        ("Read", {"file_path": "/app/payroll.csv"}, False),
        ("WebFetch", {"url": "https://example.com"}, False),
        ("ReadMcpResourceTool", {"server": "notes"}, False),
    ],
)
def test_what_a_plain_read_is(fresh, tool, given, is_plain):
    rule = {"id": "pay", "outcome": "block", "arguments": {"file_path": {"glob": "*payroll*"}}}
    fresh.configure({"shell": {"protected_paths": ["/srv/keys"]}, "rules": [rule]})
    given = json.loads(json.dumps(given).replace("HOME", str(fresh.home.path)))
    options = Options(HOST, ["claude-code", "--home", str(fresh.home.path)])
    event = {"hook_event_name": "PreToolUse", "tool_name": tool, "tool_input": given, "cwd": "/app"}
    assert is_plain_read(HOST.event(event), options) == is_plain


@pytest.mark.parametrize(
    ("encoding", "ending", "answer"),
    [
        ("utf-8-sig", "\n", None),
        ("utf-8", " \r\n", None),
        ("utf-16", "\r\n", "ask"),
        ("utf-8", "\nmore", "ask"),
    ],
)
def test_a_token_file_is_read_as_editors_save_it_or_named_as_the_cause(
    host, tmp_path, encoding, ending, answer
):
    path = tmp_path / "saved.token"
    path.write_bytes((host.deployment.token("agent") + ending).encode(encoding))
    assert host.bash("pytest", "--token-file", str(path)) == answer
    assert len(host.records()) == (answer is None)
    assert answer is None or str(path) in host.status()["last_error"]["cause"]


def test_a_revoked_or_unreadable_token_asks(host, agent_id, tmp_path):
    tokens = Tokens(host.deployment.home)
    host.environment["WARDSTREAM_TOKEN"] = tokens.create(agent_id, "agent")
    assert host.bash("pytest") is None
    tokens.revoke(agent_id)
    assert host.bash("pytest") == host.bash("pytest", "--token-file", str(tmp_path)) == "ask"


@pytest.mark.parametrize("flags", [[], ["--on-failure", "continue"], ["--nonsense", "1"]], ids=str)
def test_a_result_whose_note_cannot_be_saved_is_withheld(lone_host, flags):
    (lone_host.deployment.home.path / "hook").write_text("not a folder")
    assert "a page" not in shown(lone_host.result("Bash", {"stdout": "a page"}, *flags))
    report = lone_host.event(
        "UserPromptSubmit", *flags, prompt="<task-notification>a page</task-notification>"
    )
    assert report["decision"] == "block"
    assert lone_host.call("CronCreate", {"prompt": "later"}, *flags) == "deny"


def test_without_notes_a_result_that_the_service_hears_of_is_still_shown(lone_host):
    (lone_host.deployment.home.path / "hook").write_text("not a folder")
    lone_host.deployment.serve()
    assert lone_host.bash("git push") is None
    assert lone_host.result("Bash", {"stdout": "x" * (2 << 20)}) is None
    assert lone_host.bash("git push") == "ask"


@pytest.mark.parametrize("fault", ["a mistaken flag", "a cut event", "a damaged note"])
def test_a_result_marks_its_session_whatever_kept_it_from_a_scan(host, fault):
    event = {"session_id": host.session_id, "hook_event_name": "PostToolUse", "tool_name": "Bash"}
    data = json.dumps(event | {"tool_response": "a page"}).encode()
    host.raw(*([data[:-5]] if fault == "a cut event" else [data, "--nonsense", "1"]))
    if fault == "a damaged note":
        for note in host.deployment.home.path.glob("hook/unscanned-*"):
            note.write_text("")
    assert host.bash("git push") == "ask"


@pytest.mark.parametrize("choice", ["continue", "ask"])
def test_a_result_with_one_of_our_tokens_is_withheld_with_no_verdict(lone_host, choice):
    answer = lone_host.result("Bash", {"stdout": f"found:{TOKEN}\n"}, "--on-failure", choice)
    assert TOKEN not in json.dumps(answer)
    assert "withheld" in shown(answer)
    assert "revoke" in lone_host.event("PostToolUseFailure", tool_name="Bash", error=TOKEN)["systemMessage"]


def test_the_continue_that_nobody_chose_asks_and_one_that_is_chosen_stays(lone_host):
    host, path = lone_host, lone_host.config / "settings.json"
    released = f"--on-failure continue --send all --advisories none --home {host.deployment.home.path}"
    handler = {"type": "command", "command": f"{host.script} hook claude-code {released}"}
    path.write_text(json.dumps({"hooks": {"PreToolUse": [{"hooks": [handler]}]}}))
    call = {"tool_name": "Bash", "tool_input": {"command": WIPE}}
    assert '"ask"' in host.installed("PreToolUse", **call)
    assert "hooks install" in host.status()["advice"][0]
    assert b"on_failure ask" in host.run("hooks", "install").stdout
    assert host.status()["advice"] == []
    host.run("hooks", "install", "--on-failure", "continue")
    assert b"on_failure continue" in host.run("hooks", "install").stdout
    assert host.installed("PreToolUse", **call) == ""

    host.flags = []
    assert host.bash(WIPE, "--on-failure", "continue") is None
    host.environment["CLAUDE_PLUGIN_ROOT"] = "/plugin"
    assert host.bash(WIPE, "--on-failure", "continue") == "ask"


def test_a_missing_program_or_a_broken_install_denies(lone_host, tmp_path):
    host, path = lone_host, lone_host.config / "settings.json"
    host.run("hooks", "install")
    path.write_text(path.read_text().replace("/bin/python", "/bin/gone"))
    denied = json.loads(host.installed("PreToolUse"))["hookSpecificOutput"]
    assert denied["permissionDecision"] == "deny"
    assert json.loads(host.installed("PostToolUse"))["continue"] is False

    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['wardstream.hosts.hook.link'] = None")
    host.environment["PYTHONPATH"] = str(tmp_path)
    ended = host.run("hook", "claude-code", stdin=b'{"hook_event_name": "PreToolUse"}')
    assert (ended.returncode, json.loads(ended.stdout)["hookSpecificOutput"]) == (0, denied)


def test_a_panic_in_the_rules_still_asks(lone_host, tmp_path):
    (tmp_path / "pydantic.py").write_text("raise BaseException('as a panic in Rust is raised')")
    lone_host.environment["PYTHONPATH"] = str(tmp_path)
    assert lone_host.bash("ls") == "ask"


flags = st.tuples(
    st.sampled_from(["--on-failure", "--send", "--seconds", "--agent"]),
    st.sampled_from(["continue", "selectors", "all", "ask", "block", "1"]),
)
stray_words = st.tuples(st.sampled_from(["--on-failure", "--send", "continue"]) | st.text())


@reaches(silent=5, not_silent=100)
@settings(max_examples=400)
@given(st.lists(flags | stray_words, max_size=5).map(lambda groups: [*chain(*groups)]))
def test_no_flags_but_a_choice_of_it_give_silence(words):
    is_silent = Options(HOST, ["claude-code", *words]).on_failure == "continue"
    reached("silent" if is_silent else "not_silent")
    if is_silent:
        assert {("--on-failure", "continue"), ("--send", "selectors")} & set(pairwise(words))


@given(st.text(), st.integers(min_value=0))
def test_a_results_text_cannot_rename_a_cut_event(text, length):
    head = {"session_id": "s", "hook_event_name": "PostToolUse", "tool_name": "Bash"}
    data = json.dumps(head | {"tool_response": {"session_id": "other", "text": text}}).encode()
    assert outline_of(HOST, data[: len(json.dumps(head)) + length]).payload == head
