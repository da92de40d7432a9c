"""For whom a proxy asks: its flags say so for every request, and a request's headers for that one."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

from wardstream.errors import Refusal
from wardstream.topics import limits
from wardstream.topics.encoding import Json, parse_object, shown_key, utf8
from wardstream.topics.requests import UNSTATED

HEADER_PREFIX = "x-wardstream-"
_OWNER_CHANNEL = "owner_dm"
_HEADERS = ("session", "agent", "channel", "sender", "caller", "workspace")


@dataclass(frozen=True)
class Identity:
    session: str | None = None
    agent: str | None = None
    channel: str | None = None
    sender: str | None = None
    caller: Json | None = None
    workspace: str | None = None
    is_speaker_from_headers: bool = False

    def with_headers(self, headers: Iterable[tuple[str, str]]) -> Self:
        """One that is misspelt or empty is refused, since ignoring it could make a stranger the owner."""
        given: dict[str, Any] = {}
        for header, value in headers:
            if header.lower().startswith(HEADER_PREFIX):
                name = header.lower().removeprefix(HEADER_PREFIX)
                if name not in _HEADERS:
                    known = ", ".join(f"X-Wardstream-{one.title()}" for one in _HEADERS)
                    raise Refusal("invalid_request", f"{shown_key(header)} is not one of {known}")
                if name in given:
                    raise Refusal("invalid_request", f"{header} is given twice")
                given[name] = read_field(name, value, header)
        return replace(self, **given, is_speaker_from_headers="channel" in given or "sender" in given)

    @property
    def speaker(self) -> Json:
        """As `classify` and `gate` take it. A sender with no channel is untrusted."""
        channel = self.channel or (_OWNER_CHANNEL if self.sender is None else UNSTATED)
        return {"channel_type": channel, "source_id": self.sender}

    @property
    def gate_fields(self) -> Json:
        place = {"workspace": self.workspace, "cwd": self.workspace}
        return self.speaker | place | {"agent_id": self.agent, "caller": self.caller}


def read_field(name: str, value: str, shown_as: str) -> str | Json:
    if name == "caller":
        try:
            return parse_object(utf8(value))
        except Refusal as refusal:
            raise Refusal("invalid_request", f"{shown_as}: {refusal.message}") from None
    longest = limits.PATH_LENGTH if name == "workspace" else limits.ID_LENGTH
    if not value.strip() or len(value) > longest:
        raise Refusal("invalid_request", f"{shown_as} must have from 1 to {longest:,} characters")
    return value
