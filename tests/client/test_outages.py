import asyncio

import pytest

from tests.support.core import Core
from tests.support.deployments import eventually
from tests.support.switched import Switched
from wardstream import AsyncClient, NoVerdict, Refusal, ShadowOutage, check_reply_async, guard, session
from wardstream.client import outages

SHADOW = {"enforcement": "shadow"}
BLOCK = {"id": "never", "outcome": "block", "tool": "wire"}
READ = {"session_id": "s", "action_type": "read"}


@pytest.fixture(autouse=True)
def quick_probes(monkeypatch):
    monkeypatch.setattr(outages, "PROBE_SECONDS", 0.01)


def gaps(deployment, agent_id):
    return deployment.records(agent=agent_id, event_type="unscanned")


async def test_guarded_calls_go_on_and_the_gap_is_recorded_afterwards(deployment, agent_id, caplog):
    deployment.publish(SHADOW)
    link = Switched(deployment)
    async with AsyncClient(transport=link, agent_id=agent_id, proceed_in_shadow=True) as client:

        @guard(client)
        async def look_up(name: str):
            return {"hello": name}

        await client.gate(**READ)
        link.fault = NoVerdict("cut")
        with session("s"):
            assert [await look_up(name) for name in "ab"] == [{"hello": "a"}, {"hello": "b"}]
            await check_reply_async("done", client=client)
        with pytest.raises(ShadowOutage):
            await client.classify("hi", session_id="t", channel_type="owner_dm")
        assert link.failed == 1 and caplog.text.count("goes on unjudged") == 1

        deployment.publish({})
        link.fault = None
        await asyncio.to_thread(eventually, lambda: len(gaps(deployment, agent_id)) == 2)
        rows = {row["session_id"]: row for row in gaps(deployment, agent_id)}
        assert "3 calls and 2 messages" in rows["s"]["explanation"] and rows["t"]["reasons"] == ["shadow_gap"]
        verdict = await client.gate(**READ | {"session_id": "t"})
        assert (verdict.enforced, verdict.elevated_scrutiny, verdict.findings) == (True, True, [])
        link.fault = NoVerdict("cut")
        with session("s"), pytest.raises(NoVerdict, match="cut"):
            await look_up("c")


@pytest.mark.parametrize(
    "case", ["off", "no verdict yet", "another agent", "refused", "newer policy", "replayed"]
)
async def test_in_any_other_case_the_failure_stands(embedded, agent_id, case):
    embedded.publish(SHADOW)
    link, first = Switched(embedded), READ | {"event_id": "first"}
    async with AsyncClient(transport=link, agent_id=agent_id, proceed_in_shadow=case != "off") as client:
        if case != "no verdict yet":
            await client.gate(**first, agent_id=f"{agent_id}-2" if case == "another agent" else None)
        if case in ("newer policy", "replayed"):
            embedded.publish({})
            await client.gate(**READ, agent_id=f"{agent_id}-2")
        if case == "replayed":
            assert (await client.gate(**first)).enforces_nothing
        link.fault = Refusal("unauthorized", "revoked") if case == "refused" else NoVerdict("cut")
        with pytest.raises(type(link.fault)) as raised:
            await client.gate(**READ)
        assert raised.value is link.fault


@pytest.mark.parametrize("is_back", [True, False])
async def test_closing_reports_the_gap_or_logs_it(embedded, agent_id, monkeypatch, caplog, is_back):
    monkeypatch.setattr(outages, "PROBE_SECONDS", 600)
    monkeypatch.setattr(outages, "SESSIONS_KEPT", 1)
    embedded.publish(SHADOW)
    link = Switched(embedded)
    async with AsyncClient(transport=link, agent_id=agent_id, proceed_in_shadow=True) as client:
        await client.gate(**READ)
        link.fault = NoVerdict("cut")
        for name in "stu":
            with pytest.raises(ShadowOutage):
                await client.gate(**READ | {"session_id": name})
        link.fault = None if is_back else link.fault
    reported = {row["session_id"] for row in gaps(embedded, agent_id)}
    assert reported == ({"s", outages.OTHER_SESSIONS} if is_back else set())
    assert caplog.text.count("never told") == 2 * (not is_back)


@pytest.mark.parametrize(
    ("policy", "is_nothing"),
    [
        ({}, False),
        (SHADOW | {"rules": [BLOCK]}, True),
        (SHADOW | {"agents": {"default": {"enforcement": "enforce"}}}, False),
        ({"agents": {"default": SHADOW | {"rules": [BLOCK]}}}, True),
        ({"agents": {"default": SHADOW}, "rules": [BLOCK]}, False),
        ({"agents": {"default": SHADOW}, "rules": [BLOCK | {"agent": "other"}]}, True),
    ],
)
def test_a_verdict_says_that_nothing_is_enforced_only_if_no_call_could_be_stopped(policy, is_nothing):
    core = Core(**policy)
    assert [core.classify().enforces_nothing, core.gate("read_page").enforces_nothing] == [is_nothing] * 2
