"""A wrong clock, or one event's wrong time, harms nothing for good."""

import time
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.deliveries import action, ask, decider_with_policy, delivery, message
from tests.support.stacks import UNSEEN, Stack, lines_of
from wardstream.sinks.clickhouse.filters import RecordFilter
from wardstream.sinks.clickhouse.rows import HEADER_TIME
from wardstream.streams.decide.batch import Delivery
from wardstream.streams.decide.clock import DAY_US, HOUR_US, STEP_US, Clock
from wardstream.streams.decide.replay_window import Seen, Window
from wardstream.streams.decide.stage import Decider
from wardstream.topics import limits
from wardstream.topics.events import BadInput
from wardstream.topics.names import Topic

on_sqlite = pytest.mark.parametrize("settings", [None], ids=["sqlite"])
HOUR, DAY = 3600, 86_400
START_US = 20_000 * DAY_US


async def snippets(stack):
    return [row["snippet"] for row in await stack.rows(event_type="classify")]


@on_sqlite
async def test_nothing_is_erased_by_age_unless_the_policy_says_so(log, archive, tmp_path, clock):
    async with Stack.open(log, archive, tmp_path) as stack:
        await stack.classify("old")
        for _ in range(20):
            clock.skip(40 * DAY)
            await stack.ask(Topic.CONTROL, "ping")
        assert await snippets(stack) == ["old"]


@on_sqlite
@pytest.mark.parametrize("days", [2, 400, 40_000, -400])
async def test_a_step_erases_nothing_and_after_its_correction_all_goes_on_as_before(
    log, archive, tmp_path, clock, days
):
    async with Stack.open(log, archive, tmp_path, audit={"retention_days": 1}) as stack:
        await stack.classify("before")
        clock.skip(days * DAY)
        await stack.classify("during")
        clock.skip(-days * DAY)
        await stack.classify("after")
        assert await snippets(stack) == ["before", "during", "after"]
        now = datetime.now(UTC)
        just_now = await stack.rows(since=now - timedelta(hours=1), until=now + timedelta(hours=1))
        assert "after" in [row["snippet"] for row in just_now]
        (newest, _) = await lines_of(stack.trail.records(RecordFilter(), UNSEEN, newest=1))
        assert newest["row"]["snippet"] == "after"

        for hour in range(76):
            clock.skip(HOUR)
            await (stack.classify("later") if hour == 60 else stack.ask(Topic.CONTROL, "ping"))
        assert await snippets(stack) == ["", "", "", "later"]
        assert "verified" in await stack.verify()
    times = [
        row["time"]
        for row in archive.query(f"SELECT {HEADER_TIME} AS time FROM {archive.table} ORDER BY seq")
    ]
    assert times == sorted(times)


async def test_after_a_clock_that_ran_ahead_for_hours_events_are_decided_and_its_prompts_are_over(log, clock):
    rule = {"id": "r", "outcome": "block", "action_type": "read", "rate_limit": {"calls": 1, "seconds": 60}}
    decider = await decider_with_policy(log, rules=[rule])
    clock.skip(400 * DAY)
    for _ in range(3):
        clock.skip(HOUR)
        held, _ = await decider.handle([action("exec"), action("read")])
    clock.skip(-400 * DAY - 3 * HOUR)

    answer = delivery(Topic.CONTROL, "confirm", decision="a", session_id="s", approval_id=held["approval_id"])
    late, fresh = await Decider(log, snapshot_every=1000).handle([answer, action()])
    assert (late["error"]["code"], fresh["recommendation"]) == ("no_pending_approval", "allow")
    clock.skip(61)
    assert (await ask(Decider(log, snapshot_every=1000), action("read")))["recommendation"] == "allow"


@on_sqlite
@pytest.mark.parametrize("days", [400, -400])
async def test_a_step_does_not_empty_the_replay_window(log, clock, days):
    decider = await decider_with_policy(log)
    first = await ask(decider, event := action())
    clock.skip(days * DAY)
    await ask(decider, action())
    clock.skip(-days * DAY)
    assert await ask(decider, event) == first | {"replayed": True}


