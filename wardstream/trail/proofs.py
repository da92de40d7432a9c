"""Proofs out of the archive's hashes. Whoever gets one checks it against a signed checkpoint."""

from collections.abc import Collection, Iterator, Sequence

from wardstream.ledger.checkpoints import Checkpoint
from wardstream.ledger.exports import Consistency
from wardstream.ledger.merkle import consistency_spans, inclusion_spans, span_roots
from wardstream.sinks.clickhouse.archive import Archive, ArchiveError, ChainEnd
from wardstream.sinks.clickhouse.pages import chain_rows
from wardstream.topics.encoding import Json

PAGE_HASHES = 1 << 16
RAW = ("chain", "seq", "hash", "header", "salt", "content")

Places = Sequence[tuple[str | None, int, int]]
"""Each a log (None for the current one), a chain, and a record's number or a tree's size."""


def on_chain(places: Places, checkpoint: Checkpoint, current_log: str) -> set[int]:
    return {
        number for log_id, chain, number in places if (log_id or current_log, chain) == checkpoint.chain_id
    }


def leaves(archive: Archive, checkpoint: Checkpoint) -> Iterator[bytes]:
    for first in range(0, checkpoint.size, PAGE_HASHES):
        stop = min(first + PAGE_HASHES, checkpoint.size)
        rows = archive.query(
            f"SELECT DISTINCT seq, hash FROM {archive.table} WHERE log_id = {{log_id:String}} "
            "AND chain = {chain:UInt32} AND seq >= {first:UInt64} AND seq < {stop:UInt64} "
            "AND match(hash, '^[0-9a-f]{64}$') ORDER BY seq",
            {"log_id": checkpoint.log_id, "chain": checkpoint.chain, "first": first, "stop": stop},
        )
        if len(rows) != stop - first:
            raise ArchiveError(f"chain {checkpoint.chain} is damaged: `wardstream verify` names the record")
        yield from (bytes.fromhex(row["hash"]) for row in rows)


def consistency_proofs(
    archive: Archive, checkpoint: Checkpoint, old_sizes: Collection[int], log_id: str | None
) -> list[Consistency]:
    """A size that the chain has not reached gets none, which its holder will notice."""
    spans = {size: consistency_spans(size, checkpoint.size) for size in old_sizes if size < checkpoint.size}
    proofs = _proofs(archive, checkpoint, spans)
    return [Consistency(checkpoint.chain, size, proof, log_id) for size, proof in proofs.items()]


def inclusion_proofs(archive: Archive, checkpoint: Checkpoint, seqs: Collection[int]) -> Iterator[Json]:
    """Each with its record."""
    spans = {seq: inclusion_spans(seq, checkpoint.size) for seq in seqs if seq < checkpoint.size}
    for seq, proof in _proofs(archive, checkpoint, spans).items():
        for row in chain_rows(
            archive, ChainEnd(checkpoint.log_id, checkpoint.chain, seq, 0), RAW, after=seq - 1
        ):
            yield row | {"log_id": checkpoint.log_id, "proof": proof}


def _proofs(archive: Archive, checkpoint: Checkpoint, spans: dict[int, list[range]]) -> dict[int, list[str]]:
    if not spans:
        return {}
    roots = span_roots(
        leaves(archive, checkpoint), {span for of_proof in spans.values() for span in of_proof}
    )
    return {key: [roots[span].hex() for span in of_proof] for key, of_proof in spans.items()}
