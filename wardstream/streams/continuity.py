"""A home goes on only with the decision log and the key that it has had. Anything else would forget marks."""

import asyncio
import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING

import msgspec

from wardstream.errors import WardstreamError
from wardstream.home import Home, write_private
from wardstream.ledger.log import WAY_BACK, DecisionLog, LostState, log_id_of
from wardstream.sinks.clickhouse.settings import ClickHouseSettings
from wardstream.streams.decide.partition import ChainStatus
from wardstream.streams.decide.recovery import recover
from wardstream.streams.embedded.log import SqliteLog
from wardstream.streams.signing.notary import KeyFile, Notary
from wardstream.streams.signing.signer import may_take_over

if TYPE_CHECKING:
    from wardstream.sinks.clickhouse.archive import ChainEnd

logger = logging.getLogger(__name__)


class Binding(msgspec.Struct, frozen=True):
    """What a home knows of its log, kept apart from it."""

    log_id: str
    is_on_kafka: bool
    end: int = 0
    """An embedded log has been this long."""
    config: str | None = None
    """The file of the last `serve`, or else of the first worker, and the archive that it named."""
    archive: str | None = None


def read_binding(home: Home) -> Binding | None:
    try:
        return msgspec.json.decode(home.binding.read_bytes(), type=Binding)
    except (FileNotFoundError, msgspec.DecodeError):
        return None  # The home's checkpoints and its archive tell of the log too.


def bind(home: Home, log_id: str, *, is_on_kafka: bool, **more: object) -> None:
    """A failure to write stops nothing."""
    old = read_binding(home)
    kept = old if old is not None and old.log_id == log_id else Binding(log_id, is_on_kafka)
    if (new := msgspec.structs.replace(kept, **more)) != old:
        try:
            home.create()
            write_private(home.binding, msgspec.json.encode(new).decode() + "\n")
        except (OSError, WardstreamError) as error:
            logger.warning("%s is not up to date: %s", home.binding, error)


def bind_to_kafka(home: Home, log_id: str, config: str, archive: str) -> None:
    has_config = (old := read_binding(home)) is not None and old.log_id == log_id and old.config is not None
    bind(home, log_id, is_on_kafka=True, **({} if has_config else {"config": config, "archive": archive}))


def has_embedded_log(home: Home) -> bool:
    """Asked before it is opened, since SQLite would make a missing one, and drop the journal of an empty one."""
    return home.decision_log.is_file() and home.decision_log.stat().st_size > 0


async def archived_ends(settings: ClickHouseSettings, home: Home) -> list["ChainEnd"]:
    if not settings.may_exist(home.archive):
        return []
    from wardstream.sinks.clickhouse.archive import Archive  # Slow, and a one-shot command seldom gets here.

    with Archive(settings, home) as archive:
        return await asyncio.to_thread(archive.chain_ends)


async def check_history(
    home: Home,
    logs: Sequence[DecisionLog],
    archive: ClickHouseSettings | None,
    *,
    is_on_kafka: bool,
    is_thorough: bool,
) -> str | None:
    """The log's id; None where `logs` are empty or absent, and this home has never had any."""
    log_id, binding = await log_id_of(*logs), read_binding(home)
    archived: Sequence[ChainEnd] = ()
    if archive is not None and (is_thorough or (log_id is None and binding is None)):
        archived = await _archived_if_reachable(
            archive, home, is_needed=log_id is None and archive.is_embedded
        )
    known = {binding.log_id} if binding else await logs_told_of(home, archived, is_on_kafka=is_on_kafka)
    if known and log_id not in known:
        if log_id is None or known.isdisjoint((await recover(logs[0])).partition.status.replaced_logs):
            raise LostState(_why_refused(home, binding, known, log_id, is_on_kafka=is_on_kafka))
    elif log_id is not None:
        reached = {end.chain: end.log_offset + 1 for end in archived if end.log_id == log_id}
        for log in logs:
            wanted, end = (
                max(reached.get(log.chain, 0), binding.end if binding else 0),
                (await log.bounds())[1],
            )
            if end < wanted:
                raise LostState(
                    f"chain {log.chain} of the decision log has lost its last {wanted - end:,} records: {WAY_BACK}"
                )
    return log_id


async def logs_told_of(home: Home, archived: Sequence["ChainEnd"], *, is_on_kafka: bool) -> set[str]:
    """By all else that a home holds. One of format 1 has no binding."""
    known = {one.log_id for one in Notary(home).all_kept()} | {end.log_id for end in archived}
    if is_on_kafka and has_embedded_log(home):
        async with SqliteLog(home.decision_log) as log:
            known.update(filter(None, [await log_id_of(log)]))
    return known


def check_key(home: Home, status: ChainStatus) -> None:
    """For a home whose key has to be the chain's."""
    key_file = KeyFile(home)
    keyring = key_file.read()
    if not status.keys:
        return
    if keyring is None:
        raise LostState(f"the signing key {key_file.path} is missing: {WAY_BACK}")
    if str(keyring.key.verifier) != status.keys[-1] and not may_take_over(keyring, status):
        raise LostState(f"the trail's signing key is lost, as {key_file.path} holds another: {WAY_BACK}")


def check_workers_key(home: Home, log_id: str) -> None:
    """A worker that has never been given the key goes on unsigned. One that has signed has lost it."""
    if KeyFile(home).read() is None and any(one.log_id == log_id for one in Notary(home).all_kept()):
        raise LostState(f"the signing key {home.signing_key} is missing: {WAY_BACK}")


async def _archived_if_reachable(
    settings: ClickHouseSettings, home: Home, *, is_needed: bool
) -> list["ChainEnd"]:
    try:
        return await archived_ends(settings, home)
    except WardstreamError as error:
        if is_needed:
            raise LostState(
                f"the decision log is missing, and the archive cannot be read ({error})"
            ) from None
        logger.warning("the decision log is not compared with the archive: %s", error)
        return []


def _why_refused(
    home: Home, binding: Binding | None, known: set[str], log_id: str | None, *, is_on_kafka: bool
) -> str:
    afresh = "or go on without them, on the record, with `wardstream start-afresh --reason TEXT`"
    if is_on_kafka and has_embedded_log(home) and not (binding and binding.is_on_kafka):
        return (
            f"this home has run embedded, and its marks, contacts and policy are in {home.decision_log}, not on "
            f"Kafka: move them with `wardstream migrate`, take `kafka` out of the configuration, {afresh}"
        )
    if not is_on_kafka and binding and binding.is_on_kafka:
        return (
            "this home's marks, contacts and policy are on Kafka, which this configuration does not name: "
            f"give the service's file with --config, {afresh}"
        )
    if not (binding or any(home.checkpoints.glob("*.txt"))):
        afresh += ", which is also how a new deployment joins another's archive"
    place = "on these Kafka topics" if is_on_kafka else str(home.decision_log)
    state = "is missing or empty" if log_id is None else f"is another one ({log_id})"
    settings = (
        ", check kafka.bootstrap_servers and kafka.topic_prefix (`wardstream migrate` moves to others)"
        * is_on_kafka
    )
    return (
        f"the decision log {place} {state}, though this home or its archive has had log {min(known)} with its "
        f"marks, contacts and policy: restore it from a backup{settings}, {afresh}"
    )
