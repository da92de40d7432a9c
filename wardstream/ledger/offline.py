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
    audits: list[ChainAudit] = field(default_factory=list)
    receipted: dict[tuple[int, int], Record | None] = field(default_factory=dict)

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
        check = cls._opened(folder, keys, revoked)
        check.receipted = {(one.place.chain, one.place.seq): None for one in receipts}
        check._check_records(check._chain_audits(kept), on_progress)
        check._check_digest(
            exports.RECORDS, "each record in it is as signed, but its spacing or line endings are not"
        )
        for receipt in receipts:
            check.trail.checkpoint_over(receipt)
            if (record := check.receipted[receipt.place.chain, receipt.place.seq]) is None:
                raise BadReceipt(f"{receipt} is not among the records that this export's filter picked")
            check_receipt(receipt, record)
        return check

    @classmethod
    def _opened(
        cls, folder: Path, keys: Sequence[VerifierKey], revoked: Sequence[VerifierKey]
    ) -> "ExportCheck":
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
            if signature.text != exports.manifest_statement(_digest(folder / exports.MANIFEST)):
                raise BadExport(f"{exports.MANIFEST} was changed after it was signed")
            name = exports.MANIFEST
            manifest = msgspec.json.decode((folder / name).read_bytes(), type=Manifest)
            if manifest.v > exports.EXPORT_VERSION:
                raise BadExport(f"it has version {manifest.v}, which needs a newer wardstream")
            revoked = [*revoked, *map(VerifierKey.parse, manifest.revoked)]
            check = cls(folder, manifest, signer, SignedTrail({}, []))
            for name in exports.IN_MANIFEST[1:]:
                check._check_digest(name, "it was changed after it was signed")
            name = exports.CHECKPOINTS
            check.trail = SignedTrail.verified(parse_notes(_text(folder / name)), successions, keys, revoked)
        except (BadNote, ValueError, RecursionError) as error:
            has_crlf = b"\r\n" in (folder / name).read_bytes()
            raise BadExport(f"{name}: {'its line endings were changed' if has_crlf else error}") from None
        return check

    def _chain_audits(self, kept: Sequence[Note]) -> dict[int, ChainAudit]:
        """A kept checkpoint is checked here by its proof, or else by an audit that passes every record."""
        try:
            lines = msgspec.json.Decoder(Consistency).decode_lines(
                (self.folder / exports.CONSISTENCY).read_bytes()
            )
        except (ValueError, RecursionError) as error:
            raise BadExport(f"{exports.CONSISTENCY}: {error}") from None
        proofs = {(line.chain, line.size): line.proof for line in lines}
        unproved = []
        for old in self.trail.earlier(kept):
            if (old.chain, old.size) in proofs or old.size == self.trail.checkpoints[old.chain].size:
                self.trail.check_extends(old, proofs.get((old.chain, old.size), []))
            elif self.manifest.filter:
                raise BadExport(
                    "it is filtered, and has no proof for that checkpoint: ask for one made with --since-checkpoint"
                )
            else:
                unproved.append(old)
        return {
            chain: ChainAudit(one.log_id, chain, unproved) for chain, one in self.trail.checkpoints.items()
        }

    def _check_records(
        self, open_chains: dict[int, ChainAudit], on_progress: Callable[[int, int], None]
    ) -> None:
        receipted, number = self.receipted, 0
        with (self.folder / exports.RECORDS).open("rb", _BUFFER) as records:
            try:
                for place, audit in self._places(open_chains):
                    number += 1
                    row = _next_row(records, place, number)
                    parts = row.header.encode(), bytes.fromhex(row.salt), row.content.encode()
                    audit.add(*parts, row.hash)
                    if receipted and (row.chain, row.seq) in receipted:
                        receipted[row.chain, row.seq] = Record.from_parts(*parts)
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
        listed = {chain for audit in self.audits for chain in audit.listed_chains}
        if lacking := open_chains.keys() | (listed - self.trail.checkpoints.keys()):
            raise BadExport(f"chain {min(lacking)} is missing")

    def _places(self, open_chains: dict[int, ChainAudit]) -> Iterator[tuple[Place, ChainAudit]]:
        """The signed list of rows, which is what lets a changed one be named."""
        with (self.folder / exports.PROOFS).open("rb", _BUFFER) as lines:
            for number, line in enumerate(lines, start=1):
                try:
                    place = _decode_place(line)
                    audit = open_chains[place.chain]
                    if place.seq != audit.tree.size:
                        self._bridge(place, audit)
                except (KeyError, ValueError, RecursionError):
                    raise BadExport(
                        f"{exports.PROOFS}, line {number}: it is no valid place in a chain"
                    ) from None
                if place.hash is None:
                    self._close(open_chains.pop(place.chain))
                else:
                    yield place, audit

    def _bridge(self, place: Place, audit: ChainAudit) -> None:
        if not self.manifest.filter:
            raise BadExport(
                f"it claims to be whole, but lacks record {audit.tree.size} of chain {audit.chain}"
            )
        for span, root in zip(whole_subtrees(range(audit.tree.size, place.seq)), place.before, strict=True):
            if len(root) != 2 * HASH_SIZE:
                raise ValueError(root)
            audit.tree.add(bytes.fromhex(root), span.stop - span.start)
        if audit.tree.size != place.seq:
            raise ValueError(place.seq)
        audit.skipped()

    def _close(self, audit: ChainAudit) -> None:
        if self.trail.checkpoints[audit.chain][2:] != (audit.tree.size, audit.tree.root()):
            raise BadExport(f"the records of chain {audit.chain} do not lead to the root of its checkpoint")
        try:
            audit.finish()
        except BrokenChain as error:
            raise BadExport(str(error)) from None
        self.audits.append(audit)

    def _check_digest(self, name: str, cause: str) -> None:
        if _digest(self.folder / name) != self.manifest.sha256.get(name):
            raise BadExport(f"{name}: {cause}")


def _next_row(records: IO[bytes], place: Place, number: int) -> Row:
    line = records.readline()
    row = _decode_row(line) if line else None
    if row is not None and row.hash == place.hash and row.seq == place.seq and row.chain == place.chain:
        return row
    if row is None:
        found = "the file ends"
    elif (row.chain, row.seq) != (place.chain, place.seq):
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
