"""The steps of a migration. Each looks at what is stored, so a run that is cut short can be repeated.

1. Make the new topics, and bring the archive up to date. The old log can still be used.
2. Close each old chain, on the record. Nothing gives verdicts from it any more.
3. Open each new chain, linked to an old one and with its share of that one's state.
4. Bind the home to the new log, and remove the old log's copies of what the archive now holds.
"""

import asyncio
import hashlib
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack

from wardstream.config import Config, vet
from wardstream.errors import WardstreamError
from wardstream.gateway.token_sharing import TokenSharing
from wardstream.gateway.tokens import Tokens
from wardstream.home import Home
from wardstream.ledger.checkpoints import Checkpoint
from wardstream.ledger.keys import Keyring
from wardstream.ledger.log import DecisionLog, log_id_of
from wardstream.service.losses import NEVER, existing_logs
from wardstream.service.migration.source import Source, remove_embedded_log, set_archive_aside
from wardstream.sinks.clickhouse.archive import Archive
from wardstream.sinks.clickhouse.copying import copy_chain
from wardstream.streams.continuity import bind, check_history, check_key, has_embedded_log
from wardstream.streams.decide.kinds.migration import closed
from wardstream.streams.decide.partition import FORMAT_1_RETENTION_DAYS, Partition
from wardstream.streams.decide.recovery import recover
from wardstream.streams.decide.snapshot_binding import sound_snapshot
from wardstream.streams.decide.stage import Decider
from wardstream.streams.decide.succession import close_chain, open_successor
from wardstream.streams.kafka.admin import has_topic, made_topics
from wardstream.streams.kafka.cluster import Cluster
from wardstream.streams.kafka.log import logs_of
from wardstream.streams.signing.notary import KeyFile, Notary
from wardstream.streams.sink import Sink
from wardstream.topics.encoding import Json, to_json
from wardstream.topics.names import Topic
from wardstream.topics.requests import PolicyRequest
from wardstream.trail.reader import pages_from_thread
from wardstream.trail.verify import own_logs


