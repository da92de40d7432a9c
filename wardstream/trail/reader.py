"""The trail as its readers see it: the archive, once it has caught up with the log."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Iterator, Sequence
from datetime import datetime
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TypeVar

from wardstream.errors import Refusal, WardstreamError
from wardstream.ledger.audit import ContentMissing
from wardstream.ledger.chain import BrokenChain
from wardstream.ledger.log import DecisionLog, LogError, head_after
from wardstream.ledger.records import Head
from wardstream.policy.document import Policy
from wardstream.sinks.clickhouse.archive import Archive, ArchiveError, ChainEnd
from wardstream.sinks.clickhouse.erasing import recorded_erasure, wait_for_old_parts
from wardstream.sinks.clickhouse.filters import RecordFilter
from wardstream.sinks.clickhouse.lineage import Lineage
from wardstream.sinks.clickhouse.located import located
from wardstream.sinks.clickhouse.pages import (
    Position,
    chain_name,
    count_erased,
    count_matching,
    ends_at,
    matching_lines,
    position_before_newest,
    position_of,
    totals,
)
from wardstream.sinks.clickhouse.sql.running import Queries
from wardstream.streams.decide.snapshot_binding import last_head
from wardstream.streams.signing.notary import Notary
from wardstream.streams.sink import Sink, archived_head, carry_out_erasures
from wardstream.streams.state_copy import renew_state_copy
from wardstream.topics.agents import Agents
from wardstream.topics.encoding import Json
from wardstream.topics.events import without_nulls
from wardstream.trail.access import Look, Viewer
from wardstream.trail.last_failure import LastFailure
from wardstream.trail.replay import History, changes_under, newest_policy
from wardstream.trail.state_check import verify_state_copy
from wardstream.trail.suggest import suggestions_from
from wardstream.trail.verify import Unaccounted, verify_archive

logger = logging.getLogger(__name__)

SINK_PAUSE_SECONDS = 1.0
STALLED_SECONDS = 30.0
SNAPSHOT_PATIENCE_SECONDS = 120.0

Item = TypeVar("Item")


class Trail:
    """Its streams end with a closing line, so that a reader can tell a whole answer from a cut one."""

    def __init__(
        self,
        logs: Sequence[DecisionLog],
        archive: Archive,
        *,
        runs_sink: bool,
        trim_every: int,
        notary: Notary | None = None,
        failure_note: Path | None = None,
    ) -> None:
        self._logs = logs
        self.archive = archive
        self._sinks = [Sink(log, archive, trim_every=trim_every) for log in logs] if runs_sink else []
        self._notary = notary
        self._sinking = asyncio.Lock()
        self._queries = Queries(archive)
        self.last_failure = LastFailure(failure_note)

    async def run_sink(self) -> None:
        last_failure = None
        while True:
            try:
                await self.catch_up()
                last_failure = None
            except WardstreamError as error:
                if str(error) != last_failure:
                    logger.error("the sink is waiting, and the log keeps its records: %s", error)
                last_failure = str(error)
            await asyncio.sleep(SINK_PAUSE_SECONDS)

    async def catch_up(self) -> None:
        """Return once the archive has every record that the log had at this call."""
        if not self._sinks:
            return await self._wait_for_sink([await self._head_beyond_archive(log) for log in self._logs])
        async with self._sinking:
            for sink in self._sinks:
                await sink.catch_up()
        return None

    async def records(
        self,
        wanted: RecordFilter,
        viewer: Viewer,
        *,
        after: Position | None = None,
        newest: int | None = None,
        cursor: Position | None = None,
        default_rows: int | None = None,
    ) -> AsyncIterator[list[Json]]:
        """Pages of `{"row": …}`, then `{"position": …}`, which a follower hands back as `after`.

        A limited answer closes with its totals too, and with the `next` cursor if it is cut short.
        """
        await self.catch_up()
        ends = await self.chain_ends()
        closing: Json = {"position": position_of(ends)}
        if newest == 0:
            yield [closing | {"erased": await asyncio.to_thread(count_erased, self.archive, wanted)}]
            return
        look = Look(viewer.principal, wanted, after if newest is None else None, newest, position_of(ends))
        last = ends if cursor is None else ends_at(ends, cursor)
        wanted = await asyncio.to_thread(located, self.archive, wanted)
        if limit := newest or default_rows:
            after = await asyncio.to_thread(position_before_newest, self.archive, last, wanted, limit)
            closing |= await asyncio.to_thread(totals, self.archive, ends, wanted, after)
        await viewer.record_search(
            look, partial(count_matching, self.archive, last, wanted, after or {}, for_people=True)
        )
        async for lines in pages_from_thread(matching_lines(self.archive, last, wanted, after or {}), 256):
            yield lines
        yield [closing]

    async def sql(self, query: str, viewer: Viewer) -> AsyncIterator[list[Json]]:
        """A line of `columns`, pages of `row`, then `done`. A failure is recorded too, since it can quote a row."""
        await self._catch_up_with_state()
        try:
            result = await self._queries.run(query)
        except Refusal as refusal:
            if refusal.code != "overloaded":
                await viewer.record("sql", {"query": query, "error": refusal.code}, None)
            raise
        await viewer.record("sql", {"query": query}, len(result.lines))
        yield [{"columns": result.columns}]
        async for rows in pages_from_thread(result.rows(), 256):
            yield [{"row": row} for row in rows]
        yield [{"done": {"rows": len(result.lines)}}]

    async def verify(self, *, other_logs: bool = False) -> AsyncIterator[list[Json]]:
        """Lines of `{"progress": …}`, then `{"verified": …}` or `{"broken": …}`."""
        kept = await asyncio.to_thread(self._notary.all_kept) if self._notary else []
        logged = [(log, head) for log in self._logs if (head := await last_head(log))]
        sink_failure = None
        try:
            await self.catch_up()
        except LogError as error:
            # An altered row can be what stops the sink, and naming that row says more.
            sink_failure = error
        ends = await self.chain_ends()
        stored = position_of(ends)
        # Records go on coming while the sink catches up.
        anchors = [
            await head_after(log, head, last_seq=stored.get(chain_name(head.log_id, head.chain), -1))
            for log, head in logged
        ]
        try:
            checking = verify_archive(self.archive, ends, anchors, kept, other_logs=other_logs)
            async for lines in pages_from_thread(checking, 1):
                if sink_failure is not None and "verified" in lines[0]:
                    raise sink_failure
                if "verified" in lines[0]:
                    await verify_state_copy(
                        self._logs, self.archive, self._catch_up_with_state, other_logs=other_logs
                    )
                    self.last_failure.note(None)
                yield lines
        except BrokenChain as broken:
            if isinstance(broken, ContentMissing) and await self._has_erased_since(broken, stored):
                async for lines in self.verify(other_logs=other_logs):
                    yield lines
                return
            place = {"log_id": broken.log_id, "chain": broken.chain, "seq": broken.seq}
            yield self._failed({**place, "event_id": broken.event_id, "message": str(broken)})
        except Unaccounted as error:
            yield self._failed({"message": str(error)})

    def _failed(self, failure: Json) -> list[Json]:
        self.last_failure.note(failure)
        return [{"broken": failure}]

    async def finish_erasures(self) -> None:
        """Return once all that the log's erasures cover has left the disk, whichever process runs the sink."""
        await self.catch_up()
        async with self._sinking:
            for log in self._logs:
                log_id = await self.log_id(log)
                if await carry_out_erasures(log, self.archive, log_id):
                    continue
                await self._wait_for_snapshot(log, log_id)
                if not await carry_out_erasures(log, self.archive, log_id):
                    raise LogError(
                        "the erasure is recorded, but the decision log is not rid of the content yet"
                    )
        # Another process, or one that was cut short, may have blanked the rows and not waited.
        await asyncio.to_thread(wait_for_old_parts, self.archive)
        await self._queries.wait_for_running()

    async def _wait_for_snapshot(self, log: DecisionLog, log_id: str) -> None:
        """A large state's is made between verdicts, after the erasure is answered."""
        erasure = await asyncio.to_thread(recorded_erasure, self.archive, log_id, log.chain)
        deadline = time.monotonic() + SNAPSHOT_PATIENCE_SECONDS
        while erasure and time.monotonic() < deadline:
            if any(one.head.seq >= erasure.seq for one in await log.snapshots(loaded=0)):
                return
            await asyncio.sleep(SINK_PAUSE_SECONDS / 10)

    async def log_id(self, log: DecisionLog) -> str:
        return (await archived_head(log, self.archive))[0].head.log_id

    async def chain_ends(self) -> list[ChainEnd]:
        return await asyncio.to_thread(self.archive.chain_ends)

    async def policy(self) -> Policy:
        await self.catch_up()
        return await asyncio.to_thread(newest_policy, self.archive)

    async def replay(
        self, candidate: Policy, since: datetime | None, viewer: Viewer, agents: Agents | None = None
    ) -> AsyncIterator[list[Json]]:
        """Lines of `{"progress": …}` and `{"change": …}`, then `{"summary": …}`."""
        history = await self._history(since, viewer, agents)
        async for lines in pages_from_thread(changes_under(candidate, history), 8):
            yield lines

    async def suggest(
        self, since: datetime | None, viewer: Viewer, agents: Agents | None, *, lists_unconfirmed: bool
    ) -> AsyncIterator[list[Json]]:
        """Lines of `{"progress": …}`, then `{"suggested": …}`."""
        found = suggestions_from(
            await self._history(since, viewer, agents), lists_unconfirmed=lists_unconfirmed
        )
        async for lines in pages_from_thread(found, 1):
            yield lines

    async def _history(self, since: datetime | None, viewer: Viewer, agents: Agents | None) -> History:
        await self.catch_up()
        secrets = [await log.secret(await self._head_beyond_archive(log)) for log in self._logs]
        details = {"since": since and since.isoformat(), "agents": agents and agents.name}
        await viewer.record("replay", without_nulls(details), None)
        return History(self.archive, secrets, since, agents)

    async def _catch_up_with_state(self) -> None:
        await self.catch_up()
        if not self._sinks:  # A worker archives an erasure's record before it acts on it.
            for log in self._logs:
                await renew_state_copy(log, self.archive, await self.log_id(log))

    async def _head_beyond_archive(self, log: DecisionLog) -> Head:
        record, _ = await archived_head(log, self.archive)
        return await head_after(log, record.head)

    async def _has_erased_since(self, missing: ContentMissing, stored: Position) -> bool:
        lineage = await asyncio.to_thread(Lineage, self.archive)
        for log_id, chain, *_ in await self.chain_ends():
            if (missing.log_id, missing.chain) in ((log_id, chain), *lineage.earlier(log_id, chain)):
                erasure = await asyncio.to_thread(recorded_erasure, self.archive, log_id, chain)
                if erasure is not None and erasure.seq > stored.get(chain_name(log_id, chain), erasure.seq):
                    return True
        return False

    async def _wait_for_sink(self, targets: Sequence[Head]) -> None:
        last_behind, last_moved = None, time.monotonic()
        while True:
            stored = position_of(await self.chain_ends())
            behind = sum(
                max(head.seq - stored.get(chain_name(head.log_id, head.chain), -1), 0) for head in targets
            )
            if behind == 0:
                return
            if behind != last_behind:
                last_behind, last_moved = behind, time.monotonic()
            elif time.monotonic() - last_moved > STALLED_SECONDS:
                raise ArchiveError(
                    f"the sink is {behind:,} records behind and not moving: is a sink worker running?"
                )
            await asyncio.sleep(0.25)


async def pages_from_thread(items: Iterator[Item], size: int) -> AsyncIterator[list[Item]]:
    while page := await asyncio.to_thread(lambda: list(islice(items, size))):
        yield page
