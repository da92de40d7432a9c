"""Whether, when and with which key one partition's writer signs."""

import asyncio
import logging

from wardstream.errors import WardstreamError
from wardstream.ledger.checkpoints import Checkpoint
from wardstream.ledger.keys import Keyring
from wardstream.ledger.log import WAY_BACK, LostState
from wardstream.ledger.notes import SigningKey
from wardstream.streams.decide.kinds.checkpoint import NO_KEY, is_checkpoint_due
from wardstream.streams.decide.partition import ChainStatus, Partition
from wardstream.streams.signing.notary import Notary

logger = logging.getLogger(__name__)

LOOK_AT_KEY_EVERY_US = 1_000_000


def may_take_over(keyring: Keyring, status: ChainStatus) -> bool:
    """Only by a handover, and never a key that the chain has had before, which would undo a rotation."""
    if str(keyring.key.verifier) in status.keys:
        return False
    return not status.keys or any(
        str(key) in {*status.keys} - {*status.revoked} for key in keyring.verifiers()
    )


class Signer:
    """With no notary, or none of its keys, nothing is signed and verdicts go on."""

    def __init__(self, notary: Notary | None) -> None:
        self._notary = notary
        self._keyring: Keyring | None = None
        self._verifier = ""
        self._looked_us = 0
        self._signed_us = 0

    async def kept_checkpoints(self) -> list[Checkpoint]:
        """Read these before the log, since its rightful writer may be signing newer ones."""
        return await asyncio.to_thread(self._notary.all_kept) if self._notary else []

    def take_up(self, partition: Partition, kept: list[Checkpoint], now_us: int) -> None:
        """Refuses a log that has lost signed records: to go on would fork it, and forget the marks that they set."""
        head, status = partition.head, partition.status
        self._signed_us, self._looked_us = min(status.checkpoint_us, now_us), 0
        recorded = Checkpoint.in_note(status.checkpoint) if status.checkpoint else None
        for one in kept:
            is_ours = (one.log_id, one.chain) == (head.log_id, head.chain)
            if is_ours and one.size >= status.checkpoint_seq and one != recorded:
                raise LostState(
                    f"a checkpoint over {one.size:,} records of chain {head.chain} was signed, and the decision log "
                    f"no longer has it: {WAY_BACK}"
                )

    def key_of(self, partition: Partition) -> SigningKey | None:
        """Our key, if it is the one in force on the chain."""
        return self._keyring.key if self._keyring and partition.status.keys[-1:] == [self._verifier] else None

    def key_to_record(self, partition: Partition, now_us: int, *, is_wanted: bool) -> Keyring | None:
        if not (self._notary and (is_wanted or abs(now_us - self._looked_us) >= LOOK_AT_KEY_EVERY_US)):
            return None
        self._keyring, self._looked_us = self._notary.keyring(), now_us
        self._verifier = str(self._keyring.key.verifier) if self._keyring else ""
        return self._keyring if self._keyring and may_take_over(self._keyring, partition.status) else None

    def revocations_to_record(self, partition: Partition) -> list[str]:
        ours = self._keyring.revoked if self._keyring and self.key_of(partition) else ()
        return [key for key in ours if key not in partition.status.revoked]

    def key_if_due(self, partition: Partition, now_us: int, *, is_wanted: bool) -> SigningKey | None:
        if not is_checkpoint_due(partition, abs(now_us - self._signed_us), is_wanted=is_wanted):
            return None
        if (key := self.key_of(partition)) is None and self._notary:
            self._signed_us = now_us
            logger.error("chain %d gets no checkpoint: %s", partition.head.chain, NO_KEY.message)
        return key

    async def note_signed(self, partition: Partition, now_us: int) -> None:
        self._signed_us = now_us
        try:
            if self._notary and partition.status.checkpoint:
                await asyncio.to_thread(self._notary.keep, partition.status.checkpoint)
        except (OSError, WardstreamError) as error:
            logger.error(
                "the newest checkpoint of chain %d is only in the log: %s", partition.head.chain, error
            )