class Migration:
    def __init__(
        self, home: Home, old: Config | None, new: Config, on_progress: Callable[[int, int], None]
    ) -> None:
        self._home, self._old, self._config = home, old, new
        self._on_progress = on_progress
        self._said: list[str] = []

    async def run(self) -> list[str]:
        """What was done, in sentences."""
        home, config = self._home, self._config
        async with AsyncExitStack() as stack:
            self._source = source = await Source.open(home, self._old, config, stack)
            self._archive = self._old_archive = stack.enter_context(Archive(config.clickhouse, home))
            if is_copied := source.archive.place != config.clickhouse.place:
                if source.archive.is_embedded and config.clickhouse.is_embedded:
                    raise WardstreamError("to move an embedded archive to another folder, move the folder")
                self._old_archive = stack.enter_context(Archive(source.archive, home))
            logs = await existing_logs(home, config, stack)
            if (ends := await self._ends_if_moved(logs)) is None:
                await self._check_source()
                cluster, _ = await stack.enter_async_context(made_topics(config.kafka))
                await self._move_to(logs := logs_of(cluster), cluster)
                ends = await self._ends_if_moved(logs) or []
            log_id = await check_history(home, logs, None, is_on_kafka=True, is_thorough=False) or ""
            await self._check_archived(ends)
            for log in logs:
                await Sink(log, self._archive, trim_every=NEVER).catch_up()
            await source.trim(ends if source.logs else [])
        if (source.logs and source.cluster is None) or not has_embedded_log(home):
            remove_embedded_log(home)
        if is_copied and source.archive.dsn is None:
            self._said.append(
                f"The old archive is in {set_archive_aside(home)}, where no erasure reaches it: "
                "delete it once `wardstream verify` passes."
            )
        elif is_copied:
            self._said.append(f"No erasure reaches the old archive, {source.archive.place}: empty it.")
        if source.cluster:
            self._said.append("The old topics can be deleted. Agents that use them need the new prefix.")
        bind(home, log_id, is_on_kafka=True, config=config.place(home), archive=config.clickhouse.place)
        records = sum(end.size for end in ends)
        return [
            f"Log {log_id} on Kafka goes on from the {records:,} records of log {ends[0].log_id}.",
            *self._said,
            f"Start the workers and `serve`. Every decide worker needs {home.signing_key} in its own home.",
        ]

    async def _ends_if_moved(self, logs: Sequence[DecisionLog]) -> list[Checkpoint] | None:
        """Where the old chains end, once every new chain has its state."""
        if len(logs) != self._config.kafka.partitions:
            return None
        ends = set()
        for log in logs:
            if (await sound_snapshot(log)).snapshot is None:
                return None
            if not (continues := (await recover(log)).partition.status.continues):
                return None
            ends.add(Checkpoint.in_link(continues[-1]))
        if await log_id_of(*self._source.logs) not in (None, min(ends).log_id):
            return None
        return sorted(ends)

    async def _check_source(self) -> None:
        source, wanted = self._source, self._config.kafka.partitions
        if await log_id_of(*source.logs) is None:
            raise WardstreamError(
                "the old configuration names no decision log"
                if self._old
                else f"{self._home.path} has no embedded log: give the old configuration with --from"
            )
        if wanted % (count := len(source.logs)):
            raise WardstreamError(
                f"kafka.partitions must be a multiple of the {count} that there are, such as {2 * count}, not {wanted}"
            )
        await source.check_may_go()

    async def _move_to(self, logs: Sequence[DecisionLog], cluster: Cluster) -> None:
        home, old_logs = self._home, self._source.logs
        successor = await self._successor(logs)
        await self._carry_tokens(cluster)
        await self._archive_old_log()
        keyring = KeyFile(home).ensure()
        for log in old_logs:
            if (await recover(log)).partition.status.successor is None:
                decider = self._decider_of(log)
                if pending := sum(1 for _ in (await decider.settled()).tables.pending()):
                    self._said.append(
                        f"Prompts that were pending on chain {log.chain} have expired: {pending:,}."
                    )
                await close_chain(decider, successor)
        await self._archive_old_log()
        for log in old_logs:
            await self._hand_over(log, logs[log.chain :: len(old_logs)], keyring)

    async def _carry_tokens(self, cluster: Cluster) -> None:
        """By way of this home's list. Old topics from before tokens were shared have none."""
        tokens, old = Tokens(self._home), self._source.cluster
        if old and await has_topic(old.settings, Topic.TOKENS):
            await TokenSharing(tokens, old).learn()
        if self._home.token_registry.exists():
            await TokenSharing(tokens, cluster).share()

    async def _successor(self, logs: Sequence[DecisionLog]) -> Json:
        """Once it is shown that every chain can go there."""
        kafka, old_id = self._config.kafka, await log_id_of(*self._source.logs)
        log_id = hashlib.sha256(to_json([old_id, kafka.topic_prefix, kafka.partitions])).hexdigest()[:32]
        successor = {"log_id": log_id, "topic_prefix": kafka.topic_prefix, "partitions": kafka.partitions}
        for log in self._source.logs:
            partition = (await recover(log)).partition
            if (begun := partition.status.successor) is None:
                await self._decider_of(log).settled()  # It refuses a log that has lost signed records.
            elif begun != successor:
                raise closed(begun)
            check_key(self._home, partition.status)
            self._policy_of(partition)
        if (found := await log_id_of(*logs)) not in (None, log_id):
            raise WardstreamError(
                f"these topics hold a decision log already ({found}): set another kafka.topic_prefix"
            )
        return successor

    async def _hand_over(self, old_log: DecisionLog, heirs: Sequence[DecisionLog], keyring: Keyring) -> None:
        parent = (await recover(old_log)).partition
        parent.tables.secret = await old_log.secret(parent.head)
        for log in heirs:
            if (await sound_snapshot(log)).snapshot is None:
                await open_successor(log, parent, self._policy_of(parent), keyring)

    def _decider_of(self, log: DecisionLog) -> Decider:
        return Decider(log, snapshot_every=NEVER, notary=Notary(self._home))

    def _policy_of(self, partition: Partition) -> PolicyRequest:
        """The one in force, whatever the file says."""
        config, revision = self._config, partition.revision
        if revision is None:
            vet(config, config.file or self._home.config)
            return PolicyRequest(revision=config.revision or 1, document=config.policy_document())
        document = revision.policy.model_dump()
        if revision.is_retention_unsure and config.audit.retention_days == FORMAT_1_RETENTION_DAYS:
            document["audit"]["retention_days"] = FORMAT_1_RETENTION_DAYS
        return PolicyRequest(revision=revision.number, document=document)

    async def _archive_old_log(self) -> None:
        old, new = self._old_archive, self._archive
        for log in self._source.logs:
            await Sink(log, old, trim_every=NEVER).catch_up()
        if old is new:
            return
        ours = await asyncio.to_thread(own_logs, old, await log_id_of(*self._source.logs) or "")
        ends = [end for end in await asyncio.to_thread(old.chain_ends) if end.log_id in ours]
        done, total = 0, sum(end.seq + 1 for end in ends)
        for end in ends:
            async for seqs in pages_from_thread(copy_chain(old, new, end), 1):
                self._on_progress(done + seqs[0], total)
            done += end.seq + 1

    async def _check_archived(self, ends: Sequence[Checkpoint]) -> None:
        """The old log goes only if the archive that is to be used has it to its end."""
        stored = {end[:3] for end in await asyncio.to_thread(self._archive.chain_ends)}
        if any((end.log_id, end.chain, end.size - 1) not in stored for end in ends):
            raise WardstreamError(
                "this archive lacks the old records: set the clickhouse.dsn that the migration began with"
            )
