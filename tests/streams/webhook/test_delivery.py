"""Delivery from a real log to a real receiver."""

import asyncio
import time
from types import SimpleNamespace

import pytest

from tests.support.deliveries import decider_with_policy, message
from tests.support.receivers import Receiver
from wardstream.home import Home
from wardstream.ledger.log import follow
from wardstream.sinks.clickhouse.archive import Archive, ArchiveError
from wardstream.sinks.clickhouse.settings import ClickHouseSettings
from wardstream.sinks.webhook import attempts
from wardstream.sinks.webhook.alerts import alert_of
from wardstream.sinks.webhook.sender import Sender
from wardstream.sinks.webhook.signing import SECRET_VARIABLE, keys_from_environment, new_secret
from wardstream.sinks.webhook.state import DeliveryState
from wardstream.streams.decide.recovery import open_chains
from wardstream.streams.embedded.log import SqliteLog
from wardstream.streams.webhook.dispatcher import GONE, Dispatcher, place_cursors
from wardstream.streams.webhook.feed import Feed

PAUSE = 0.02
on_sqlite = pytest.mark.parametrize("settings", [None], ids=["sqlite"])


class Bench:
    def __init__(self, log, decider, archive, state, receiver, sender):
        self.log, self.decider, self.archive = log, decider, archive
        self.state, self.receiver, self.sender = state, receiver, sender

    async def block(self, *event_ids):
        """Each with a passed message after it."""
        for event_id in event_ids:
            await self.decider.handle([message("score=1", event_id=event_id), message()])

    async def restart(self):
        feeds = [Feed(self.log, self.archive)]
        self.dispatcher = Dispatcher(
            feeds, await place_cursors(feeds, self.state), self.state, self.sender, alert_of
        )

    async def drain(self):
        while await self.dispatcher.run_round():
            pass

    async def run_until(self, condition):
        async with asyncio.timeout(20):
            while not condition():
                await self.dispatcher.run_round()

    async def records(self):
        return [
            record async for page in follow(self.log, None, (await self.log.bounds())[1]) for record in page
        ]


@pytest.fixture
async def bench(log, archive, tmp_path, monkeypatch):
    monkeypatch.setattr(attempts, "FIRST_PAUSE_SECONDS", PAUSE)
    with Receiver() as receiver, DeliveryState(tmp_path / "webhook.sqlite") as state:
        monkeypatch.setenv(SECRET_VARIABLE, receiver.secret)
        async with Sender(receiver.url, keys_from_environment()) as sender:
            bench = Bench(log, await decider_with_policy(log), archive, state, receiver, sender)
            await bench.block("history")
            await bench.restart()
            yield bench


def unless_poison(status):
    return lambda alert: status if alert["data"]["event_id"].startswith("poison") else 204


async def test_history_is_left_out_and_a_restart_repeats_and_skips_nothing(bench):
    await bench.block("a", "b")
    await bench.drain()
    await bench.block("c")
    await bench.restart()
    await bench.drain()
    assert bench.receiver.accepted == ["a", "b", "c"]


@on_sqlite
@pytest.mark.parametrize("status", [503, 429, 401, 404, 302])
async def test_an_outage_is_waited_out_in_order_with_growing_pauses(bench, status, monkeypatch):
    receiver, pause_after_post = bench.receiver, {}

    async def sleep(seconds):
        pause_after_post[len(receiver.posts)] = seconds

    noting = SimpleNamespace(**vars(asyncio) | {"sleep": sleep})
    monkeypatch.setattr("wardstream.streams.webhook.dispatcher.asyncio", noting)
    receiver.answer = lambda _: status if len(receiver.posts) < 4 else 204
    await bench.block("a", "b")
    await bench.drain()
    assert receiver.accepted == ["a", "b"]
    tries = receiver.posts[:5]
    assert len({(post.id, post.body) for post in tries}) == 1
    assert list(pause_after_post) == [1, 2, 3, 4]
    assert all(2 ** (post - 1) <= pause / PAUSE < 2**post for post, pause in pause_after_post.items())
    assert (bench.state.all_set_aside(), bench.state.progress().failure) == ([], None)


async def until_looked(bench, monkeypatch, times):
    """Runs a round until the dispatcher has found that the receiver is gone so many times, and stops it."""
    gone_since, found = bench.state.gone_since, []

    def noting(receiver_id):
        found.append(gone_since(receiver_id))
        return found[-1]

    with monkeypatch.context() as patch:
        patch.setattr(bench.state, "gone_since", noting)
        running = asyncio.create_task(bench.drain())
        while sum(map(bool, found)) < times and not running.done():
            await asyncio.wait([running], timeout=PAUSE)
        running.cancel()
        await asyncio.wait([running])


@on_sqlite
@pytest.mark.parametrize("way_back", ["retry", "another URL"])
async def test_a_receiver_that_is_gone_is_left_alone_and_its_alerts_wait(
    bench, monkeypatch, caplog, way_back
):
    bench.receiver.answer = lambda _: 410
    await bench.block("a", "b")
    for _ in range(2):
        bench.state.note_recovery()
        await bench.restart()
        await until_looked(bench, monkeypatch, 5)
        assert (len(bench.receiver.posts), bench.state.progress().failure) == (1, GONE)
    assert caplog.messages.count(GONE) == 2

    bench.receiver.answer = lambda _: 204
    url = bench.receiver.url + "&new" * (way_back == "another URL")
    if way_back == "retry":
        assert bench.state.forget_gone()
    async with Sender(url, keys_from_environment()) as bench.sender:
        await bench.restart()
        await bench.drain()
    assert (bench.receiver.accepted, bench.state.progress().failure) == (["a", "b"], None)


