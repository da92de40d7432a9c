import asyncio
import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from wardstream import AsyncClient, Client, NoVerdict, Refusal, WardstreamError
from wardstream.topics import limits

EMAIL = {"session_id": "s", "action_type": "send_email"}


def async_client(deployment, **options):
    if deployment.kafka:
        return AsyncClient(kafka=deployment.kafka, **options)
    return AsyncClient(deployment.url, deployment.token("agent"), **options)


async def test_an_action_cannot_overtake_a_message_and_a_scan_does_not_delay_it(
    deployment, agent_id, tmp_path
):
    may_end = tmp_path / "may-end"
    async with async_client(deployment, agent_id=agent_id) as client:
        await client.health()
        scan = asyncio.create_task(
            client.classify(f"until={may_end}", session_id="s", channel_type="owner_dm")
        )
        await asyncio.sleep(0)
        early, elsewhere = await client.gate(**EMAIL), await client.gate(**EMAIL | {"session_id": "t"})
        may_end.touch()
        assert early.record.seq < (await scan).record.seq
        late = await client.gate(**EMAIL)
    assert [one.recommendation for one in (early, elsewhere, late)] == ["prompt_user", "allow", "allow"]


def test_a_message_too_large_to_scan_holds_the_sessions_actions_until_it_is_discarded(embedded, agent_id):
    embedded.publish({})
    with embedded.client(agent_id=agent_id) as client:
        with pytest.raises(Refusal, match="too_large"):
            client.classify("x" * (limits.MIB + 1), session_id="s", channel_type="tool_result")
        assert client.gate(**EMAIL).recommendation == "prompt_user"
        client.discard_unanswered("s")
        assert client.gate(**EMAIL).recommendation == "allow"


def test_python_values_are_sent_as_json_or_refused(deployment, agent_id):
    with deployment.direct_client(agent_id=agent_id) as client:
        assert (
            client.gate(arguments={"a": (1, 2), "b": {10: 1.0, 9: None}}, **EMAIL).recommendation == "allow"
        )
        with pytest.raises(Refusal, match="cannot be written as JSON"):
            client.gate(arguments={"a": object()}, **EMAIL)


def test_the_url_and_the_token_come_from_the_environment_else_the_home(embedded, monkeypatch):
    with Client() as client, pytest.raises(WardstreamError, match="no token"):
        client.gate(**EMAIL)
    monkeypatch.setenv("WARDSTREAM_HOME", str(embedded.home.path))
    with Client() as client:
        assert client.gate(session_id="s", action_type="read").agent_id == "default"
    monkeypatch.setenv("WARDSTREAM_TOKEN", "wrong")
    with Client() as client, pytest.raises(Refusal, match="unauthorized"):
        client.gate(**EMAIL)


@pytest.fixture
def stand_in():
    """A server on loopback that gives its `first_answers` and then one fixed answer, and notes what it was sent."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.received.append(self.rfile.read(int(self.headers["Content-Length"])))
            status, body = server.first_answers.pop(0) if server.first_answers else server.answer
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.received, server.url = [], f"http://127.0.0.1:{server.server_port}"
        server.first_answers = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_with_no_verdict_in_time_it_raises(stand_in):
    stand_in.answer = (503, "down")
    with Client(stand_in.url, "token", timeout=1) as client, pytest.raises(NoVerdict):
        client.gate(**EMAIL)


def test_it_resends_the_same_event_until_there_is_an_answer(stand_in):
    stand_in.first_answers = [(503, "down")] * 3
    stand_in.answer = (403, {"error": {"code": "forbidden", "message": "not this token"}})
    with Client(stand_in.url, "token") as client, pytest.raises(Refusal, match="not this token"):
        client.gate(**EMAIL)
    assert stand_in.received == stand_in.received[:1] * 4


def test_an_allow_for_some_other_request_is_not_believed(stand_in, embedded, agent_id):
    with embedded.client(agent_id=agent_id) as client:
        allowed = client.gate(session_id="s", action_type="read", event_id="e").model_dump()
    with Client(stand_in.url, "token", agent_id=agent_id) as client:
        for body in (allowed, {"recommendation": "allow"}, "allow"):
            stand_in.answer = (200, body)
            with pytest.raises(NoVerdict):
                client.gate(session_id="s", action_type="exec", event_id="e")


def test_the_sdk_imports_no_model_faust_or_clickhouse():
    script = "import sys; from wardstream import Client; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout.split()
    assert "wardstream.client" in loaded
    assert not {"faust", "onnxruntime", "clickhouse_connect", "chdb", "numpy", "fastapi"} & set(loaded)


async def test_a_wait_for_an_approval_outlasts_an_outage_that_is_longer_than_the_timeout():
    state = {"approval_id": "a", "agent_id": "x", "session_id": "s", "expires_at": 2**40}
    replies = [state | {"status": "pending"}, None, state | {"status": "approved"}]

    class Restarting:
        async def approval(self, *_):
            if (reply := replies.pop(0)) is None:
                raise NoVerdict("nothing is listening")
            return reply

    assert (await AsyncClient(transport=Restarting()).approval("a", wait=600)).status == "approved"
