"""C2SP checkpoints (c2sp.org/tlog-checkpoint): how many records a chain has, and the root over them."""

import re
from base64 import b64decode
from collections.abc import Sequence
from typing import NamedTuple, Self

from wardstream.ledger.notes import BadNote, Note, SigningKey, base64_text, parse_note
from wardstream.topics.encoding import Json

ChainId = tuple[str, int]
"""A log's id, and the number of one of its chains."""

_TEXT = re.compile(r"wardstream/([^/\s]+)/(0|[1-9][0-9]{0,8})\n([1-9][0-9]{0,18})\n([A-Za-z0-9+/]{43}=)\n")


class Checkpoint(NamedTuple):
    log_id: str
    chain: int
    size: int
    root: bytes

    @classmethod
    def in_note(cls, note: Note | str) -> Self:
        """The signature is not looked at."""
        if not (parts := _TEXT.fullmatch((parse_note(note) if isinstance(note, str) else note).text)):
            raise BadNote("it is not a wardstream checkpoint: an origin, a size and a root, on a line each")
        return cls(parts[1], int(parts[2]), int(parts[3]), b64decode(parts[4]))

    @classmethod
    def in_link(cls, link: Json) -> Self:
        """One of a genesis's `continues`."""
        return cls(str(link["log_id"]), int(link["chain"]), int(link["size"]), bytes.fromhex(link["root"]))

    @property
    def link(self) -> Json:
        return self._asdict() | {"root": self.root.hex()}

    @property
    def chain_id(self) -> ChainId:
        return self.log_id, self.chain

    @property
    def origin(self) -> str:
        return f"wardstream/{self.log_id}/{self.chain}"

    @property
    def text(self) -> str:
        return f"{self.origin}\n{self.size}\n{base64_text(self.root)}\n"

    def signed_by(self, key: SigningKey) -> str:
        """C2SP has a log's key named after its origin, and its tools look for that. One key signs all our chains."""
        return key.sign(self.text, self.origin)


def sizes_of(kept: Sequence[Note]) -> list[Json]:
    """As a request for consistency proofs lists them."""
    checkpoints = map(Checkpoint.in_note, kept)
    return [{"log_id": one.log_id, "chain": one.chain, "size": one.size} for one in checkpoints]


def tlog_proof(index: int, proof: Sequence[bytes], checkpoint_note: str) -> str:
    """An inclusion proof that other tools can read (c2sp.org/tlog-proof)."""
    return "\n".join(
        ["c2sp.org/tlog-proof@v1", f"index {index}", *map(base64_text, proof), "", checkpoint_note]
    )