@on_sqlite
async def test_pauses_have_jitter(bench, monkeypatch):
    drawn = []
    monkeypatch.setattr(attempts.random, "uniform", lambda *bounds: drawn.append(bounds) or 1)
    statuses = iter([503, 400])
    bench.receiver.answer = lambda _: next(statuses, 204)
    await bench.block("a")
    await bench.run_until(lambda: bench.receiver.accepted)
    assert drawn == [(1, 1.25)] * 2


@on_sqlite
async def test_a_refused_alert_is_set_aside_for_good_once_others_are_accepted_until_asked_for(bench):
    bench.receiver.answer = unless_poison(422)
    await bench.block("poison", "a")
    await bench.run_until(lambda: [entry.due_at for entry in bench.state.all_set_aside()] == [None])
    assert bench.receiver.accepted == ["a"]
    assert [(entry.id, entry.cause) for entry in bench.state.all_set_aside()] == [
        (bench.receiver.posts[0].id, "HTTP 422")
    ]

    bench.receiver.answer = lambda _: 204
    await bench.drain()
    assert bench.receiver.accepted == ["a"]
    bench.state.make_all_due(time.time())
    await bench.drain()
    assert (bench.receiver.accepted, bench.state.all_set_aside()) == (["a", "poison"], [])


@on_sqlite
async def test_an_alert_that_crashes_the_receiver_lets_the_rest_pass_and_is_never_given_up(bench):
    bench.receiver.answer = unless_poison(500)
    await bench.block("poison", "a")
    await bench.run_until(lambda: any(entry.tries > 4 for entry in bench.state.all_set_aside()))
    assert bench.receiver.accepted == ["a"]
    bench.receiver.answer = lambda _: 204
    await bench.run_until(lambda: bench.receiver.accepted == ["a", "poison"])


@on_sqlite
@pytest.mark.parametrize("status", [400, 403])
async def test_a_wrong_secret_loses_nothing_though_the_receiver_refuses_every_alert(bench, status):
    receiver = bench.receiver
    right, receiver.secret, receiver.on_bad_signature = receiver.secret, new_secret(), status
    await bench.block("a", "b", "c")
    await bench.run_until(lambda: len(receiver.posts) >= 9)
    assert bench.state.progress().failure == f"HTTP {status}"
    receiver.secret = right
    await bench.restart()
    await bench.run_until(lambda: not bench.state.all_set_aside())
    assert sorted(receiver.accepted) == ["a", "b", "c"]


async def test_a_cursor_behind_the_trimmed_log_carries_on_from_the_archive(bench):
    bench.receiver.answer = unless_poison(400)
    await bench.block("poison", "a", "b", "c")
    records = await bench.records()
    bench.archive.insert([one.erased() if one.header["event_id"] == "a" else one for one in records])
    await bench.log.trim(records[-2].head.at)
    await bench.restart()
    await bench.drain()
    assert bench.receiver.accepted == ["a", "b", "c"]

    bench.receiver.answer = lambda _: 204
    bench.state.make_all_due(time.time())
    await bench.drain()
    assert (bench.receiver.accepted[3:], bench.state.progress().lost) == (["poison"], 0)


@on_sqlite
async def test_records_that_the_archive_has_lost_are_counted_and_stall_nothing(bench):
    await bench.block("lost", "a", "lost too", "b")
    records = await bench.records()
    bench.archive.insert([records[-6]])
    await bench.log.trim(records[-2].head.at)
    await bench.drain()
    assert (bench.receiver.accepted, bench.state.progress().lost) == (["a", "b"], 5)


@on_sqlite
async def test_clickhouse_is_needed_only_behind_the_logs_start_and_is_then_waited_for(bench, tmp_path):
    with Receiver() as closed:
        down = ClickHouseSettings(dsn=closed.url.partition("/hooks")[0])
    working, bench.archive = bench.archive, Archive(down, Home(tmp_path))
    await bench.restart()
    await bench.block("a")
    await bench.drain()
    assert bench.receiver.accepted == ["a"]

    await bench.block("b", "c")
    records = await bench.records()
    working.insert(records)
    await bench.log.trim(records[-2].head.at)
    with pytest.raises(ArchiveError):
        await bench.drain()
    bench.archive = working
    await bench.restart()
    await bench.drain()
    assert bench.receiver.accepted == ["a", "b", "c"]


@on_sqlite
async def test_a_log_that_was_replaced_is_followed_from_its_start(bench, tmp_path):
    async with SqliteLog(tmp_path / "another") as bench.log:
        await open_chains([bench.log])
        bench.decider = await decider_with_policy(bench.log)
        await bench.block("a", "b", "c")
        await bench.restart()
        await bench.drain()
    assert bench.receiver.accepted == ["a", "b", "c"]
