"""Exports that follow one another. Each names the one before it by its manifest's hash."""

import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple, Self

import msgspec

from wardstream.ledger import exports
from wardstream.ledger.checkpoints import Checkpoint
from wardstream.ledger.exports import After, ChainSize, Manifest
from wardstream.ledger.keys import GivenKeys
from wardstream.ledger.notes import BadNote, Note, parse_notes
from wardstream.ledger.offline import BadExport, ExportCheck
from wardstream.ledger.receipts import KeptVerdict

COVER_FILES = (exports.MANIFEST, exports.CHECKPOINTS)


class Cover(NamedTuple):
    """What an export says of itself, with no signature checked and no record read."""

    manifest: Manifest
    manifest_sha256: str
    notes: list[Note]

    @classmethod
    def of(cls, folder: Path) -> Self:
        try:
            stated, signed = ((folder / name).read_bytes() for name in COVER_FILES)
            manifest = msgspec.json.decode(stated, type=Manifest)
            if hashlib.sha256(signed).hexdigest() != manifest.sha256.get(exports.CHECKPOINTS):
                raise BadExport(f"{exports.CHECKPOINTS}: it was changed after it was signed")
            return cls(manifest, hashlib.sha256(stated).hexdigest(), parse_notes(signed.decode()))
        except FileNotFoundError as error:
            raise BadExport(f"{Path(error.filename).name} is missing") from None
        except (BadNote, ValueError, RecursionError) as error:
            raise BadExport(f"{exports.MANIFEST}: {error}") from None

    @property
    def as_earlier(self) -> After:
        """As the next export's manifest has it."""
        return After(self.manifest_sha256, [ChainSize(*Checkpoint.in_note(one)[:3]) for one in self.notes])

    @property
    def records_before(self) -> int:
        """It grows along a series whatever the clock did, since signing an export adds a record."""
        return sum(one.size for one in self.manifest.after.sizes) if self.manifest.after else 0


class SeriesCheck:
    """Give `add` the exports in order. A kept checkpoint or a receipt is checked in the first that reaches it."""

    def __init__(self, keys: GivenKeys, kept: Sequence[Note], receipts: Sequence[KeptVerdict]) -> None:
        self.checks: list[ExportCheck] = []
        self._keys, self._kept, self._receipts = keys, kept, receipts

    def add(self, folder: Path, on_progress: Callable[[int, int], None], *, is_last: bool) -> None:
        check = ExportCheck.opened(folder, self._keys.trusted, self._keys.revoked)
        before = self._notes_before(check)

        def reaches(log_id: str, chain: int, size: int) -> bool:
            end = check.trail.checkpoints.get((log_id, chain))
            return is_last or (end is not None and size <= end.size)

        kept = [note for note in self._kept if reaches(*Checkpoint.in_note(note)[:3])]
        receipts = [one for one in self._receipts if reaches(*one.record_id[:2], one.place.seq + 1)]
        check.read([*before, *kept], receipts, on_progress)
        self._kept = [note for note in self._kept if note not in kept]
        proved = {one.record_id for one in receipts}
        self._receipts = [one for one in self._receipts if one.record_id not in proved]
        self.checks.append(check)

    def _notes_before(self, check: ExportCheck) -> list[Note]:
        if not self.checks:
            return []
        last = self.checks[-1]
        made = f"the export made at {last.manifest.created}"
        if check.manifest_sha256 == last.manifest_sha256:
            raise BadExport("it is given twice")
        if check.manifest.after is None:
            raise BadExport(f"it was made with no --after, so it is not in a series with {made}")
        if check.manifest.after != Cover(last.manifest, last.manifest_sha256, last.notes).as_earlier:
            raise BadExport(
                f"the series has a gap: this does not follow {made}, but the one whose {exports.MANIFEST} has "
                f"the SHA-256 {check.manifest.after.manifest_sha256}"
            )
        if check.manifest.filter != last.manifest.filter:
            raise BadExport(f"it has another filter than {made}")
        return last.notes
