"""Delivery, at least once.

A cursor passes an alert only after the receiver has accepted it or it is on the set-aside list, so a crash
can repeat an alert but never skip one.
"""

import asyncio
import logging
import time
from collections.abc import Callable, Sequence

from wardstream.errors import WardstreamError
from wardstream.ledger.log import LogError
from wardstream.ledger.records import Head, Record
from wardstream.sinks.webhook import attempts
from wardstream.sinks.webhook.alerts import Alert
from wardstream.sinks.webhook.attempts import Attempt, is_final, pause_after, should_set_aside, with_jitter
from wardstream.sinks.webhook.sender import Sender
from wardstream.sinks.webhook.state import DeliveryState, SetAside
from wardstream.streams.decide.snapshot_binding import last_head
from wardstream.streams.webhook.feed import Feed

logger = logging.getLogger(__name__)

RETRIES_A_ROUND = 64
GONE = (
    "the receiver answered HTTP 410, so alerts wait: configure another URL, or run `wardstream webhook retry`"
)


async def place_cursors(feeds: Sequence[Feed], state: DeliveryState) -> dict[int, Head]:
    """A chain with no cursor starts at its end, since history is not news, unless a migration has added it."""
    cursors = await asyncio.to_thread(state.cursors)
    for feed in feeds:
        chain = feed.log.chain
        head = await (feed.rejoined(cursors[chain]) if chain in cursors else last_head(feed.log))
        if head is None:
            raise LogError(f"chain {chain} is empty: run `wardstream topics create`")
        if chain not in cursors and any(other.log_id != head.log_id for other in cursors.values()):
            head = Head(head.log_id, chain)
        if head != cursors.get(chain):
            await asyncio.to_thread(state.move_cursor, head)
            await asyncio.to_thread(state.flush)
            cursors[chain] = head
    return cursors


class Dispatcher:
    def __init__(
        self,
        feeds: Sequence[Feed],
        cursors: dict[int, Head],
        state: DeliveryState,
        sender: Sender,
        alert_of: Callable[[Record], Alert | None],
    ) -> None:
        self._alert_of = alert_of
        self._feeds = {feed.log.chain: feed for feed in feeds}
        self._cursors = cursors
        self._state = state
        self._sender = sender
        self._failures = 0
        self._last_cause: str | None = None

    async def run_round(self) -> bool:
        """A page of each chain, then what is due of the set-aside list. False if there was nothing to do."""
        moved, unreadable = False, None
        for feed in self._feeds.values():
            try:
                moved |= await self._send_page(feed)
            except WardstreamError as error:
                unreadable = error  # The other chains may not need what has failed.
        try:
            moved |= await self._retry_due()
        except WardstreamError as error:
            unreadable = error
        if unreadable is not None and not moved:
            raise unreadable
        return moved

    async def _send_page(self, feed: Feed) -> bool:
        chain = feed.log.chain
        records = await feed.page_after(self._cursors[chain])
        seq, lost = self._cursors[chain].seq, 0
        for record in records:
            head = record.head
            lost += max(head.seq - seq - 1, 0)
            seq = head.seq
            if alert := self._alert_of(record):
                await self._deliver(alert, head)
            if alert or record is records[-1]:
                await asyncio.to_thread(self._state.move_cursor, head, lost=lost)
                if lost:
                    logger.error(
                        "the archive lacks %d records of chain %d, which raise no alert", lost, chain
                    )
                self._cursors[chain], lost = head, 0
        return bool(records)

    async def _deliver(self, alert: Alert, head: Head) -> None:
        """Return once the alert is accepted or set aside. An outage is waited out, however long."""
        tries = 0
        while not (attempt := await self._send(alert)).is_accepted:
            tries += 1
            await self._note_failure(attempt)
            if should_set_aside(attempt, tries):
                await self._set_aside(alert.id, head, attempt, tries)
                logger.warning("alert %s is set aside: %s", alert.id, attempt.cause)
                # Short, so that a run of refused alerts delays the next one little.
                await asyncio.sleep(attempts.FIRST_PAUSE_SECONDS / 4)
                return
            self._failures += 1
            await asyncio.sleep(with_jitter(pause_after(attempt, self._failures)))

    async def _retry_due(self) -> bool:
        """It stops at the first failure, so that a long list does not hammer a receiver that is ill."""
        for done in range(RETRIES_A_ROUND):
            entry = await asyncio.to_thread(self._state.next_due, time.time())
            if entry is None or not await self._retry(entry):
                return done > 0
        return True

    async def _retry(self, entry: SetAside) -> bool:
        feed = self._feeds.get(entry.head.chain)
        record = await feed.find(entry.head) if feed else None
        alert = self._alert_of(record) if record else None
        if alert is None:
            gone = entry._replace(cause="its record is gone", due_at=None)
            await asyncio.to_thread(self._state.set_aside, gone)
            return False
        attempt = await self._send(alert)
        if not attempt.is_accepted:
            accepted_at = (await asyncio.to_thread(self._state.progress)).accepted_at or 0
            final = is_final(attempt, others_accepted_since=accepted_at > entry.tried_at)
            await self._set_aside(entry.id, entry.head, attempt, entry.tries + 1, final=final)
        return attempt.is_accepted

    async def _send(self, alert: Alert) -> Attempt:
        await self._wait_while_gone()
        while (attempt := await self._sender.send(alert)).is_gone:
            await asyncio.to_thread(self._state.note_gone, self._sender.receiver_id, time.time())
            await self._wait_while_gone()
        if attempt.is_accepted:
            await asyncio.to_thread(self._state.note_accepted, alert.id, time.time())
            if self._last_cause is not None:
                logger.info("the receiver accepts alerts again")
            self._failures, self._last_cause = 0, None
        return attempt

    async def _wait_while_gone(self) -> None:
        """Nothing is sent and no cursor moves. Only an operator can end this, so the log goes on asking for one."""
        remind_at = time.monotonic()
        while since := await asyncio.to_thread(self._state.gone_since, self._sender.receiver_id):
            if time.monotonic() >= remind_at:
                remind_at = time.monotonic() + attempts.LONGEST_PAUSE_SECONDS
                await asyncio.to_thread(self._state.note_failure, GONE, since)
                logger.error(GONE)
                self._last_cause = GONE
            await asyncio.sleep(attempts.FIRST_PAUSE_SECONDS)

    async def _note_failure(self, attempt: Attempt) -> None:
        await asyncio.to_thread(self._state.note_failure, attempt.cause, time.time())
        if attempt.cause != self._last_cause:
            logger.error("an alert was not accepted, and is kept: %s", attempt.cause)
        self._last_cause = attempt.cause

    async def _set_aside(
        self, alert_id: str, head: Head, attempt: Attempt, tries: int, *, final: bool = False
    ) -> None:
        now = time.time()
        due_at = None if final else now + with_jitter(pause_after(attempt, tries))
        await asyncio.to_thread(
            self._state.set_aside, SetAside(alert_id, head, attempt.cause, tries, now, due_at)
        )
