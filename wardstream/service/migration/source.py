"""What a migration starts from: where that is, whether it may go, and clearing it away afterwards."""

import shutil
from collections.abc import Sequence
from contextlib import AsyncExitStack
from pathlib import Path
from typing import NamedTuple, Self

from wardstream.config import Config
from wardstream.errors import WardstreamError
from wardstream.home import Home, make_folder, sync_path
from wardstream.ledger.checkpoints import Checkpoint
from wardstream.ledger.log import DecisionLog, head_after, record_at
from wardstream.sinks.clickhouse.settings import ClickHouseSettings
from wardstream.streams.continuity import check_history, has_embedded_log, read_binding
from wardstream.streams.embedded.log import SqliteLog
from wardstream.streams.kafka.admin import has_log_topic
from wardstream.streams.kafka.cluster import Cluster
from wardstream.streams.kafka.groups import has_members
from wardstream.streams.kafka.log import logs_of
from wardstream.topics.names import Topic


class Source(NamedTuple):
    home: Home
    logs: Sequence[DecisionLog]
    """Empty where there is none, as after a migration."""
    cluster: Cluster | None
    archive: ClickHouseSettings

    @classmethod
    async def open(cls, home: Home, old: Config | None, new: Config, stack: AsyncExitStack) -> Self:
        archive = old.clickhouse if old else _archive_so_far(home, new)
        if old is None or not old.uses_kafka:
            logs = (
                [await stack.enter_async_context(SqliteLog(home.decision_log))]
                if has_embedded_log(home)
                else []
            )
            return cls(home, logs, None, archive)
        if not await has_log_topic(old.kafka):
            return cls(home, [], None, archive)
        cluster = await stack.enter_async_context(Cluster.open(old.kafka))
        return cls(home, logs_of(cluster), cluster, archive)

    async def check_may_go(self) -> None:
        await check_history(
            self.home, self.logs, None, is_on_kafka=self.cluster is not None, is_thorough=False
        )
        binding = read_binding(self.home)
        # Filling another one would trim the log, and so leave a gap in the service's.
        if binding and binding.archive not in (None, self.archive.place):
            place = binding.archive or "the home's own"
            raise WardstreamError(
                f"the archive so far is {place}: give the service's old configuration with --from"
            )
        for role in ("decide", "sink"):
            if self.cluster and await has_members(self.cluster, role):
                raise WardstreamError(
                    f"a {role} worker still runs on the old topics: stop every worker first"
                )

    async def trim(self, ends: Sequence[Checkpoint]) -> None:
        """No erasure would reach the old topics. Each chain's last record stays, to turn old workers away."""
        for log, end in zip(self.logs, ends, strict=True):
            if self.cluster:
                await log.trim(await _offset_of_last(log, end))
                _, last = await self.cluster.reader.bounds(Topic.SNAPSHOTS, log.chain)
                await self.cluster.delete_before(Topic.SNAPSHOTS, log.chain, last)


def remove_embedded_log(home: Home) -> None:
    """The main file goes first, since without its journal it would open as a log that was never closed."""
    for path in sorted(home.path.glob(f"{home.decision_log.name}*")):
        path.unlink()
        sync_path(home.path)


def set_archive_aside(home: Home) -> Path:
    aside = home.path / "set-aside" / "migrated-clickhouse"
    if home.archive.exists():
        make_folder(aside.parent)
        shutil.move(home.archive, aside)
        sync_path(home.path)
    return aside


def _archive_so_far(home: Home, new: Config) -> ClickHouseSettings:
    binding = read_binding(home)
    is_the_homes = home.archive.exists() and not (binding and binding.archive)
    return ClickHouseSettings() if is_the_homes else new.clickhouse


async def _offset_of_last(log: DecisionLog, end: Checkpoint) -> int:
    head = await head_after(log, (await record_at(log, (await log.bounds())[0])).head)
    if head.seq != end.size - 1:
        raise WardstreamError(
            f"chain {log.chain} of the old log has gone on since it was closed, so it is kept"
        )
    return head.at
