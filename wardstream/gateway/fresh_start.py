"""Replacing what a home has lost. The home's binding changes last, so a run that is cut short can be repeated."""

import asyncio
import shutil
import time
from collections.abc import Sequence
from contextlib import AsyncExitStack, suppress
from pathlib import Path

from wardstream.config import Config
from wardstream.errors import WardstreamError
from wardstream.gateway.policy_file import follow
from wardstream.gateway.tokens import Tokens
from wardstream.home import Home
from wardstream.ledger.checkpoints import Checkpoint
from wardstream.ledger.log import DecisionLog, LogError, LostState
from wardstream.ledger.notes import BadNote
from wardstream.ledger.records import POLICY, Head, Record
from wardstream.sinks.clickhouse import Archive, ChainEnd
from wardstream.streams import own_records
from wardstream.streams.continuity import (
    archived_ends,
    bind,
    check_history,
    check_key,
    check_workers_key,
    has_embedded_log,
    read_binding,
)
from wardstream.streams.decide import Decider
from wardstream.streams.embedded.log import SqliteLog
from wardstream.streams.kafka.admin import create_topics, has_log_topic
from wardstream.streams.kafka.cluster import Cluster
from wardstream.streams.kafka.log import logs_of
from wardstream.streams.notary import KeyFile, Notary
from wardstream.streams.partition import Partition, Revision
from wardstream.streams.recovery import open_chains, recover
from wardstream.streams.signing import may_take_over
from wardstream.streams.sink import Sink
from wardstream.topics.requests import PolicyRequest

NEVER = 2**62


