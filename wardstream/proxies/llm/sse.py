"""Server-sent events. Each is written anew, so that a client cannot divide the stream in another way."""

import re
from collections.abc import AsyncIterable, AsyncIterator
from typing import NamedTuple

from wardstream.errors import Refusal
from wardstream.topics import limits
from wardstream.topics.encoding import Json, to_json

STREAM_SIZE = 256 * limits.MIB

_LINE_END = re.compile(rb"\r\n?|\n")
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"


class Event(NamedTuple):
    data: bytes | None
    other_lines: tuple[bytes, ...] = ()
    """Its name, its id and comments."""

    @classmethod
    def named(cls, value: Json) -> "Event":
        return cls(to_json(value), (f"event: {value['type']}".encode(),))

    def carrying(self, value: Json) -> "Event":
        return Event(to_json(value), self.other_lines)

    def encoded(self) -> bytes:
        data = () if self.data is None else (b"data: " + line for line in self.data.split(b"\n"))
        return b"\n".join([*self.other_lines, *data]) + b"\n\n"


COMMENT = Event(None, (b": waiting",))


async def events_in(chunks: AsyncIterable[bytes]) -> AsyncIterator[Event]:
    data: list[bytes] = []
    others: list[bytes] = []
    is_empty = True
    async for line in _lines_in(chunks):
        name, _, value = line.partition(b":")
        if name == b"data":
            data.append(value.removeprefix(b" "))
        elif name in (b"event", b"id", b"retry") or line.startswith(b":"):
            others.append(line)
        elif not line and (data or others):
            yield Event(b"\n".join(data) if any(data) else None, tuple(others))
            data, others, is_empty = [], [], False
    if is_empty:
        raise Refusal("invalid_request", "it has no events")


async def _lines_in(chunks: AsyncIterable[bytes]) -> AsyncIterator[bytes]:
    """With an empty one at the end, since some servers leave out the last."""
    unfinished = bytearray()
    size, is_after_return = 0, False
    async for chunk in chunks:
        if (size := size + len(chunk)) > STREAM_SIZE:
            raise Refusal("too_large", f"the stream is over the limit of {STREAM_SIZE // limits.MIB} MiB")
        *ends, rest = _LINE_END.split(chunk.removeprefix(b"\n") if is_after_return else chunk)
        is_after_return = chunk.endswith(b"\r") if chunk else is_after_return
        for end in ends:
            yield bytes(unfinished + end).removeprefix(_BYTE_ORDER_MARK)
            unfinished.clear()
        unfinished += rest
    yield bytes(unfinished)
    yield b""
