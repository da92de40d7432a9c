"""A log as its newest checkpoints state it, and what they prove about things that were kept earlier."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple, Self

from wardstream.ledger.checkpoints import ChainId, Checkpoint
from wardstream.ledger.keys import predecessors, trusted_signer, with_successors
from wardstream.ledger.merkle import BadProof, check_consistency, check_inclusion
from wardstream.ledger.notes import BadNote, Note, VerifierKey
from wardstream.ledger.receipts import BadReceipt, KeptVerdict


class SignedTrail(NamedTuple):
    checkpoints: Mapping[ChainId, Checkpoint]
    """With those of the logs that it was migrated from."""
    keys_ever: Sequence[VerifierKey]

    @classmethod
    def verified(
        cls,
        notes: Sequence[Note],
        successions: Sequence[Note],
        keys: Sequence[VerifierKey],
        revoked: Collection[VerifierKey] = (),
    ) -> Self:
        trusted = with_successors(keys, successions)
        for note in notes:
            trusted_signer(note, keys, successions, revoked)
        checkpoints = {one.chain_id: one for one in map(Checkpoint.in_note, notes)}
        if len(checkpoints) != len(notes) or not notes:
            raise BadNote("expected one checkpoint for each chain")
        # A retired key is good enough for a checkpoint that the auditor has held since.
        return cls(checkpoints, [*trusted, *predecessors(successions)])

    def earlier(self, kept: Iterable[Note]) -> list[Checkpoint]:
        """The kept checkpoints, once each is shown to be signed, of this log, and no longer than it."""
        checkpoints = []
        for note in kept:
            old = Checkpoint.in_note(note)
            now = self.checkpoints.get(old.chain_id)
            if now is None:
                raise BadProof(
                    f"the kept checkpoint is of chain {old.chain} in log {old.log_id}, which is not here"
                )
            try:
                note.signer(self.keys_ever)
            except BadNote as error:
                raise BadNote(f"the kept checkpoint of chain {old.chain}: {error}") from None
            if old.size > now.size:
                raise BadProof(
                    f"chain {old.chain} has {now.size:,} records here, but {old.size:,} in the kept checkpoint"
                )
            checkpoints.append(old)
        return checkpoints

    def check_extends(self, old: Checkpoint, proof: Sequence[str]) -> None:
        now = self.checkpoints[old.chain_id]
        try:
            check_consistency(old.size, old.root, now.size, now.root, _from_hex(proof))
        except BadProof:
            raise BadProof(
                f"chain {old.chain} does not extend the kept checkpoint: one of its first {old.size:,} records differs"
            ) from None

    def checkpoint_over(self, receipt: KeptVerdict) -> Checkpoint:
        place = receipt.place
        now = self.checkpoints.get((place.log_id, place.chain))
        if now is None:
            raise BadReceipt(f"{receipt} is of log {place.log_id!a}, which is not here")
        if not 0 <= place.seq < now.size:
            raise BadReceipt(f"{receipt} is not here: that chain has only {now.size:,} records")
        return now

    def check_includes(self, receipt: KeptVerdict, proof: Sequence[str]) -> None:
        now = self.checkpoint_over(receipt)
        try:
            (leaf,) = _from_hex([receipt.place.hash])
            check_inclusion(leaf, receipt.place.seq, now.size, _from_hex(proof), now.root)
        except BadProof as error:
            raise BadReceipt(f"{receipt} is not under the signed checkpoint: {error}") from None


def _from_hex(hashes: Sequence[str]) -> list[bytes]:
    try:
        return [bytes.fromhex(one) for one in hashes]
    except ValueError:
        raise BadProof("a hash is not in hex") from None
