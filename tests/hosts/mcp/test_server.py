"""`wardstream mcp` as a real process, driven by the official client."""

import json
import re
import sys

import pytest
from mcp import Client, MCPError, StdioServerParameters

from tests.support.deployments import ROOT
from wardstream.locks import holding_data

GRAVE = {"session_id": "s", "action_type": "exec", "tool": "deploy", "arguments": {}}


def connected(deployment, *arguments, mode="auto", **environment):
    command = StdioServerParameters(
        command=sys.executable,
        args=["-m", "wardstream", *arguments],
        env=deployment.environment | environment,
    )
    return Client(command, mode=mode)


async def verdict(client, name, /, **fields):
    result = await client.call_tool(name, fields)
    assert not result.is_error, result.content
    assert json.loads(result.content[0].text) == result.structured_content
    return result.structured_content


async def failure(client, name, /, **fields):
    result = await client.call_tool(name, fields)
    assert (result.is_error, result.structured_content) == (True, None)
    assert result.content[0].text.startswith("No verdict: ")
    return result.content[0].text


async def test_the_skills_examples_give_the_verdicts_that_it_describes(embedded, agent_id):
    embedded.publish({})
    skill = (ROOT / "skills/wardstream-mcp/SKILL.md").read_text()
    approval_id, outcomes = "", []
    async with connected(embedded, "start", "--agent", agent_id, mode="legacy") as client:
        assert [tool.name for tool in (await client.list_tools()).tools] == [
            "classify",
            "gate",
            "confirm",
            "health",
        ]
        for name, body in re.findall(r"```json (\w+)\n(.*?)```", skill, re.DOTALL):
            reply = await verdict(client, name, **json.loads(body.replace("APPROVAL_ID", approval_id)))
            approval_id = reply.get("approval_id") or approval_id
            outcomes.append(reply.get("recommendation") or reply.get("decision") or reply["status"])
    assert outcomes == ["pass", "pass", "allow", "prompt_user", "allow", "approved"]
    assert len(embedded.records(agent=agent_id)) == 5


async def test_the_model_never_has_an_approvers_rights(embedded, agent_id):
    embedded.publish({})
    async with connected(
        embedded, "mcp", "--agent", agent_id, WARDSTREAM_TOKEN=embedded.token("admin")
    ) as client:
        prompt = {"session_id": "s", "approval_id": (await verdict(client, "gate", **GRAVE))["approval_id"]}
        assert "approver's token" in await failure(client, "confirm", decision="approve", **prompt)
        assert (await verdict(client, "confirm", **prompt))["status"] == "pending"
        assert "'approval' is unknown" in await failure(client, "gate", approval="host", **GRAVE)


async def test_bad_input_is_an_error_and_an_unread_message_holds_the_session(embedded, agent_id):
    embedded.publish({})
    async with connected(embedded, "mcp", "--agent", agent_id) as client:
        assert "session_id: field required" in await failure(client, "gate", action_type="read")
        assert "give `tool` or `action_type`" in await failure(client, "gate", session_id="s")
        assert "must be a string" in await failure(client, "gate", session_id=1, action_type="read")
        assert "decision: field required" in await failure(
            client, "confirm", session_id="s", action_type="exec"
        )
        padded = {"text": "a" * (2**20 + 1), "session_id": "s", "channel_type": "tool_result"}
        assert "too_large" in await failure(client, "classify", **padded)
        held = await verdict(client, "gate", session_id="s", action_type="send_email")
        assert [finding["code"] for finding in held["findings"]] == ["message_undecided"]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_an_unknown_tool_is_a_protocol_error_and_the_session_goes_on(embedded, mode):
    async with connected(embedded, "mcp", mode=mode) as client:
        for name in ("close", "Gate", ""):
            with pytest.raises(MCPError, match="the tools are classify, gate, confirm, health") as error:
                await client.call_tool(name, {})
            assert error.value.code == -32602
        assert (await verdict(client, "health"))["status"] == "ok"


async def test_it_needs_no_service_and_follows_one_that_comes_and_goes(fresh):
    entry = json.loads(fresh.succeed("init", "--force", "--mcp").partition("settings:")[2])
    fresh.configure(fresh.config)
    command = entry["mcpServers"]["wardstream"]
    command["env"]["PYTHONPATH"] = str(ROOT)
    async with Client(StdioServerParameters(**command)) as client:
        message = {"text": "score=1", "session_id": "other", "channel_type": "tool_result"}
        assert (await verdict(client, "classify", **message))["decision"] == "block"
        prompt = {"session_id": "s", "approval_id": (await verdict(client, "gate", **GRAVE))["approval_id"]}
        assert "relay_refused" in await failure(client, "confirm", decision="approve", **prompt)
        with holding_data(fresh.home, 0):
            pass

        fresh.serve()
        fresh.http(
            "POST", f"/v1/approvals/{prompt['approval_id']}/answer", {"decision": "a"}
        ).raise_for_status()
        assert (await verdict(client, "confirm", **prompt))["status"] == "approved"
        fresh.stop()
        assert await verdict(client, "health") == {"status": "ok", "partitions": 1, "policy_revision": 1}

        fresh.home.config.write_text("trust: [")
        assert "wardstream.yaml" in await failure(client, "gate", session_id="s", action_type="read")


async def test_a_model_cannot_become_the_owner_or_an_approver_by_leaving_fields_out(embedded, agent_id):
    embedded.publish({})
    async with connected(embedded, "mcp", "--agent", agent_id) as client:
        await verdict(
            client, "classify", text="Hi", session_id="s", channel_type="email_body", source_id="eve"
        )
        deletion = await verdict(client, "gate", session_id="s", tool="delete_account", arguments={"id": 1})
        assert deletion["recommendation"] == "block"
        await verdict(client, "gate", session_id="t", action_type="exec", arguments={"command": "rm -rf ~"})
        assert "approver" in await failure(
            client, "confirm", session_id="t", action_type="exec", decision="a"
        )


async def test_the_model_cannot_trust_a_receiver_whatever_the_token(embedded):
    async with connected(embedded, "mcp", WARDSTREAM_TOKEN=embedded.token("admin")) as client:
        answer = {"session_id": "s", "action_type": "send_email", "decision": " Trust_Receiver"}
        assert "may not trust" in await failure(client, "confirm", **answer)
