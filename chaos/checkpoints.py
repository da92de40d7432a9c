"""Every checkpoint that was ever signed, in a void record too, must be true of the one chain. Then none conflict."""

from base64 import b64decode
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import reduce
from hashlib import sha256

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from chaos.history import History, Record
from chaos.model import Violation

PROMISE = "no two checkpoints conflict"


def signed_notes(history: History) -> set[str]:
    records = [*history.void, *(record for chain in history.chains.values() for record in chain)]
    recorded = (record.header["checkpoint"] for record in records if "checkpoint" in record.header)
    replied = (reply["checkpoint"]["note"] for reply in history.replies if reply.get("checkpoint"))
    return {*recorded, *replied, *history.kept_checkpoints}


def check_checkpoints(history: History) -> Iterator[Violation]:
    notes = [(note, *note.split("\n")[:3]) for note in signed_notes(history)]
    for number, chain in history.chains.items():
        ours = [
            (note, int(size), root) for note, origin, size, root in notes if origin.endswith(f"/{number}")
        ]
        roots = _roots(chain, {size for _, size, _ in ours})
        keys = [record.header["key"] for record in chain if record.header["kind"] == "key_change"]
        for note, size, root in ours:
            if roots.get(size) != b64decode(root):
                yield PROMISE, f"one over {size} records of chain {number} is of another history"
            if not any(_is_signed(note, key) for key in reversed(keys)):
                yield PROMISE, f"one over {size} records of chain {number} is signed by no key of the chain"


def _roots(chain: Sequence[Record], sizes: set[int]) -> dict[int, bytes]:
    """RFC 6962's, for each of these prefixes."""
    peaks: list[bytes] = []
    roots = {}
    for size, record in enumerate(chain, 1):
        peaks.append(bytes.fromhex(record.hash))
        while len(peaks) > size.bit_count():
            peaks[-2:] = [_parent(*peaks[-2:])]
        if size in sizes:
            roots[size] = reduce(lambda right, left: _parent(left, right), reversed(peaks))
    return roots


def _parent(left: bytes, right: bytes) -> bytes:
    return sha256(b"\x01" + left + right).digest()


def _is_signed(note: str, key: str) -> bool:
    text, _, signature = note.partition("\n\n")
    public = Ed25519PublicKey.from_public_bytes(b64decode(key.split("+", 2)[2])[1:])
    with suppress(InvalidSignature):
        public.verify(b64decode(signature.split()[2])[4:], f"{text}\n".encode())
        return True
    return False
