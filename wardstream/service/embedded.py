"""Opening a home's embedded stages, for `serve` and for a command that runs them itself."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from typing import Self

from wardstream.classifier import Detector
from wardstream.config import Config
from wardstream.errors import WardstreamError
from wardstream.home import Home
from wardstream.ledger.log import WAY_BACK, Damaged, LogError, LostState
from wardstream.policy.document import Policy
from wardstream.service.adoption import Reader
from wardstream.service.policy_file import PolicyFile
from wardstream.streams.continuity import bind, check_history, has_embedded_log
from wardstream.streams.decide.recovery import recover
from wardstream.streams.embedded.log import SqliteLog
from wardstream.streams.embedded.pipeline import EmbeddedPipeline
from wardstream.topics.footprint import Footprint

NOTE_EVERY_SECONDS = 1.0


@contextmanager
def damage_as_loss() -> Iterator[None]:
    try:
        yield
    except Damaged as error:
        raise LostState(f"the decision log cannot be used ({error}): {WAY_BACK}") from None


async def checked_log(
    home: Home, config: Config, stack: AsyncExitStack, *, is_thorough: bool
) -> SqliteLog | None:
    """None in a home that has never had one."""
    with damage_as_loss():
        logs = (
            [await stack.enter_async_context(SqliteLog(home.decision_log))] if has_embedded_log(home) else []
        )
        await check_history(home, logs, config.clickhouse, is_on_kafka=False, is_thorough=is_thorough)
    return logs[0] if logs else None


async def policy_in_force(home: Home) -> Policy | None:
    """By the home's embedded log, if it has one."""
    if not has_embedded_log(home):
        return None
    async with SqliteLog(home.decision_log) as log:
        revision = (await recover(log)).partition.revision
    return revision.policy if revision else None


@dataclass(frozen=True)
class EmbeddedStages:
    home: Home
    log: SqliteLog
    pipeline: EmbeddedPipeline
    log_id: str
    last_run_us: int

    @classmethod
    @asynccontextmanager
    async def open(
        cls,
        home: Home,
        config: Config,
        detector: Detector,
        footprint: Footprint,
        *,
        snapshot_every: int,
        is_service: bool,
    ) -> AsyncIterator[Self]:
        async with AsyncExitStack() as stack:
            log = await checked_log(home, config, stack, is_thorough=is_service)
            log = log or await stack.enter_async_context(SqliteLog(home.decision_log))
            last_records = await stack.enter_async_context(AsyncExitStack())
            with damage_as_loss():
                pipeline = await stack.enter_async_context(
                    EmbeddedPipeline.open(
                        log,
                        detector,
                        home,
                        snapshot_every=snapshot_every,
                        footprint=footprint,
                        cuts=config.classifier.cut,
                        retention_days_in_file=config.audit.retention_days,
                        is_service=is_service,
                    )
                )
            head = (await pipeline.partition(0)).head
            stages = cls(home, log, pipeline, head.log_id, head.time_us)
            await stages._note_length()
            last_records.push_async_callback(stages._note_last_length)
            yield stages

    def policy_file(self, reader: Reader) -> PolicyFile:
        return PolicyFile(self.pipeline, self.log, self.home, reader, self.last_run_us)

    async def keep_noting_length(self) -> None:
        """So that a log which loses its last records is noticed. It raises if the file goes while it is in use."""
        while True:
            await asyncio.sleep(NOTE_EVERY_SECONDS)
            try:
                with suppress(LogError):
                    await self._note_length()
            except LostState as error:
                raise LostState(f"{error}; the service has stopped") from None

    async def _note_length(self) -> None:
        _, end = await self.log.bounds()
        await asyncio.to_thread(bind, self.home, self.log_id, is_on_kafka=False, end=end)

    async def _note_last_length(self) -> None:
        with suppress(WardstreamError):
            await self._note_length()
