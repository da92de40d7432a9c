"""The same cases on both runtimes, over HTTP."""

import re
import time
from concurrent.futures import ThreadPoolExecutor

import jsonschema
import pytest

from wardstream.gateway.tokens import Tokens
from wardstream.topics import limits
from wardstream.topics.schemas import published_schemas

ODD = "\0\ud800 \U0001f600 '\"\\ \u202e"


def test_a_verdict_names_its_record_and_fits_the_published_schema(deployment, agent_id):
    body = {
        "agent_id": agent_id,
        "session_id": "s",
        "action_type": "exec",
        "action_description": "secret plan",
    }
    answer = deployment.http("POST", "/v1/gate", body, token=deployment.token("agent"))
    verdict = answer.json()
    jsonschema.validate(verdict, published_schemas()["gate.reply.json"])
    assert "secret" not in answer.text
    (row,) = deployment.records(agent=agent_id)
    assert {name: row[name] for name in verdict["record"]} == verdict["record"]
    assert (row["event_id"], row["principal"], row["description"]) == (
        verdict["event_id"],
        "agent",
        "secret plan",
    )


def test_a_repeat_is_replayed_and_a_conflict_is_refused(deployment, agent_id):
    body = {
        "agent_id": agent_id,
        "event_id": "e",
        "session_id": "s",
        "channel_type": "owner_dm",
        "text": "hi",
    }
    first, again = (deployment.http("POST", "/v1/classify", body).json() for _ in range(2))
    assert again == first | {"replayed": True}
    conflict = deployment.http("POST", "/v1/classify", body | {"text": "bye"})
    assert (conflict.status_code, conflict.json()["error"]["code"]) == (409, "event_conflict")
    assert [row["kind"] for row in deployment.records(agent=agent_id)] == ["classify", "refusal"]


def test_any_unicode_gets_a_verdict_and_a_record_that_verifies(deployment, agent_id):
    ids = {"agent_id": agent_id + ODD, "event_id": ODD, "session_id": ODD, "source_id": ODD, "call_id": ODD}
    with deployment.client() as client:
        assert client.classify(ODD, channel_type=ODD, **ids).decision == "pass"
        verdict = client.gate(
            tool=ODD, arguments={ODD: [ODD]}, action_type=ODD, action_description=ODD, **ids
        )
    assert verdict.event_id == ODD
    assert len(deployment.records(agent=agent_id + ODD, session=ODD)) == 2
    assert '"verified"' in deployment.http("GET", "/v1/verify").text


def test_the_largest_requests_get_verdicts(deployment, agent_id):
    with deployment.client(agent_id=agent_id) as client:
        text = "\0" * (limits.MIB - 11) + " score=0.99"
        assert client.classify(text, session_id="s", channel_type="owner_dm").decision == "block"
        arguments = {"a": "\x7f" * (limits.MIB - 8)}
        assert client.gate(session_id="t", action_type="read", arguments=arguments).recommendation == "allow"
        assert client.gate(session_id="u", action_type="exec", arguments=arguments).approval_id
    are_whole = [len(row["arguments"]) > limits.MIB - 8 for row in deployment.records(agent=agent_id)]
    assert are_whole == [False, False, True]


@pytest.mark.parametrize(
    ("content", "status", "code"),
    [
        (b"", 400, "invalid_json"),
        (b"[1]", 400, "invalid_json"),
        (b"\xff", 400, "invalid_json"),
        (b'{"session_id": "s", "tool": "t", "arguments": {"n": NaN}}', 400, "invalid_json"),
        (b'{"session_id": "s", "tool": "t", "arguments": {"n": 1e999}}', 422, "invalid_request"),
        (b'{"session_id": "s", "tool": "t", "principal": "admin"}', 422, "invalid_request"),
        (b'{"session_id": "s", "tool": "t", "agent_id": []}', 422, "invalid_request"),
        (b'{"session_id": "s", "tool": "t", "channel_type": "webhook"}', 422, "source_id_required"),
        (b"[" * 100_000, 413, "too_large"),
        (b" " * (limits.EVENT_SIZE + 1), 413, "too_large"),
    ],
    ids=lambda value: repr(value)[:70],
)
def test_bad_input_is_a_4xx_with_a_code_and_a_cause(deployment, content, status, code):
    answer = deployment.http("POST", "/v1/gate", content=content)
    assert (answer.status_code, answer.json()["error"]["code"]) == (status, code)
    assert answer.json()["error"]["message"]