@on_sqlite
@pytest.mark.parametrize("age", [2 * HOUR, -HOUR])
async def test_a_stage_whose_clock_refuses_every_event_fails_the_health_check(log, age):
    decider = await decider_with_policy(log)
    assert "clock" in (await ask(decider, delivery(Topic.MESSAGES, "ping", age=age)))["error"]["message"]


@on_sqlite
@pytest.mark.parametrize(
    "odd",
    [
        lambda: Delivery(BadInput("invalid_json", "junk"), {"topic": "actions", "offset": 0}),
        lambda: action(age=-(10**9), offset=0),
        lambda: action(age=10**9, offset=0),
        lambda: action(age=-290),
        lambda: action(agent_id="punctual"),
    ],
)
async def test_one_events_time_does_not_shut_out_a_backlog(log, monkeypatch, odd):
    monkeypatch.setattr(limits, "REPLAY_EVENTS", 10)
    decider = await decider_with_policy(log)
    backlog = [action("read", age=1800 - number) for number in range(60)]
    replies = []
    for first in range(0, 60, 20):
        replies += (await decider.handle([odd(), *backlog[first : first + 20]]))[1:]
    assert [reply.get("recommendation") for reply in replies] == ["allow"] * 60
    assert (await ask(decider, backlog[0]))["error"]["code"] == "event_too_old"


@on_sqlite
async def test_actions_that_run_ahead_do_not_shut_out_messages_that_are_behind(log, monkeypatch):
    monkeypatch.setattr(limits, "REPLAY_EVENTS", 10)
    decider = await decider_with_policy(log)
    await decider.handle([action("read", age=60 - number) for number in range(30)])
    assert (await ask(decider, message(age=900)))["decision"] == "pass"


@given(st.lists(st.tuples(st.sampled_from("ab"), st.integers(1, 50)), max_size=60))
def test_an_event_is_always_either_remembered_or_too_old(events):
    now_us = time.time_ns() // 1000
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(limits, "REPLAY_EVENTS", 5)
        window = Window()
        for number, (line, age) in enumerate(events):
            window.remember(str(number), Seen(number, now_us - age, "", None, line))
    assert len(window.entries()) == sum(map(len, window.times.values())) <= 5
    if len(set(events)) == len(events):  # Events that were sent at one time go together.
        assert len(events) <= 5 or len(window.entries()) == 5
    for number, (line, age) in enumerate(events):
        assert window.find(str(number), now_us) or window.is_too_old(line, now_us - age, now_us)
        assert not window.is_too_old(line, now_us, now_us)


@given(st.integers(STEP_US + 1, 10_000 * DAY_US), st.lists(st.integers(0, 10**7), max_size=20))
def test_a_step_ahead_is_not_believed_at_once_and_is_forgotten_when_it_is_undone(step_us, pauses):
    clock, real_us = Clock().after_reading(START_US), START_US
    for pause in (0, *pauses):
        real_us += pause
        clock = clock.after_reading(real_us + step_us + HOUR_US)
        assert max(clock.at_least_us, clock.settled_us) <= real_us
    assert clock.after_reading(real_us) == Clock(real_us, real_us)


@given(st.integers(1, 45 * 24))
def test_a_home_that_is_used_at_any_pace_comes_to_believe_its_clock(hours):
    clock = Clock()
    for number in range(10):
        clock = clock.after_reading(START_US + number * hours * HOUR_US)
    assert clock.at_least_us >= clock.last_us - hours * HOUR_US


@on_sqlite
async def test_a_clock_that_was_behind_for_hours_erases_nothing_early(log, archive, tmp_path, clock):
    async with Stack.open(log, archive, tmp_path, audit={"retention_days": 3}) as stack:
        await stack.classify("kept")
        for step in (-2 * DAY, HOUR, HOUR, 2 * DAY, *[HOUR] * 60):
            clock.skip(step)
            await stack.ask(Topic.CONTROL, "ping")
        assert await snippets(stack) == ["kept"]
