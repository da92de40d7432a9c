"""A gate does not overtake a message that came before it, whether or not it lists that in `after`."""

import json
import uuid
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from wardstream.topics.events import decode_event
from wardstream.topics.names import Topic


@pytest.fixture
def session(agent_id):
    return {"agent_id": agent_id, "session_id": "s"}


def begin_scan(deployment, session, text, *, held_back=0):
    """Returns once the gateway has it. Its text is long enough to be scanned apart from short ones."""
    body = json.dumps({"text": text.ljust(3000), "channel_type": "tool_result", **session}).encode()
    connection = HTTPConnection(urlsplit(deployment.url).netloc)
    headers = {"Authorization": f"Bearer {deployment.token('admin')}", "Content-Length": len(body)}
    connection.request("POST", "/v1/classify", body[: len(body) - held_back], headers)
    deployment.http("GET", "/v1/allowlist")
    return connection


def gate(deployment, session):
    body = {"event_id": uuid.uuid4().hex, "tool": "wipe", "arguments": {"all": True}, **session}
    return deployment.http("POST", "/v1/gate", body).json()


def test_a_gate_waits_for_a_short_scan(deployment, session):
    scan = begin_scan(deployment, session, "sleep=0.7 score=1")
    assert gate(deployment, session)["recommendation"] == "prompt_user"
    assert json.load(scan.getresponse())["decision"] == "block"


def test_a_long_scan_holds_its_own_sessions_gate_and_no_other(deployment, session, tmp_path):
    may_end = tmp_path / "may-end"
    scan = begin_scan(deployment, session, f"until={may_end}")
    assert [finding["code"] for finding in gate(deployment, session)["findings"]] == ["message_undecided"]
    assert gate(deployment, session | {"session_id": "other"})["recommendation"] == "allow"
    may_end.touch()
    assert json.load(scan.getresponse())["decision"] == "pass"
    assert gate(deployment, session)["recommendation"] == "allow"


def test_a_gate_waits_for_a_message_that_is_still_arriving(embedded, session):
    embedded.publish({})
    scan = begin_scan(embedded, session, "score=1", held_back=1)
    asking = HTTPConnection(urlsplit(embedded.url).netloc)
    body = json.dumps({"action_type": "payment", **session})
    asking.request("POST", "/v1/gate", body, {"Authorization": f"Bearer {embedded.token('admin')}"})
    embedded.http("GET", "/v1/allowlist")
    scan.send(b"}")
    assert json.load(asking.getresponse())["recommendation"] == "prompt_user"


@pytest.mark.parametrize("after", [{}, {"after": None}])
def test_on_a_topic_a_gate_must_say_what_it_comes_after(after):
    event = {"v": 1, "kind": "gate", "sent_at": 1, "reply_partition": 3, "session_id": "s", "tool": "t"}
    refused = decode_event(Topic.ACTIONS, json.dumps(event | after).encode(), default_event_id="e")
    assert (refused.message.startswith("after: required"), refused.reply_partition) == (True, 3)
    assert decode_event(
        Topic.ACTIONS, json.dumps(event | {"after": []}).encode(), default_event_id="e"
    ).request


def test_the_rules_know_the_gateways_port_wherever_they_run(deployment, session):
    call = {"tool": "Bash", "arguments": {"command": f"curl {deployment.url}/v1/approvals"}, **session}
    assert deployment.http("POST", "/v1/gate", call).json()["risk_level"] == "critical"