def test_a_waiter_hears_of_the_approval_and_the_record_says_who_gave_it(deployment, agent_id):
    with deployment.direct_client(agent_id=agent_id) as agent, deployment.client("admin") as approver:
        approval_id = agent.gate(session_id="s", action_type="exec").approval_id
        assert agent.approval(approval_id).status == "pending"
        with ThreadPoolExecutor() as threads:
            waiters = [threads.submit(client.approval, approval_id, wait=60) for client in (agent, approver)]
            time.sleep(0.3)
            approver.confirm("approve", session_id="s", approval_id=approval_id, agent_id=agent_id)
        assert [waiter.result().status for waiter in waiters] == ["approved", "approved"]
    (row,) = deployment.records(agent=agent_id, event_type="action_confirm")
    assert (row["approver"], row["reasons"]) == ("admin", ["answered_by_approver"])


def test_an_unanswered_prompt_expires_on_the_record(deployment, agent_id):
    deployment.publish({"action_gating": {"approval_ttl_seconds": 0.2}})
    with deployment.client(agent_id=agent_id) as agent:
        approval_id = agent.gate(session_id="s", action_type="exec").approval_id
        assert agent.approval(approval_id, wait=60).status == "expired"
    assert [row["kind"] for row in deployment.records(agent=agent_id)] == ["action_gate", "approval_expiry"]
    assert deployment.http("GET", "/v1/approvals/ap-0-nothing").status_code == 404


def test_an_older_or_invalid_policy_is_refused_and_the_last_valid_one_stays(deployment):
    revision = deployment.publish({"trust": {"auto_promote_after": 9}})
    older = deployment.http("POST", "/v1/policy", {"document": {}, "revision": revision - 1})
    invalid = deployment.http("POST", "/v1/policy", {"document": {"kafka": {}}})
    assert (older.json()["error"]["code"], invalid.json()["error"]["code"]) == (
        "stale_policy",
        "invalid_policy",
    )
    assert deployment.http("GET", "/v1/health").json()["policy_revision"] == revision


def test_a_bound_token_sees_and_does_only_its_own_agents_business(embedded, agent_id):
    with embedded.client() as other:
        others_prompt = other.gate(session_id="s", action_type="exec", agent_id="other").approval_id
    bound = Tokens(embedded.home).create(agent_id, "admin", agent_id)
    body = {"session_id": "s", "action_type": "read"}
    assert embedded.http("POST", "/v1/gate", body, token=bound).json()["agent_id"] == agent_id
    assert embedded.http("POST", "/v1/gate", body | {"agent_id": "other"}, token=bound).status_code == 403
    assert embedded.http("GET", f"/v1/approvals/{others_prompt}", token=bound).status_code == 404
    assert embedded.http("GET", "/v1/sessions?agent_id=other", token=bound).status_code == 403
    assert embedded.http("POST", "/v1/policy", {"document": {}}, token=bound).status_code == 403
    assert embedded.http("POST", "/v1/records/search", {}, token=bound).text.count('"row"') == 1


def test_the_openapi_page_needs_nothing_from_elsewhere(embedded):
    assert "://" not in embedded.http("GET", "/docs").text
    described = embedded.http("GET", "/openapi.json")
    referred_to = set(re.findall(r'"\$ref":"([^"]+)"', described.text))
    assert referred_to <= {
        f"#/components/schemas/{name}" for name in described.json()["components"]["schemas"]
    }
    assert "arguments" in described.json()["components"]["schemas"]["GateRequest"]["properties"]
