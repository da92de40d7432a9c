"""A server's answer as the texts that are scanned, and the answer with passages cut out of them."""

import base64
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from wardstream.client.guarding.call import Scanned
from wardstream.client.values.cutting import CannotCut, rebuilt
from wardstream.client.values.plain import text_of
from wardstream.topics.cuts import cuts_in_json, cuts_in_lines, gathered
from wardstream.topics.encoding import Json

# Nothing can be said in these words alone, and to cut one would break the message.
_PROTOCOL_WORDS = frozenset({
    *("", "_meta", "annotations", "assistant", "audience", "complete", "content", "data", "isError", "mimeType"),
    *("priority", "progress", "progressToken", "requestId", "resource", "result", "resultType", "role"),
    *("structuredContent", "text", "total", "type", "user"),
})  # fmt: skip
_BASE64 = re.compile(r"[A-Za-z0-9+/\r\n]*+={0,2}")


def has_words(value: object) -> bool:
    return any(string not in _PROTOCOL_WORDS for string in _strings(value))


class Reading:
    """The text of the content blocks stands by itself, so that a tool's own JSON has fields. All else is JSON.

    What may not vouch is read as an error, since an error vouches for nothing.
    """

    def __init__(self, value: Json, *, may_vouch: bool = False) -> None:
        self._value = value
        self._decoded: set[str] = set()
        self._lines: list[str] | None = None
        if not may_vouch:
            self.texts = [text_of({"error": "unvouched", "result": self._readable(value, set())})]
            return
        bodies = [*_bodies(value)]
        rest = self._readable(value, set(bodies))
        self._lines = _as_one_text([*map(text_of, bodies)])
        self.texts = ["\n".join(self._lines), *([text_of(rest)] if has_words(rest) else [])]

    def cut(self, scanned: Sequence[Scanned]) -> Json:
        """Every copy of a string loses the passage. It raises `CannotCut` or ValueError."""
        own = set(map(text_of, _strings(self._value))) - _PROTOCOL_WORDS
        found = []
        for place, (text, removed, _) in enumerate(scanned):
            is_lines = place == 0 and self._lines is not None
            cuts = cuts_in_lines(self._lines or (), removed) if is_lines else cuts_in_json(text, removed)
            if not self._decoded.isdisjoint(cuts) or (removed and own.isdisjoint(cuts)):
                raise CannotCut
            found += [(string, spans) for string, spans in cuts.items() if string in own]
        left: Json = rebuilt(self._value, gathered(found))
        return left

    def _readable(self, value: Any, read_apart: set[str]) -> Any:
        """With binary data decoded, as a client would, and a blank for each text that is scanned by itself."""
        if isinstance(value, str):
            return "" if value in read_apart else value
        if isinstance(value, list):
            return [self._readable(child, read_apart) for child in value]
        if not isinstance(value, dict):
            return value
        readable = {name: self._readable(child, read_apart) for name, child in value.items()}
        name = "data" if value.get("type") in ("image", "audio") else "blob" if "uri" in value else ""
        if name and isinstance(data := value.get(name), str) and _BASE64.fullmatch(data):
            with suppress(ValueError):
                readable[name] = text_of(base64.b64decode(data + "=="))
                self._decoded |= {text_of(readable[name]), text_of(data)}
        return readable


def _bodies(result: Json) -> Iterator[str]:
    blocks = result.get("content")
    for block in blocks if isinstance(blocks, list) else ():
        holder = block.get("resource", block) if isinstance(block, dict) else None
        if isinstance(holder, dict) and isinstance(holder.get("text"), str):
            yield holder["text"]


def _as_one_text(bodies: list[str]) -> list[str]:
    """Its lines. A tool that gives a list has a block for each item, and these make that list again."""
    if len(bodies) < 2 or not all(body.startswith("{") for body in bodies):
        return bodies
    return ["[", *[line for body in bodies for line in (",", body)][1:], "]"]


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for child in (*value, *(value.values() if isinstance(value, dict) else ())):
            yield from _strings(child)