class FreshStart:
    def __init__(self, home: Home, config: Config) -> None:
        self._home, self._config = home, config
        self._aside = home.path / "set-aside" / time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
        self._said: list[str] = []
        self._own_logs = self._bound_logs()

    async def run(self, reason: str) -> list[str]:
        """What was done, in sentences."""
        if not (losses := await self._losses()):
            raise WardstreamError("nothing is lost, so nothing was changed")
        embedded = await self._embedded_state()
        archived = await archived_ends(self._config.clickhouse, self._home)
        if embedded is None or self._config.uses_kafka or _is_behind(embedded.head, archived):
            self._set_aside(*self._home.path.glob(f"{self._home.decision_log.name}*"))
        known = (
            self._own_logs
            | {end.log_id for end in archived}
            | ({embedded.head.log_id} if embedded else set())
        )
        if "log_lost" in losses:
            self._set_aside(*self._home.checkpoints.glob("*.txt"))
        async with AsyncExitStack() as stack:
            logs = await self._open(stack, await self._last_policy(embedded, archived))
            head = (await recover(logs[0])).partition.head
            if _is_behind(head, archived):
                raise WardstreamError(_BEHIND_ON_KAFKA)
            replaced = sorted(known - {head.log_id})
            ends = await asyncio.to_thread(self._heads, [end for end in archived if end.log_id in replaced])
            await _decider(logs[0]).record(own_records.fresh_start(losses, replaced, ends, reason))
            await self._renew_key(logs, is_lost="key_lost" in losses)
            if "tokens_lost" in losses:
                self._renew_tokens()
            if "log_lost" in losses:
                self._set_aside(self._home.binding)
                self._said.insert(
                    0, f"The log is now {head.log_id}. Have agents start new sessions: marks are gone."
                )
            bind(self._home, head.log_id, is_on_kafka=self._config.uses_kafka)
        if self._aside.exists():
            self._said.append(f"What was replaced is in {self._aside}, where no erasure reaches it.")
        return [*self._said, "This is recorded: `wardstream logs --event-type fresh_start`."]

    async def _losses(self) -> list[str]:
        """By the checks that a start makes."""
        home, config, losses = self._home, self._config, []
        partitions = []
        try:
            async with AsyncExitStack() as stack:
                logs = await self._existing(stack)
                await check_history(
                    home, logs, config.clickhouse, is_on_kafka=config.uses_kafka, is_thorough=True
                )
                partitions = [await _decider(log, Notary(home)).settled() for log in logs]
        except LostState:
            losses.append("log_lost")
        except LogError as error:
            if config.uses_kafka:
                raise WardstreamError(f"{error}. {_UNUSABLE_ON_KAFKA}") from None
            losses.append("log_lost")
        try:
            KeyFile(home).read()
            for partition in partitions[:1]:
                if config.uses_kafka:
                    check_workers_key(home, partition.head.log_id)
                else:
                    check_key(home, partition.seals)
        except LostState:
            losses.append("key_lost")
        try:
            Tokens(home).grants()
        except LostState:
            losses.append("tokens_lost")
        return losses

    def _bound_logs(self) -> set[str]:
        known = set()
        with suppress(LostState):
            known.update([binding.log_id] if (binding := read_binding(self._home)) else [])
        for path in self._home.checkpoints.glob("*.txt"):
            with suppress(BadNote):
                known.add(Checkpoint.in_note(path.read_text(encoding="utf-8-sig", errors="replace")).log_id)
        return known

    async def _embedded_state(self) -> Partition | None:
        """None if there is no usable log. What it alone holds goes into the archive first."""
        with suppress(LogError, LostState):
            if has_embedded_log(self._home):
                async with SqliteLog(self._home.decision_log) as log:
                    with suppress(LogError), Archive(self._config.clickhouse, self._home) as archive:
                        await Sink(log, archive, trim_every=NEVER).catch_up()
                    return (await recover(log)).partition
        return None

    async def _last_policy(self, embedded: Partition | None, archived: Sequence[ChainEnd]) -> PolicyRequest:
        """A loss must not also put another policy in force."""
        found = [embedded.revision] if embedded and embedded.revision else []
        if archived and (embedded is None or _is_behind(embedded.head, archived)):
            found = await asyncio.to_thread(self._archived_policies) or found
        if not found:
            return PolicyRequest(revision=self._config.revision or 1, document=self._config.policy_document())
        return PolicyRequest(revision=found[0].number, document=found[0].policy.model_dump())

    def _archived_policies(self) -> list[Revision]:
        """The newest of this home's own logs. Others may share the database."""
        own = self._own_logs if self._own_logs or not self._config.clickhouse.is_embedded else None
        with Archive(self._config.clickhouse, self._home) as archive:
            rows = archive.query(
                f"SELECT log_id, header, salt, content FROM {archive.table} WHERE kind = '{POLICY}' "
                "ORDER BY policy_revision DESC, time DESC LIMIT 1 BY log_id"
            )
        records = [Record.from_row(row) for row in rows if own is None or row["log_id"] in own]
        return [Revision.in_record(record.header, record.content()) for record in records[:1]]

    async def _existing(self, stack: AsyncExitStack) -> Sequence[DecisionLog]:
        if not self._config.uses_kafka:
            is_there = has_embedded_log(self._home)
            return [await stack.enter_async_context(SqliteLog(self._home.decision_log))] if is_there else []
        if not await has_log_topic(self._config.kafka):
            return []
        return logs_of(await stack.enter_async_context(Cluster.open(self._config.kafka)))

    async def _open(self, stack: AsyncExitStack, policy: PolicyRequest) -> Sequence[DecisionLog]:
        carried = (
            f"Policy revision {policy.revision} is in force; `wardstream policy publish FILE` replaces it."
        )
        if self._config.uses_kafka:
            try:
                creation = await create_topics(self._config.kafka, policy.document, policy.revision)
            except LostState as error:
                raise WardstreamError(f"{error}. {_UNUSABLE_ON_KAFKA}") from None
            self._said += [carried] * creation.is_new_log
            return await self._existing(stack)
        log = await stack.enter_async_context(SqliteLog(self._home.decision_log))
        await open_chains([log])
        decider = _decider(log)
        if (await decider.settled()).revision is None:
            await follow(log, self._config, self._home, by_service=False)
            await decider.record(own_records.policy_record(policy))
            self._said.append(carried)
        return [log]

    async def _renew_key(self, logs: Sequence[DecisionLog], *, is_lost: bool) -> None:
        key_file, deciders = KeyFile(self._home), [_decider(log) for log in logs]
        seals = (await deciders[0].settled()).seals
        try:
            keyring = key_file.read()
        except LostState:
            self._set_aside(key_file.path)
            keyring = None
        if keyring is not None and str(keyring.key.verifier) in seals.keys[:-1] and is_lost:
            keyring = key_file.rotate()
        # On Kafka, a home that never had the key must not take the trail from those that do.
        if keyring is None and (is_lost or not seals.keys or not self._config.uses_kafka):
            keyring = key_file.ensure()
            self._said.append(
                f"Give your auditors, and every decide worker, the new key: {keyring.key.verifier}"
            )
        for decider in deciders:
            seals = (await decider.settled()).seals
            if keyring and str(keyring.key.verifier) not in seals.keys and not may_take_over(keyring, seals):
                await decider.record(own_records.key_change(keyring))

    def _renew_tokens(self) -> None:
        self._set_aside(self._home.token_registry, self._home.token("agent"), self._home.token("admin"))
        Tokens(self._home).write_first_tokens()
        self._said.append("Every earlier token is void. There are new agent.token and admin.token files.")

    def _heads(self, ends: Sequence[ChainEnd]) -> list[Head]:
        with Archive(self._config.clickhouse, self._home) as archive:
            return [Head(*end[:3], archive.hash_at(end)) for end in ends]

    def _set_aside(self, *paths: Path) -> None:
        for path in filter(Path.exists, paths):
            self._aside.mkdir(mode=0o700, parents=True, exist_ok=True)
            shutil.move(path, self._aside / path.name)


_UNUSABLE_ON_KAFKA = "If the log cannot be mended, set another kafka.topic_prefix and run this again"
_BEHIND_ON_KAFKA = f"the archive has records that the decision log lacks. {_UNUSABLE_ON_KAFKA}"


def _decider(log: DecisionLog, notary: Notary | None = None) -> Decider:
    return Decider(log, snapshot_every=NEVER, notary=notary)


def _is_behind(head: Head, archived: Sequence[ChainEnd]) -> bool:
    """Going on with such a log would fork it."""
    return any(
        (end.log_id, end.chain) == (head.log_id, head.chain) and end.seq > head.seq for end in archived
    )
