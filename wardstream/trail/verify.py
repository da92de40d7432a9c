"""Checking the archive: every hash, link, column and checkpoint."""

import json
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress

from wardstream.errors import WardstreamError
from wardstream.ledger.audit import ChainAudit
from wardstream.ledger.chain import BrokenChain
from wardstream.ledger.checkpoints import ChainId, Checkpoint
from wardstream.ledger.records import Head
from wardstream.sinks.clickhouse.archive import Archive, ChainEnd
from wardstream.sinks.clickhouse.lineage import Lineage
from wardstream.sinks.clickhouse.views import VIEWS
from wardstream.topics.encoding import Json
from wardstream.topics.kinds import FRESH_START
from wardstream.trail.chain_check import check_chain

PROGRESS_EVERY = 4096


class Unaccounted(WardstreamError):
    """The archive shows something that no record stands for."""


def verify_archive(
    archive: Archive,
    ends: Sequence[ChainEnd],
    logged: Sequence[Head],
    kept: Sequence[Checkpoint] = (),
    *,
    other_logs: bool = False,
) -> Iterator[Json]:
    """Lines of `progress`, then `verified`. Raises `BrokenChain` at the first bad record.

    Links alone show neither a tail that was cut or added, nor a rewrite, nor a chain that was made up whole.
    `logged`, where the decision log says that the chains end, and the `kept` checkpoints do.
    """
    total = sum(end.seq + 1 for end in ends)
    lineage = Lineage(archive)
    ends = lineage.oldest_first(ends)
    fresh_starts = _fresh_starts(archive, {head.log_id for head in logged}, lineage)
    # A log that was replaced on the record ends where that record says.
    replaced = {(head.log_id, head.chain): head for heads in fresh_starts for head in heads if not other_logs}
    anchors = replaced | {(head.log_id, head.chain): head for head in logged}
    # One that was migrated from ends where the next one's genesis says, which its audit checks.
    migrated = {earlier for chain in anchors for earlier in lineage.earlier(*chain)}
    audits: dict[ChainId, ChainAudit] = {}
    audits |= {end[:2]: ChainAudit(end.log_id, end.chain, kept, audits) for end in ends}
    checked = 0
    for end in ends:
        chain = (end.log_id, end.chain)
        for rows in check_chain(archive, end, audits[chain], anchors.get(chain)):
            checked += rows
            if checked % PROGRESS_EVERY < rows:
                yield {"progress": {"records": checked, "total": total}}
    for audit in audits.values():
        audit.finish()
    expected = {
        *anchors,
        *((audit.log_id, chain) for audit in audits.values() for chain in audit.listed_chains),
    }
    if missing := expected - audits.keys():
        raise BrokenChain(*min(missing), 0, "the whole chain is missing")
    for audit in audits.values():
        if audit.chain not in (listed := audits.get((audit.log_id, 0), audit).listed_chains):
            raise Unaccounted(
                f"chain {audit.chain} of log {audit.log_id} was added to a log of {len(listed)} chains, "
                "so agents were moved away from their marks and contacts"
            )
    if not other_logs and (missing := {one[:2] for one in kept} - audits.keys()):
        raise BrokenChain(
            *min(missing), 0, "the whole chain is missing, though this home has a checkpoint of it"
        )
    if not other_logs and (foreign := [end for end in ends if end[:2] not in {*anchors, *migrated}]):
        raise Unaccounted(
            f"chain {foreign[0].chain} of log {foreign[0].log_id} is not in this deployment's decision log, so it "
            "may be made up; if it is an earlier or another deployment's, pass --other-logs"
        )
    _check_views(archive)
    yield {"verified": _findings(list(audits.values()), replaced, migrated, len(fresh_starts))}


def own_logs(archive: Archive, log_id: str) -> set[str]:
    """It, and those that it was migrated from or has replaced. A database may hold other deployments' too."""
    lineage = Lineage(archive)
    logs = {log_id, *(head.log_id for heads in _fresh_starts(archive, [log_id], lineage) for head in heads)}
    return logs | {earlier for one in logs for earlier, _ in lineage.earlier(one, 0)}


def _fresh_starts(archive: Archive, log_ids: Collection[str], lineage: Lineage) -> list[list[Head]]:
    """For each, the archived ends of the logs that it replaced. The rows are verified with all the others."""
    rows = archive.query(
        f"SELECT log_id, header FROM {archive.table} FINAL WHERE kind = '{FRESH_START}' ORDER BY time DESC"
    )
    found, ours = [], set(log_ids)
    for row in rows:
        with suppress(ValueError, KeyError, TypeError):
            ours.update([earlier for log_id in ours for earlier, _ in lineage.earlier(log_id, 0)])
            if row["log_id"] in ours:
                found.append([Head(**end) for end in json.loads(row["header"]).get("archived", ())])
                ours.update(head.log_id for head in found[-1])
    return found


def _findings(
    audits: Sequence[ChainAudit],
    replaced: Collection[ChainId],
    migrated: Collection[ChainId],
    fresh_starts: int,
) -> Json:
    still_open = [audit for audit in audits if (audit.log_id, audit.chain) not in migrated]
    return {
        "fresh_starts": fresh_starts,
        "records": sum(audit.tree.size for audit in audits),
        "chains": len(audits),
        "erased": sum(audit.erased for audit in audits),
        "checkpoints": sum(audit.checkpoints for audit in audits),
        "unsigned": sum(audit.unsigned for audit in still_open),
        "unvouched_keys": sorted({key for audit in audits for key in audit.unvouched_keys}),
        "signed": [
            {
                "chain": audit.chain,
                "checkpoint": audit.newest_checkpoint,
                "successions": audit.successions,
                "revoked": [*map(str, audit.revoked)],
            }
            for audit in still_open
            if (audit.log_id, audit.chain) not in replaced
        ],
    }


def _check_views(archive: Archive) -> None:
    """Dashboards read the views, so a doctored one shows what no hash covers."""
    for name, select in VIEWS.items():
        same = archive.query(
            "SELECT 1 FROM system.tables WHERE database = {db:String} AND name = {name:String} AND engine = 'View' "
            "AND formatQueryOrNull(as_select) = formatQuery({select:String})",
            {"db": archive.database, "name": name, "select": select.format(db=archive.database)},
        )
        if not same:
            raise Unaccounted(f"the view {archive.database}.{name} is missing or has been changed")
