"""C2SP signed notes (c2sp.org/signed-note), with Ed25519."""

import re
from base64 import b64decode, b64encode
from collections.abc import Iterable
from hashlib import sha256
from typing import NamedTuple, Self

from nacl import signing
from nacl.exceptions import CryptoError

from wardstream.errors import WardstreamError

KEY_NAME = "wardstream"
_ED25519 = b"\x01"
_BASE64 = r"(?:[A-Za-z0-9+/]{4})*+(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?"
# A note is UTF-8 with no control character but the newline. A key's name has no space or plus either.
_NEVER = r"\x00-\x1f\ud800-\udfff"
_NAME = rf"[^\s+{_NEVER}]+"
_VERIFIER_KEY = re.compile(rf"({_NAME})\+[0-9a-f]{{8}}\+([A-Za-z0-9+/]{{44}})")
_SIGNATURE = re.compile(rf"\u2014 ({_NAME}) ({_BASE64})\n")
_TEXT = re.compile(rf"\n*+((?:[^{_NEVER}]++\n)++)\n")


class BadNote(WardstreamError):
    """A key or a signed text cannot be read, or is not signed by a key that is trusted."""


def base64_text(data: bytes) -> str:
    return b64encode(data).decode()


class VerifierKey(NamedTuple):
    name: str
    public: bytes

    @classmethod
    def parse(cls, text: str) -> Self:
        if not (parts := _VERIFIER_KEY.fullmatch(text)):
            raise BadNote("a verifier key looks like NAME+ID+BASE64, as `wardstream keys show` prints it")
        key = cls(parts[1], b64decode(parts[2])[1:])
        if str(key) != text:
            raise BadNote("the verifier key is mistyped, or is not an Ed25519 key")
        return key

    def named(self, name: str) -> Self:
        """The same public key under another name, and so with another id."""
        if not re.fullmatch(_NAME, name):
            raise BadNote("a key's name must not be empty, or hold a space, a plus or a control character")
        return self._replace(name=name)

    @property
    def id(self) -> bytes:
        return sha256(self.name.encode("utf-8", "replace") + b"\n" + _ED25519 + self.public).digest()[:4]

    def __str__(self) -> str:
        return f"{self.name}+{self.id.hex()}+{base64_text(_ED25519 + self.public)}"


class SigningKey:
    def __init__(self, seed: bytes) -> None:
        self.seed = seed
        self._private = signing.SigningKey(seed)
        self.verifier = VerifierKey(KEY_NAME, bytes(self._private.verify_key))

    def sign(self, text: str, *other_names: str) -> str:
        """The whole note, for a text that ends in a newline, with a signature line for each of the key's names."""
        signature = self._private.sign(text.encode()).signature
        keys = [self.verifier, *map(self.verifier.named, other_names)]
        return f"{text}\n" + "".join(f"\u2014 {key.name} {base64_text(key.id + signature)}\n" for key in keys)


class Note(NamedTuple):
    """Nothing in it is to be believed before `signer` has returned."""

    text: str
    signatures: tuple[tuple[str, bytes], ...]

    def signer(self, keys: Iterable[VerifierKey]) -> VerifierKey:
        for key in keys:
            if any((name, signature[:4]) == (key.name, key.id) for name, signature in self.signatures):
                self._check_signatures_of(key)
                return key
        signers = ", ".join(f"{name}+{signature[:4].hex()}" for name, signature in self.signatures)
        raise BadNote(f"it is signed by {signers!a}, not by the key given or a successor of it")

    def _check_signatures_of(self, key: VerifierKey) -> None:
        """Under whichever name."""
        own = {signature[4:] for name, signature in self.signatures if signature[:4] == key.named(name).id}
        try:
            for signature in own:
                signing.VerifyKey(key.public).verify(self.text.encode(), signature)
        except CryptoError:
            raise BadNote("its signature does not match its text") from None


def parse_notes(text: str) -> list[Note]:
    """Notes that follow one another, with or without blank lines between them."""
    notes: list[Note] = []
    at, end = 0, len(text.rstrip("\n"))
    while at < end:
        body = _TEXT.match(text, at)
        signatures = []
        at = body.end() if body else at
        while body and (line := _SIGNATURE.match(text, at)):
            signatures.append((line[1], b64decode(line[2])))
            at = line.end()
        if not (body and signatures):
            line_number = text.count("\n", 0, at) + 1
            raise BadNote(
                f"line {line_number}: expected text, a blank line, then a signature after an em dash"
            )
        notes.append(Note(body[1], tuple(signatures)))
    return notes


def parse_note(text: str) -> Note:
    notes = parse_notes(text)
    if len(notes) != 1:
        raise BadNote(f"expected one signed note, not {len(notes)}")
    return notes[0]
