"""Replacing what a home has lost. The home's binding changes last, so a run that is cut short can be repeated."""

import asyncio
import shutil
import time
from collections.abc import Sequence
from contextlib import AsyncExitStack, suppress
from pathlib import Path

from wardstream.config import Config, vet
from wardstream.errors import WardstreamError
from wardstream.gateway.tokens import Tokens
from wardstream.home import Home, make_folder, sync_path
from wardstream.ledger.checkpoints import Checkpoint
from wardstream.ledger.log import Damaged, DecisionLog, LogError, LostState, log_id_of
from wardstream.ledger.notes import BadNote
from wardstream.ledger.records import Head, Record
from wardstream.service.losses import NEVER, UNUSABLE_ON_KAFKA, Loss, existing_logs, losses_of
from wardstream.service.policy_file import PRINCIPAL, follow
from wardstream.sinks.clickhouse.archive import Archive, ChainEnd
from wardstream.streams.continuity import archived_ends, bind, has_embedded_log, read_binding
from wardstream.streams.decide.kinds.fresh_start import fresh_start_body
from wardstream.streams.decide.kinds.hold import hold_body
from wardstream.streams.decide.kinds.key_change import key_change_body
from wardstream.streams.decide.kinds.policy import policy_body
from wardstream.streams.decide.partition import Partition, Revision
from wardstream.streams.decide.recovery import open_chains, recover
from wardstream.streams.decide.stage import Decider
from wardstream.streams.embedded.log import SqliteLog
from wardstream.streams.kafka.admin import create_topics
from wardstream.streams.signing.notary import KeyFile
from wardstream.streams.signing.signer import may_take_over
from wardstream.streams.sink import Sink
from wardstream.topics.kinds import POLICY
from wardstream.topics.requests import PolicyRequest
from wardstream.trail.holds import archived_holds


