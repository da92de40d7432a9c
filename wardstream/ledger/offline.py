"""Verifying an export, with nothing but its files and a key."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

import msgspec

from wardstream.errors import WardstreamError
from wardstream.ledger import exports
from wardstream.ledger.audit import ChainAudit
from wardstream.ledger.chain import BrokenChain
from wardstream.ledger.checkpoints import ChainId
from wardstream.ledger.exports import Consistency, Manifest, Place, Row
from wardstream.ledger.keys import predecessors, trusted_signer
from wardstream.ledger.merkle import HASH_SIZE, whole_subtrees
from wardstream.ledger.notes import BadNote, Note, VerifierKey, parse_note, parse_notes
from wardstream.ledger.receipts import BadReceipt, KeptVerdict, check_receipt
from wardstream.ledger.records import Record
from wardstream.ledger.signed_trail import SignedTrail

PROGRESS_EVERY = 8192
_BUFFER = 1 << 20

_decode_row = msgspec.json.Decoder(Row).decode
_decode_place = msgspec.json.Decoder(Place).decode


class BadExport(WardstreamError):
    """Names the file, and the line where there is one."""


@dataclass
class ExportCheck:
    """Raises at the first fault. Otherwise its fields say what was shown."""

    folder: Path
    manifest: Manifest
    signer: VerifierKey
    trail: SignedTrail
    manifest_sha256: str
    notes: list[Note] = field(default_factory=list)
    audits: list[ChainAudit] = field(default_factory=list)
    receipted: dict[tuple[str, int, int], Record | None] = field(default_factory=dict)

    @classmethod
    def run(
        cls,
        folder: Path,
        keys: Sequence[VerifierKey],
        *,
        kept: Sequence[Note] = (),
        receipts: Sequence[KeptVerdict] = (),
        revoked: Sequence[VerifierKey] = (),
        on_progress: Callable[[int, int], None] = lambda done, total: None,
    ) -> "ExportCheck":
        check = cls.opened(folder, keys, revoked)
        check.read(kept, receipts, on_progress)
        return check

    def read(
        self, kept: Sequence[Note], receipts: Sequence[KeptVerdict], on_progress: Callable[[int, int], None]
    ) -> None:
        self.receipted = {one.record_id: None for one in receipts}
        self._check_records(self._chain_audits(kept), on_progress)
        self._check_digest(
            exports.RECORDS, "each record in it is as signed, but its spacing or line endings are not"
        )
        for receipt in receipts:
            self.trail.checkpoint_over(receipt)
            if receipt.place.seq < self.manifest.first_seq(receipt.place.log_id, receipt.place.chain):
                raise BadReceipt(f"{receipt} is in an earlier export of the series")
            if (record := self.receipted[receipt.record_id]) is None:
                raise BadReceipt(f"{receipt} is not among the records that this export's filter picked")
            check_receipt(receipt, record)

    @classmethod
    def opened(
        cls, folder: Path, keys: Sequence[VerifierKey], revoked: Sequence[VerifierKey]
    ) -> "ExportCheck":
        """Its signatures are checked, and its records are still to be `read`."""
        for name in reversed(exports.FILES):
            if not (folder / name).is_file():
                raise BadExport(f"{name} is missing")
        name = exports.SUCCESSIONS
        try:
            successions = parse_notes(_text(folder / name))
            predecessors(successions)  # So that a bad handover is blamed on its own file.
            name = exports.SIGNATURE
            signature = parse_note(_text(folder / name))
            signer = trusted_signer(signature, keys, successions, revoked)
            if signature.text != exports.manifest_statement(digest := _digest(folder / exports.MANIFEST)):
                raise BadExport(f"{exports.MANIFEST} was changed after it was signed")
            name = exports.MANIFEST
            manifest = msgspec.json.decode((folder / name).read_bytes(), type=Manifest)
            if manifest.v > exports.EXPORT_VERSION:
                raise BadExport(f"it has version {manifest.v}, which needs a newer wardstream")
            revoked = [*revoked, *map(VerifierKey.parse, manifest.revoked)]
            check = cls(folder, manifest, signer, SignedTrail({}, []), digest)
            for name in exports.IN_MANIFEST[1:]:
                check._check_digest(name, "it was changed after it was signed")
            name = exports.CHECKPOINTS
            check.notes = parse_notes(_text(folder / name))
            check.trail = SignedTrail.verified(check.notes, successions, keys, revoked)
        except (BadNote, ValueError, RecursionError) as error:
            has_crlf = b"\r\n" in (folder / name).read_bytes()
            raise BadExport(f"{name}: {'its line endings were changed' if has_crlf else error}") from None
        return check

    def _chain_audits(self, kept: Sequence[Note]) -> dict[ChainId, ChainAudit]:
        """A kept checkpoint is checked here by its proof, or else by an audit that passes every record."""
        try:
            lines = msgspec.json.Decoder(Consistency).decode_lines(
                (self.folder / exports.CONSISTENCY).read_bytes()
            )
        except (ValueError, RecursionError) as error:
            raise BadExport(f"{exports.CONSISTENCY}: {error}") from None
        proofs = {(*self._chain_of(line), line.size): line.proof for line in lines}
        unproved = []
        for old in self.trail.earlier(kept):
            if old[:3] in proofs or old.size == self.trail.checkpoints[old.chain_id].size:
                self.trail.check_extends(old, proofs.get(old[:3], []))
            elif self.manifest.filter or old.size < self.manifest.first_seq(*old.chain_id):
                why = "is filtered" if self.manifest.filter else "begins later"
                raise BadExport(
                    f"it {why}, and has no proof for that checkpoint: ask for one made with --since-checkpoint"
                )
            else:
                unproved.append(old)
        audits: dict[ChainId, ChainAudit] = {}
        audits |= {
            chain: ChainAudit(*chain, unproved, audits, expects_content=not self.manifest.no_content)
            for chain in self.trail.checkpoints
        }
        return dict(audits)

    def _chain_of(self, line: Place | Consistency) -> ChainId:
        return line.log_id or self.manifest.log_id, line.chain

    def _check_records(
        self, open_chains: dict[ChainId, ChainAudit], on_progress: Callable[[int, int], None]
    ) -> None:
        receipted, number = self.receipted, 0
        with (self.folder / exports.RECORDS).open("rb", _BUFFER) as records:
            try:
                for place, audit in self._places(open_chains):
                    number += 1
                    row = _next_row(records, place, number)
                    parts = row.header.encode(), bytes.fromhex(row.salt), row.content.encode()
                    audit.add(*parts, row.hash)
                    if receipted and (audit.log_id, row.chain, row.seq) in receipted:
                        receipted[audit.log_id, row.chain, row.seq] = Record.from_parts(*parts)
                    if number % PROGRESS_EVERY == 0:
                        on_progress(number, self.manifest.records)
            except BrokenChain as error:
                raise BadExport(f"{exports.RECORDS}, line {number}: {error}") from None
            except ValueError as error:
                raise BadExport(f"{exports.RECORDS}, line {number}: it is not a record: {error}") from None
            if any(line.strip() for line in records):
                raise BadExport(
                    f"{exports.RECORDS}, line {number + 1}: a row was added after the last signed one"
                )
        if number != self.manifest.records:
            raise BadExport(f"{exports.MANIFEST} counts {self.manifest.records:,} records, not {number:,}")
        listed = {(audit.log_id, chain) for audit in self.audits for chain in audit.listed_chains}
        if lacking := open_chains.keys() | (listed - self.trail.checkpoints.keys()):
            raise BadExport(f"chain {min(lacking)[1]} is missing")
        try:
            for audit in self.audits:
                audit.finish()
        except BrokenChain as error:
            raise BadExport(str(error)) from None

    def _places(self, open_chains: dict[ChainId, ChainAudit]) -> Iterator[tuple[Place, ChainAudit]]:
        """The signed list of rows, which is what lets a changed one be named."""
        with (self.folder / exports.PROOFS).open("rb", _BUFFER) as lines:
            for number, line in enumerate(lines, start=1):
                try:
                    place = _decode_place(line)
                    audit = open_chains[self._chain_of(place)]
                    if place.seq != audit.tree.size:
                        self._bridge(place, audit)
                except (KeyError, ValueError, RecursionError):
                    raise BadExport(
                        f"{exports.PROOFS}, line {number}: it is no valid place in a chain"
                    ) from None
                if place.hash is None:
                    self._close(open_chains.pop(self._chain_of(place)))
                else:
                    yield place, audit

    def _bridge(self, place: Place, audit: ChainAudit) -> None:
        first = self.manifest.first_seq(audit.log_id, audit.chain)
        if not self.manifest.filter and place.seq > first:
            lacking = max(audit.tree.size, first)
            raise BadExport(f"it claims to be whole, but lacks record {lacking} of chain {audit.chain}")
        for span, root in zip(whole_subtrees(range(audit.tree.size, place.seq)), place.before, strict=True):
            if len(root) != 2 * HASH_SIZE:
                raise ValueError(root)
            audit.tree.add(bytes.fromhex(root), span.stop - span.start)
        if audit.tree.size != place.seq:
            raise ValueError(place.seq)
        audit.skipped()

    def _close(self, audit: ChainAudit) -> None:
        if self.trail.checkpoints[audit.log_id, audit.chain][2:] != (audit.tree.size, audit.tree.root()):
            raise BadExport(f"the records of chain {audit.chain} do not lead to the root of its checkpoint")
        self.audits.append(audit)

    def _check_digest(self, name: str, cause: str) -> None:
        if _digest(self.folder / name) != self.manifest.sha256.get(name):
            raise BadExport(f"{name}: {cause}")


def _next_row(records: IO[bytes], place: Place, number: int) -> Row:
    line = records.readline()
    row = _decode_row(line) if line else None
    if row and (row.hash, row.seq, row.chain, row.log_id) == (
        place.hash,
        place.seq,
        place.chain,
        place.log_id,
    ):
        return row
    if row is None:
        found = "the file ends"
    elif (row.log_id, row.chain, row.seq) != (place.log_id, place.chain, place.seq):
        found = f"record {row.seq} of chain {row.chain} is there: a row was removed, inserted or moved"
    else:
        found = "its hash is not the signed one"
    expected = f"record {place.seq} of chain {place.chain} belongs here"
    raise BadExport(f"{exports.RECORDS}, line {number}: {expected}, but {found}")


def _text(path: Path) -> str:
    return path.read_bytes().decode(errors="replace")


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
