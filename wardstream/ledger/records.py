"""A record: a permanent header, and content that can be erased without changing the header's hash."""

import hashlib
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from wardstream.errors import WardstreamError
from wardstream.topics.body import Body
from wardstream.topics.encoding import Json, parse_json_unchecked, to_json_unchecked

FORMAT_VERSION = 1
SALT_SIZE = 32
NO_HASH = "0" * 64

_LEAF_PREFIX = b"\x00"  # RFC 6962, so that a record's hash is also its Merkle leaf.
_LINK_FIELDS = {"v": int, "log_id": str, "chain": int, "seq": int, "at": int, "prev": str, "time_us": int}


class MalformedRecord(WardstreamError):
    """The bytes are not a record."""


class Head(NamedTuple):
    """The last valid record of a chain."""

    log_id: str
    chain: int
    seq: int = -1
    hash: str = NO_HASH
    at: int = -1
    time_us: int = 0


def shown_time(header: Json) -> int:
    """`time_us` never runs backwards, so after a clock that ran ahead was set right it is not when this happened."""
    return int(header.get("corrected_us") or header["time_us"])


def record_hash(header: bytes) -> str:
    return hashlib.sha256(_LEAF_PREFIX + header).hexdigest()


def content_hash(salt: bytes, content: bytes) -> str:
    return hashlib.sha256(salt + content).hexdigest()


@dataclass(frozen=True, slots=True)
class Record:
    """The exact bytes that are hashed, beside the header as read from them."""

    header_bytes: bytes
    salt: bytes
    content_bytes: bytes
    header: Json
    hash: str

    @classmethod
    def from_parts(cls, header_bytes: bytes, salt: bytes, content_bytes: bytes) -> Self:
        header = _json_object(header_bytes, "header")
        for name, expected in _LINK_FIELDS.items():
            if type(header.get(name)) is not expected:
                raise MalformedRecord(f"its header has no valid `{name}`")
        return cls(header_bytes, salt, content_bytes, header, record_hash(header_bytes))

    @classmethod
    def decode(cls, stored: bytes) -> Self:
        """Read the log's form: header, salt in hex and content, on a line each."""
        try:
            header_bytes, salt, content_bytes = stored.split(b"\n")
            return cls.from_parts(header_bytes, bytes.fromhex(salt.decode()), content_bytes)
        except ValueError:
            raise MalformedRecord("it is not a header, a salt and content") from None

    @classmethod
    def from_row(cls, row: Json) -> Self:
        return cls.decode(f"{row['header']}\n{row['salt']}\n{row['content']}".encode())

    def encode(self) -> bytes:
        return b"\n".join((self.header_bytes, self.salt.hex().encode(), self.content_bytes))

    @property
    def head(self) -> Head:
        header = self.header
        return Head(
            header["log_id"], header["chain"], header["seq"], self.hash, header["at"], header["time_us"]
        )

    @property
    def is_erased(self) -> bool:
        return not self.salt and not self.content_bytes

    def erased(self) -> Self:
        return replace(self, salt=b"", content_bytes=b"")

    def content(self) -> Json:
        """The content, once it is shown to be what the header commits to. Empty if it was erased."""
        if self.is_erased:
            return {}
        # With a salt of any length, bytes could be moved between salt and content unnoticed.
        if len(self.salt) != SALT_SIZE:
            raise MalformedRecord(f"its salt is not {SALT_SIZE} bytes")
        if content_hash(self.salt, self.content_bytes) != self.header.get("content_hash"):
            raise MalformedRecord("its content does not match the hash in its header")
        return _json_object(self.content_bytes, "content")

    def body(self) -> Body:
        return Body.of(self.header, self.content())


def seal(head: Head, *, at: int, time_us: int, fields: Json, content: Json, salt: bytes) -> Record:
    """The record that follows `head`, to be written at offset `at`."""
    content_bytes = to_json_unchecked(content)
    header = {
        "v": FORMAT_VERSION,
        "log_id": head.log_id,
        "chain": head.chain,
        "seq": head.seq + 1,
        "at": at,
        "prev": head.hash,
        "time_us": time_us,
        **fields,
        "content_hash": content_hash(salt, content_bytes),
    }
    header_bytes = to_json_unchecked(header)
    return Record(header_bytes, salt, content_bytes, header, record_hash(header_bytes))


def _json_object(data: bytes, part: str) -> Json:
    try:
        value = parse_json_unchecked(data)
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict):
        raise MalformedRecord(f"its {part} is not a JSON object")
    return value
