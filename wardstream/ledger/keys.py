"""Changing keys. A key names its successor in a signed note, so whoever trusts the first can trust the last."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple, Self

from wardstream.ledger.notes import BadNote, Note, SigningKey, VerifierKey, parse_note

_SUCCESSION = "wardstream key succession v1"


class Keyring(NamedTuple):
    """No earlier private key is kept, so none can be stolen later."""

    key: SigningKey
    successions: Sequence[str] = ()
    revoked: Sequence[str] = ()
    """Retired keys that someone else may hold."""

    def rotated(self, new: SigningKey) -> Self:
        handover = self.key.sign(f"{_SUCCESSION}\n{self.key.verifier}\n{new.verifier}\n")
        return self._replace(key=new, successions=[*self.successions, handover])

    def verifiers(self) -> list[VerifierKey]:
        """Oldest first."""
        return [*predecessors(map(parse_note, self.successions)), self.key.verifier]


class GivenKeys(NamedTuple):
    """The verifier keys that whoever checks a trail brings along."""

    trusted: list[VerifierKey]
    revoked: list[VerifierKey]


def with_successors(
    trusted: Iterable[VerifierKey], successions: Iterable[Note], revoked: Collection[VerifierKey] = ()
) -> list[VerifierKey]:
    """Never with predecessors, and never through a revoked key, whose thief can sign a handover too."""
    keys = [key for key in trusted if key not in revoked]
    for old, new in map(_handover, successions):
        if old in keys and new not in keys and new not in revoked:
            keys.append(new)
    return keys


def trusted_signer(
    note: Note, keys: Sequence[VerifierKey], successions: Sequence[Note], revoked: Collection[VerifierKey]
) -> VerifierKey:
    signer = note.signer(with_successors(keys, successions))
    if signer not in with_successors(keys, successions, revoked):
        raise BadNote(
            "it is signed by a revoked key, or by one that only a revoked key vouches for: "
            "ask the operator for the key that `wardstream keys show` prints"
        )
    return signer


def predecessors(successions: Iterable[Note]) -> list[VerifierKey]:
    return [old for old, _ in map(_handover, successions)]


def _handover(note: Note) -> tuple[VerifierKey, VerifierKey]:
    title, *keys = note.text.splitlines()
    if title != _SUCCESSION or len(keys) != 2:
        raise BadNote("it is not a key's succession")
    old, new = map(VerifierKey.parse, keys)
    note.signer([old])
    return old, new