class FreshStart:
    def __init__(self, home: Home, config: Config) -> None:
        self._home, self._config = home, config
        self._aside = home.path / "set-aside" / time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
        self._said: list[str] = []
        self._binding = read_binding(home)
        self._own_logs = {self._binding.log_id} if self._binding else _checkpointed_logs(home)

    async def run(self, reason: str) -> list[str]:
        """What was done, in sentences."""
        home, config = self._home, self._config
        if self._binding and self._binding.config not in (None, config.place(home)) and config.file is None:
            raise WardstreamError(
                f"give the service's file, with --config {home.path / str(self._binding.config)}"
            )
        if not (losses := await losses_of(home, config)):
            raise WardstreamError("nothing is lost, so nothing was changed")
        if Loss.LOG in losses and Loss.TOKENS not in losses and not config.uses_kafka:
            Tokens(
                home
            ).write_first_tokens()  # An embedded log with no list of tokens counts as having lost it.
        async with AsyncExitStack() as stack:
            if Loss.LOG in losses:
                logs, replaced, ends = await self._renew_log(stack)
            else:
                logs, replaced, ends = await existing_logs(home, config, stack), [], []
            if deciders := [Decider(log, snapshot_every=NEVER) for log in logs]:
                await deciders[0].record(fresh_start_body(losses, replaced, ends, reason))
                self._said.append("This is recorded: `wardstream logs --event-type fresh_start`.")
            if Loss.LOG in losses or Loss.KEY in losses:
                await self._renew_key(deciders, is_lost=Loss.KEY in losses)
            if Loss.TOKENS in losses:
                self._renew_tokens()
            if Loss.LOG in losses:
                self._set_aside(*home.checkpoints.glob("*.txt"), *self._embedded_files() * config.uses_kafka)
                log_id = (await deciders[0].settled()).head.log_id
                places = {"config": config.place(home), "archive": config.clickhouse.place}
                bind(home, log_id, is_on_kafka=config.uses_kafka, end=0, **places)
        if self._aside.exists():
            self._said.append(f"What was replaced is in {self._aside}, where no erasure reaches it.")
        return self._said

    async def _renew_log(self, stack: AsyncExitStack) -> tuple[Sequence[DecisionLog], list[str], list[Head]]:
        """The log to go on with, those that it replaces, and where the archive has them end."""
        home, config = self._home, self._config
        embedded = await self._own_embedded_state()
        archived = await archived_ends(config.clickhouse, home)
        if embedded is not None:
            self._own_logs.add(embedded.head.log_id)
        # Only the home's own archive cannot hold another deployment's logs.
        own = self._own_logs or {end.log_id for end in archived if config.clickhouse.dsn is None}
        is_whole = embedded is not None and not _is_behind(embedded.head, archived)
        policy = await self._last_policy(embedded, own if archived and not is_whole else set())
        if not (is_whole or config.uses_kafka):
            self._set_aside(*self._embedded_files())
        logs = await self._open(stack, policy)
        head = (await recover(logs[0])).partition.head
        if _is_behind(head, archived):
            raise WardstreamError(f"the archive has records that the decision log lacks. {UNUSABLE_ON_KAFKA}")
        lost = "What its last records did is" if head.log_id in own else "Earlier marks and contacts are"
        self._said.insert(0, f"The log is {head.log_id}. {lost} gone, so have agents start new sessions.")
        await self._carry_holds(logs, embedded, has_archive=bool(archived))
        replaced = (own or {end.log_id for end in archived}) - {head.log_id}
        ends = await asyncio.to_thread(self._heads, [end for end in archived if end.log_id in own & replaced])
        return logs, sorted(replaced), ends

    async def _carry_holds(
        self, logs: Sequence[DecisionLog], embedded: Partition | None, *, has_archive: bool
    ) -> None:
        """A loss must not also end a legal hold."""
        found = [*embedded.tables.legal_holds.values()] if embedded else []
        if has_archive:
            with Archive(self._config.clickhouse, self._home) as archive:
                found += await asyncio.to_thread(archived_holds, archive)
        for decider in (Decider(log, snapshot_every=NEVER) for log in logs if found):
            for hold in found:
                if ("", hold.hold_id) not in (await decider.settled()).tables.legal_holds:
                    await decider.record(hold_body(hold))
        if found:
            self._said.append("The legal holds are still in force: `wardstream hold list`.")

    async def _own_embedded_state(self) -> Partition | None:
        """None unless the home has a usable log of its own. What that alone holds goes into the archive first."""
        with suppress(Damaged):
            if has_embedded_log(self._home):
                async with SqliteLog(self._home.decision_log) as log:
                    if self._own_logs and await log_id_of(log) not in self._own_logs:
                        return None
                    with suppress(LogError), Archive(self._config.clickhouse, self._home) as archive:
                        await Sink(log, archive, trim_every=NEVER).catch_up()
                    return (await recover(log)).partition
        return None

    async def _last_policy(self, embedded: Partition | None, archived_logs: set[str]) -> PolicyRequest:
        """A loss must not also put another policy in force."""
        last, config = embedded.revision if embedded else None, self._config
        if archived_logs and (record := await asyncio.to_thread(self._archived_policy, archived_logs)):
            last = Revision.in_record(record.body())
            # The file may have been edited after the last record that was archived.
            if record.header.get("principal") == PRINCIPAL and config.written_policy:
                return self._policy_of_file(last.number + 1)
        if last is None:
            return self._policy_of_file(1)
        return PolicyRequest(revision=last.number, document=last.policy.model_dump())

    def _policy_of_file(self, next_number: int) -> PolicyRequest:
        config = self._config
        vet(config, config.file or self._home.config)
        return PolicyRequest(revision=config.revision or next_number, document=config.policy_document())

    def _archived_policy(self, log_ids: set[str]) -> Record | None:
        with Archive(self._config.clickhouse, self._home) as archive:
            rows = archive.query(
                f"SELECT header, salt, content FROM {archive.table} WHERE kind = '{POLICY}' "
                "AND log_id IN {logs:Array(String)} ORDER BY policy_revision DESC, time DESC LIMIT 1",
                {"logs": sorted(log_ids)},
            )
        return Record.from_row(rows[0]) if rows else None

    async def _open(self, stack: AsyncExitStack, policy: PolicyRequest) -> Sequence[DecisionLog]:
        home, config = self._home, self._config
        if config.uses_kafka:
            try:
                await create_topics(config.kafka, policy.document, policy.revision)
            except LostState as error:
                raise WardstreamError(f"{error}. {UNUSABLE_ON_KAFKA}") from None
            logs = await existing_logs(home, config, stack)
        else:
            log = await stack.enter_async_context(SqliteLog(home.decision_log))
            if await open_chains(logs := [log]):
                await follow(log, config, home, by_service=False)
        for decider in (Decider(log, snapshot_every=NEVER) for log in logs):
            if (revision := (await decider.settled()).revision) is None:
                await decider.record(policy_body(policy))
        number = revision.number if revision else policy.revision
        self._said.append(
            f"Policy revision {number} is in force; `wardstream policy publish FILE` replaces it."
        )
        return logs

    async def _renew_key(self, deciders: Sequence[Decider], *, is_lost: bool) -> None:
        key_file = KeyFile(self._home)
        known = (await deciders[0].settled()).status.keys if deciders else []
        try:
            keyring = key_file.read()
        except LostState:
            self._set_aside(key_file.path)
            keyring = None
        if keyring is not None and str(keyring.key.verifier) in known[:-1] and is_lost:
            keyring = key_file.rotate()
        # On Kafka, a home that never had the key must not take the trail from those that do.
        if keyring is None and (is_lost or not known or not self._config.uses_kafka):
            keyring = key_file.ensure()
            self._said.insert(
                0, f"Give your auditors, and every decide worker, the new key: {keyring.key.verifier}"
            )
        for decider in deciders:
            status = (await decider.settled()).status
            if (
                keyring
                and str(keyring.key.verifier) not in status.keys
                and not may_take_over(keyring, status)
            ):
                await decider.record(key_change_body(keyring))

    def _renew_tokens(self) -> None:
        self._set_aside(self._home.token_registry, self._home.token("agent"), self._home.token("admin"))
        Tokens(self._home).start_again()
        earlier = "Every earlier token is void."
        if self._config.uses_kafka:
            earlier = (
                "The tokens that the gateways share stay as they are: `wardstream token list` shows them."
            )
        self._said.append(f"{earlier} There are new agent.token and admin.token files.")

    def _heads(self, ends: Sequence[ChainEnd]) -> list[Head]:
        with Archive(self._config.clickhouse, self._home) as archive:
            return [Head(*end[:3], archive.hash_at(end)) for end in ends]

    def _embedded_files(self) -> list[Path]:
        return [*self._home.path.glob(f"{self._home.decision_log.name}*")]

    def _set_aside(self, *paths: Path) -> None:
        for path in filter(Path.exists, paths):
            make_folder(self._aside)
            shutil.move(path, self._aside / path.name)
            sync_path(self._aside)
            sync_path(path.parent)


def _checkpointed_logs(home: Home) -> set[str]:
    """Those of the files that can still be read."""
    known = set()
    for path in home.checkpoints.glob("*.txt"):
        with suppress(BadNote):
            known.add(Checkpoint.in_note(path.read_text(encoding="utf-8-sig", errors="replace")).log_id)
    return known


def _is_behind(head: Head, archived: Sequence[ChainEnd]) -> bool:
    """Going on with such a log would fork it."""
    return any(
        (end.log_id, end.chain) == (head.log_id, head.chain) and end.seq > head.seq for end in archived
    )
