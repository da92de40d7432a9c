"""An export's files, made in pieces of bounded size from the archive."""

import hashlib
import heapq
import json
from collections.abc import Iterator, Sequence
from itertools import groupby, islice

import msgspec

from wardstream.ledger import exports
from wardstream.ledger.checkpoints import ChainId, Checkpoint
from wardstream.ledger.erasures import Erasure, Unexplained
from wardstream.ledger.exports import After, Manifest, Place, Row
from wardstream.ledger.merkle import root_of, whole_subtrees
from wardstream.sinks.clickhouse.archive import Archive, ArchiveError, ChainEnd
from wardstream.sinks.clickhouse.filters import RecordFilter
from wardstream.sinks.clickhouse.lineage import Lineage
from wardstream.sinks.clickhouse.pages import chain_rows
from wardstream.topics.encoding import Json
from wardstream.topics.kinds import ERASURE
from wardstream.trail.export.summary import Summary
from wardstream.trail.proofs import RAW, Places, consistency_proofs, leaves, on_chain

PIECE_SIZE = 256 << 10
_COLUMNS = (*RAW, "time", "kind", "decision", "subject", "erased")
_encode = msgspec.json.encode


class Bundle:
    def __init__(
        self,
        archive: Archive,
        wanted: RecordFilter,
        notes: Sequence[str],
        created: str,
        after: After | None,
        *,
        no_content: bool = False,
    ) -> None:
        """`notes` are the checkpoints, with those of the logs that were migrated from first."""
        self._archive = archive
        self._after = after
        self._blanked: Json = dict.fromkeys(("salt", "content") if no_content else (), "")
        self._wanted = wanted
        self._notes = notes
        self._checkpoints = [Checkpoint.in_note(note) for note in notes]
        self._log_id = self._checkpoints[-1].log_id
        self._unexplained = {one.chain_id: Unexplained() for one in self._checkpoints}
        self._summary = Summary(
            self._checkpoints,
            wanted.model_dump(mode="json", exclude_none=True),
            created,
            after,
            no_content=no_content,
        )
        self._digests = {name: hashlib.sha256() for name in exports.IN_MANIFEST}

    def pieces(self, key: str, successions: Sequence[str], old_sizes: Places) -> Iterator[Json]:
        """Lines of `{"file": …, "text": …}`, each to be appended to its file, and of `progress`."""
        done, total = 0, sum(one.size for one in self._checkpoints)
        lineage = Lineage(self._archive)
        for checkpoint in self._checkpoints:
            earlier = lineage.earlier(*checkpoint.chain_id)
            for records, places, seq in self._chain_pieces(checkpoint, earlier):
                yield self._piece(exports.RECORDS, records)
                yield self._piece(exports.PROOFS, places)
                yield {"progress": {"records": done + seq, "total": total}}
            done += checkpoint.size
            sizes = on_chain(old_sizes, checkpoint, self._log_id)
            proofs = consistency_proofs(self._archive, checkpoint, sizes, self._other_log(checkpoint))
            yield self._piece(exports.CONSISTENCY, b"".join(_encode(proof) + b"\n" for proof in proofs))
        if any(one.first_seq() is not None for one in self._unexplained.values()):
            raise ArchiveError(
                "content is gone that no erasure so far covers: export again if one has just run, "
                "or else `wardstream verify` names the record"
            )
        yield self._piece(exports.CHECKPOINTS, "\n".join(self._notes).encode())
        yield self._piece(exports.SUCCESSIONS, "\n".join(successions).encode())
        yield self._piece(exports.SUMMARY, self._summary.text(key).encode())

    def manifest(self, revoked: Sequence[str]) -> str:
        """Once every piece is out."""
        summary = self._summary
        digests = {name: digest.hexdigest() for name, digest in self._digests.items()}
        is_plain = self._after is None and not self._blanked and self._checkpoints[0].log_id == self._log_id
        manifest = Manifest(
            1 if is_plain else exports.EXPORT_VERSION,
            self._log_id,
            summary.created,
            summary.filter,
            summary.records,
            digests,
            tuple(revoked),
            self._after,
            bool(self._blanked),
        )
        return json.dumps(msgspec.to_builtins(manifest), indent=2) + "\n"

    def _piece(self, name: str, data: bytes | bytearray) -> Json:
        self._digests[name].update(data)
        return {"file": name, "text": data.decode()}

    def _other_log(self, checkpoint: Checkpoint) -> str | None:
        return None if checkpoint.log_id == self._log_id else checkpoint.log_id

    def _chain_pieces(
        self, checkpoint: Checkpoint, earlier: Sequence[ChainId]
    ) -> Iterator[tuple[bytearray, bytearray, int]]:
        gaps, log_id = _Gaps(self._archive, checkpoint), self._other_log(checkpoint)
        records, places = bytearray(), bytearray()
        for row in self._rows(checkpoint, earlier):
            self._summary.count(row)
            records += (
                _encode(Row(**{name: row[name] for name in RAW} | self._blanked, log_id=log_id)) + b"\n"
            )
            places += (
                _encode(Place(checkpoint.chain, row["seq"], row["hash"], gaps.before(row["seq"]), log_id))
                + b"\n"
            )
            if len(records) >= PIECE_SIZE:
                yield records, places, row["seq"]
                records, places = bytearray(), bytearray()
        places += (
            _encode(Place(checkpoint.chain, checkpoint.size, None, gaps.before(checkpoint.size), log_id))
            + b"\n"
        )
        yield records, places, checkpoint.size

    def _rows(self, checkpoint: Checkpoint, earlier: Sequence[ChainId]) -> Iterator[Json]:
        """Those that match, the erasures that account for the blank ones, and a genesis that links two logs."""
        end = ChainEnd(checkpoint.log_id, checkpoint.chain, checkpoint.size - 1, 0)
        after = (self._after.size_of(*checkpoint.chain_id) if self._after else 0) - 1
        matching = chain_rows(self._archive, end, _COLUMNS, self._wanted, after=after)
        erasures = chain_rows(self._archive, end, _COLUMNS, RecordFilter(event_type="erasure"), after=after)
        link = chain_rows(self._archive, end._replace(seq=0), _COLUMNS, after=after) if earlier else ()
        tagged = heapq.merge(
            ((row["seq"], False, row) for row in link),
            ((row["seq"], False, row) for row in matching),
            ((row["seq"], True, row) for row in erasures),
            key=lambda item: item[:2],
        )
        unexplained = self._unexplained[checkpoint.chain_id]
        unexplained.earlier = [self._unexplained[one] for one in earlier if one in self._unexplained]
        for _, copies in groupby(tagged, key=lambda item: item[0]):
            _, is_extra, row = next(copies)
            is_needed = row["kind"] == ERASURE and unexplained.explain(
                Erasure.in_header(json.loads(row["header"]))
            )
            if is_needed or not is_extra:
                if row["erased"]:
                    unexplained.add(json.loads(row["header"]))
                yield row


class _Gaps:
    """The subtree roots that stand in for the records left out. A whole export never reads a hash for them."""

    def __init__(self, archive: Archive, checkpoint: Checkpoint) -> None:
        self._leaves = leaves(archive, checkpoint)
        self._read = 0
        self._next_seq = 0

    def before(self, seq: int) -> tuple[str, ...]:
        gap, self._next_seq = range(self._next_seq, seq), seq + 1
        return tuple(self._root(span).hex() for span in whole_subtrees(gap)) if gap else ()

    def _root(self, span: range) -> bytes:
        skipped, self._read = span.start - self._read, span.stop
        return root_of(islice(self._leaves, skipped, skipped + len(span)))
