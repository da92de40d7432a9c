"""A request to a model, in terms that are the same for every API."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from wardstream.client.guarding.long_results import as_free_text
from wardstream.client.values.binary import SHORTEST_BINARY
from wardstream.client.values.plain import text_of
from wardstream.proxies.llm.shapes import malformed, text_at
from wardstream.topics.cuts import cuts_in_json, cuts_in_lines, remainder
from wardstream.topics.encoding import Json, to_json_unchecked, utf8
from wardstream.topics.spans import Span

Place = tuple[Any, str | int]
"""Where a string stands in the request: its object or list, and its key there."""

_PICTURES_AND_SOUNDS = ("image", "image_url", "input_image", "input_audio", "video_url", "input_video")


class Origin(NamedTuple):
    """Of a text that the user did not write."""

    call_id: str | None = None
    tool: str | None = None
    is_error: bool = False


@dataclass(slots=True)
class Passage:
    """What is scanned as one text: the strings of a message or a result, or else what is attached to one."""

    step: int
    """How many of the model's own messages stand before it."""
    origin: Origin | None
    places: list[Place]
    attached: list[Json]
    digest: str = field(init=False)

    def __post_init__(self) -> None:
        # Of the words alone, since clients move such marks as `cache_control` from turn to turn.
        digest = hashlib.sha256(b"error" if self.origin and self.origin.is_error else b"")
        for holder, key in self.places:
            digest.update(b"\xff" + utf8(holder[key]))
        for block in self.attached:
            digest.update(b"\xfe" + to_json_unchecked({**block, "cache_control": None}))
        self.digest = digest.hexdigest()

    def text(self) -> str:
        """An error and an attachment are put so that they vouch for nothing."""
        if self.attached:
            return as_free_text("Attachments", text_of(self.attached))
        joined = "\n".join(self._strings())
        return text_of({"error": joined}) if self.origin and self.origin.is_error else joined

    def cut(self, removed: Sequence[Span]) -> bool:
        """False, with nothing changed, if those parts of `text` cannot be taken out."""
        strings = self._strings()
        try:
            if self.origin and self.origin.is_error:
                removed = cuts_in_json(self.text(), removed)["\n".join(strings)]
        except (KeyError, ValueError):
            return False
        cuts = cuts_in_lines(strings, removed)
        for (holder, key), string in zip(self.places, strings, strict=True):
            if string in cuts:
                holder[key] = remainder(string, cuts[string])
        return bool(cuts)

    def withhold(self, notice: str, text_type: str) -> None:
        for holder, key in self.places:
            holder[key] = notice
        for block in self.attached:
            block.clear()
            block.update(type=text_type, text=notice)

    def _strings(self) -> list[str]:
        # Text inside a user's base64 is left there, or it would count as their words.
        shortest_binary = math.inf if self.origin is None else SHORTEST_BINARY
        return [text_of(holder[key], shortest_binary) for holder, key in self.places]


@dataclass
class Turn:
    passages: list[Passage] = field(default_factory=list)
    steps: int = 0
    tools: list[Json] = field(default_factory=list)
    """As `register_tools` takes them."""
    provider_tools: list[str] = field(default_factory=list)
    """The types of those that run at the provider, where no call can be stopped."""
    instructions: list[object] = field(default_factory=list)
    end_user: object = None
    continues: str | None = None
    """The provider's id for history that it keeps."""
    has_only_news: bool = False
    """Whether the provider keeps all of the history, so that the request repeats none."""
    has_unread_history: bool = False
    tools_by_call: dict[str, str] = field(default_factory=dict)

    def add_message(self, holder: Json, key: str, *, without: str | None = None) -> None:
        """The user's. `without` is a type of part that the caller reads itself."""
        places, attached = _parts_at(holder, key)
        if places:
            self.passages.append(Passage(self.steps, None, places, []))
        if files := [
            one for one in attached if one.get("type") not in (*_PICTURES_AND_SOUNDS, without or "")
        ]:
            self.passages.append(Passage(self.steps, Origin(), [], files))

    def add_result(
        self, holder: Json, key: str, call_id: str, *, tool: str = "", is_error: bool = False
    ) -> None:
        origin = Origin(
            call_id or None, (call_id and self.tools_by_call.get(call_id)) or tool or None, is_error
        )
        places, attached = _parts_at(holder, key)
        if places or not attached:  # Even an empty result ends its call's approval.
            self.passages.append(Passage(self.steps, origin, places, []))
        if attached:
            self.passages.append(Passage(self.steps, origin, [], attached))

    def add_tool(self, name: str, given: Json, schema: object = None) -> None:
        if not name.strip():
            raise malformed("a tool has no name")
        definition = {"name": name, "description": given.get("description"), "parameters": schema}
        self.tools.append({key: value for key, value in definition.items() if value is not None})


def _parts_at(holder: Json, key: str) -> tuple[list[Place], list[Json]]:
    content = holder.get(key)
    if isinstance(content, str):
        return [(holder, key)], []
    places: list[Place] = []
    attached: list[Json] = []
    for index, part in enumerate(content if isinstance(content, list) else [content]):
        if isinstance(part, str):
            places.append((content, index))
        elif isinstance(part, list):
            raise malformed(f"`{key}` must be a string or a list of objects")
        elif isinstance(part, dict):
            if isinstance(content, list) and (names := _text_fields(part)):
                places += [(part, name) for name in names if text_at(part, name)]
            else:
                attached.append(part)
    return places, attached


def _text_fields(part: Json) -> tuple[str, ...]:
    kind = part.get("type")
    if kind in ("text", "input_text", "output_text"):
        return ("text",)
    return ("stdout", "stderr") if part.keys() == {"stdout", "stderr", "outcome"} else ()
