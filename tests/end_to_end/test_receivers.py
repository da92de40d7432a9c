"""Trusting a receiver through each door, on real services."""

import json
import uuid

import pytest

from wardstream.errors import Refusal

BOB = "bob@example.com"
POLICY = {"tools": {"mail": {"action_type": "send_email", "destinations": ["to"]}}}


def mail(agent, to=BOB):
    """In a new session, which has used a tool."""
    session = {"session_id": uuid.uuid4().hex}
    agent.gate(**session, tool="look", action_type="read")
    return agent.gate(**session, tool="mail", arguments={"to": to}), session


def test_only_an_approver_trusts_and_the_list_is_paged(deployment, agent_id):
    deployment.publish(POLICY)
    addresses = [f"n{number}@example.com" for number in range(3)]
    with deployment.direct_client(agent_id=agent_id) as agent, deployment.client("admin") as approver:
        held, session = mail(agent, addresses)
        with pytest.raises(Refusal, match="may not trust"):
            agent.confirm("trust_receiver", approval_id=held.approval_id, **session)
        answer = approver.confirm(
            "trust_receiver", approval_id=held.approval_id, agent_id=agent_id, **session
        )
        assert "example.com" not in answer.model_dump_json()
        assert mail(agent, addresses[1])[0].recommendation == "allow"

        path = f"/v1/receivers?agent_id={agent_id}&limit=2"
        first = deployment.http("GET", path).json()
        rows = (
            first["receivers"] + deployment.http("GET", f"{path}&cursor={first['next']}").json()["receivers"]
        )
        assert [(row["receiver_id"], row["address"]) for row in rows] == [
            *zip(answer.receiver_ids, addresses, strict=True)
        ]
        (found,) = deployment.http("GET", f"{path}&find=N1@").json()["receivers"]
        revoked = {"agent_id": agent_id, "receiver_id": found["receiver_id"]}
        deployment.http("POST", "/v1/receivers/revoke", revoked).raise_for_status()
        assert mail(agent, addresses[1])[0].recommendation == "prompt_user"


def test_the_commands_show_what_is_trusted(embedded, agent_id):
    embedded.publish(POLICY)
    with embedded.client(agent_id=agent_id) as agent:
        held, _ = mail(agent)
    assert f"would trust: {BOB}, for send_email" in embedded.succeed("approvals", "list", "--agent", agent_id)
    said = embedded.succeed("approvals", "approve", held.approval_id, "--trust-receiver")
    (row,) = json.loads(embedded.succeed("receivers", "list", "--agent", agent_id, "--json"))
    assert f"{row['receiver_id']}  {BOB}, for send_email" in said
    assert "no longer trusted" in embedded.succeed("receivers", "revoke", row["receiver_id"])
    assert embedded.http("GET", f"/v1/receivers?agent_id={agent_id}").json()["total"] == 0


def test_with_no_service_confirm_takes_it_from_an_approvers_token_only(fresh):
    call = {"session_id": "s", "tool": "send_email", "arguments": {"to": BOB}}
    lines = [{"session_id": "s", "tool": "look", "action_type": "read"}, call]
    events, verdicts = fresh.home.path / "events.jsonl", fresh.home.path / "verdicts.jsonl"
    events.write_text("\n".join(map(json.dumps, lines)))
    fresh.succeed("check", str(events), "--output", str(verdicts))
    answer = {"session_id": "s", "action_type": "send_email", "decision": "trust_receiver"}
    assert "may not trust" in fresh.fail("confirm", "--json", json.dumps(answer))
    fresh.environment["WARDSTREAM_TOKEN"] = fresh.token("admin")
    assert fresh.ask("confirm", **answer)["user_decision"] == "trust_receiver"
