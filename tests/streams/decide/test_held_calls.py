"""Prompts on a real log."""

from tests.support.deliveries import action, ask, decider_with_policy, delivery
from tests.support.stacks import records_in
from wardstream.sinks.webhook.alerts import alert_type
from wardstream.streams.decide.held_calls import held_calls
from wardstream.streams.decide.recovery import open_chains
from wardstream.streams.embedded.log import SqliteLog
from wardstream.topics.names import Topic


async def test_only_the_records_that_a_batchs_answers_can_mean_are_read(tmp_path):
    async with SqliteLog(tmp_path / "log") as log:
        await open_chains([log])
        decider = await decider_with_policy(log)
        prompts = await decider.handle([action("exec") for _ in range(20)])
        answers = [
            delivery(Topic.ACTIONS, "confirm", decision="a", session_id="s", action_type="exec")
            for _ in range(2)
        ]
        loaded = await held_calls(
            log, (await decider.settled()).tables, [one.item.request for one in answers]
        )
        replies = await decider.handle(answers)
        await decider.close()
    latest = [prompt["approval_id"] for prompt in prompts[-2:]]
    assert [record.header["related"]["approval_id"] for record in loaded.values()] == latest
    assert [(reply["decision"], reply["approval_id"]) for reply in replies] == [
        ("allow", approval_id) for approval_id in reversed(latest)
    ]


async def test_a_call_that_joins_its_prompt_raises_no_second_alert(tmp_path):
    async with SqliteLog(tmp_path / "log") as log:
        await open_chains([log])
        decider = await decider_with_policy(log)
        for _ in range(2):
            await ask(decider, action("exec", call_id="c"))
        await decider.close()
        assert [alert_type(record.header) for record in (await records_in(log))[-2:]] == [
            "approval.pending",
            None,
        ]
