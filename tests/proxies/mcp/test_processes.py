"""The command itself, between the official SDK's client and real servers."""

import itertools
import json
import signal
import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from mcp import Client, StdioServerParameters

from tests.support.deployments import eventually
from wardstream.proxies.mcp.sessions import agents_session
from wardstream.topics.cuts import NOTICE

NOTES = [sys.executable, str(Path(__file__).with_name("sdk_server.py"))]
PROXY = [sys.executable, "-m", "wardstream", "proxy", "mcp", "--name", "notes"]
PING = '{"jsonrpc":"2.0","id":1,"method":"ping"}\n'
STUBBORN = (
    "import os, signal, time; signal.signal(signal.SIGTERM, signal.SIG_IGN); input();"
    """print('{"jsonrpc":"2.0","id":1,"result":{"pid":%d}}' % os.getpid(), flush=True); time.sleep(80)"""
)


@pytest.fixture(scope="module")
def url():
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        subprocess.Popen([*NOTES, str(listener.fileno())], pass_fds=[listener.fileno()]) as server,
    ):
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        server.kill()


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize(("transport", "mode"), [("stdio", "auto"), ("http", "auto"), ("http", "legacy")])
async def test_the_sdks_client_works_through_it(service, url, agent_id, transport, mode):
    server = ["--", *NOTES] if transport == "stdio" else ["--url", url]
    variables = {
        "WARDSTREAM_TOKEN": service.token("agent"),
        "WARDSTREAM_HEADER_1": "X-Key: made-up",
        "NOTES": "1",
    }
    arguments = [*PROXY[1:], "--agent", agent_id, *server]
    launch = StdioServerParameters(command=PROXY[0], args=arguments, env=service.environment | variables)
    progress = []

    async def note(*report):
        progress.append(report)

    async with Client(launch, mode=mode) as client:
        assert (client.protocol_version >= "2026") == (mode == "auto")
        assert len((await client.list_tools()).tools) == 2
        result = await client.call_tool(
            "search_notes", {"query": "A score=0.99 here."}, progress_callback=note
        )
        seen = (await client.call_tool("list_variables")).content[0].text
    left = f"Before it.\n{NOTICE}\nAfter it."
    assert (result.content[0].text, result.structured_content) == (left, {"result": left})
    assert (progress, seen) == ([(1, 2, "Half way.")], "NOTES" * (transport == "stdio"))


def test_a_server_that_wants_credentials_says_so(service, url):
    answer = service.succeed(*PROXY[3:], "--url", url, stdin=PING)
    assert "ServerWantsCredentials" in json.loads(answer)["error"]["message"]


def test_the_proxies_of_one_process_share_a_session_through_a_shell_and_no_other_does(service, agent_id):
    answer = '{"jsonrpc":"2.0","id":1,"result":{"contents":[]}}'
    command = [*PROXY, "--agent", agent_id, "--", "sh", "-c", f"read line; echo '{answer}'; read line"]
    other_agent = [sys.executable, "-c", f"import subprocess; subprocess.run({command!r})"]
    for launch in (command, ["sh", "-c", '"$@"; true', "sh", *command], other_agent):
        subprocess.run(launch, input=PING.replace("ping", "prompts/get"), text=True, env=service.environment)
    sessions = [row["session_id"] for row in service.records(agent=agent_id, event_type="classify")]
    assert sorted(map(sessions.count, sessions)) == [1, 2, 2]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux reckons a start from the time of boot")
@pytest.mark.parametrize("step", [60, -60])
def test_a_session_does_not_change_when_the_clock_is_set(monkeypatch, step):
    before, boots = agents_session(), itertools.count(psutil.boot_time(), step)
    monkeypatch.setattr("psutil._pslinux.boot_time", lambda: next(boots))
    assert agents_session() == before


@pytest.mark.parametrize("ending", [None, signal.SIGTERM, *([signal.SIGKILL] * (sys.platform == "linux"))])
def test_the_server_ends_with_the_proxy(service, ending):
    command, pipe = [*PROXY, "--", sys.executable, "-c", STUBBORN], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=service.environment) as proxy:
        print(PING, file=proxy.stdin, flush=True)
        server = psutil.Process(json.loads(proxy.stdout.readline())["result"]["pid"])
        proxy.send_signal(ending) if ending else proxy.stdin.close()
        assert proxy.wait() == (-ending if ending == signal.SIGKILL else 0)
    assert eventually(lambda: has_ended(server), 20)


@pytest.mark.parametrize(
    ("server", "cause"),
    [(["sh", "-c", "read line; exit 3"], "status 3"), (["./absent"], "cannot start ./absent")],
)
def test_the_proxy_ends_with_the_server(service, server, cause):
    pipe = subprocess.PIPE
    with subprocess.Popen(
        [*PROXY, "--", *server], stdin=pipe, stdout=pipe, text=True, env=service.environment
    ) as proxy:
        print(PING, file=proxy.stdin, flush=True)
        assert cause in json.loads(proxy.stdout.readline())["error"]["message"]
        assert proxy.wait() == 1


@pytest.mark.parametrize(
    "words", [[], ["--url", "ftp://a"], ["--url", "http://a", "x"], ["--name", "a__b", "x"]]
)
def test_a_wrong_command_line_is_refused(fresh, words):
    assert fresh.fail(*PROXY[3:], *words, status=2).startswith("wardstream: ")
