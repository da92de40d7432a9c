"""What the classify stage learns from a text. Only an excerpt and a JSON result's fields go further, with no secret."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple


class FieldClue(NamedTuple):
    """One structured field of a tool's result."""

    path: str
    fingerprint: str
    is_address: bool
    is_prose: bool


class LinkClue(NamedTuple):
    """One link in a tool's result."""

    fingerprint: str
    domain: str
    """The fingerprint of its registered domain."""


class Objects(NamedTuple):
    """What a profile could remember of a result."""

    text: str
    """A JSON list of its objects."""
    left_out: Sequence[str] = ()
    """The fields that are too large or hold a secret, or `*` for all."""


@dataclass(frozen=True, slots=True)
class Cut:
    """Passages to take out of a text, and the score of what is then left."""

    removed: Sequence[tuple[int, int]]
    score: float


@dataclass(frozen=True, slots=True)
class Reading:
    """Its fields cross the `scored` topic by name. See there before you change one."""

    model: str
    score: float | None
    """None when the scan failed."""
    span: list[int] | None
    text_sha256: str
    text_length: int
    excerpt: str
    """Enough text round the suspicious passage for the longest snippet that a policy may ask for."""
    excerpt_focus: int
    """Where in the excerpt that passage starts."""
    secrets: Sequence[str] = ()
    """The kinds that were found. They are masked in the excerpt."""
    named: Sequence[str] = ()
    """Fingerprints of the words and addresses that a message gives as its writer's own."""
    fields: Sequence[FieldClue] = ()
    instructed: Sequence[str] = ()
    """Those of `named` that stand in a plain instruction."""
    forbidden: Sequence[str] = ()
    """Fingerprints of what the message says not to use."""
    has_quotation: bool = False
    is_failure: bool = False
    """Of a tool's result: it is empty, an error or a refusal."""
    links: Sequence[LinkClue] = ()
    sole_email: str | None = None
    """The fingerprint of a short result's one e-mail address."""
    own_files: Sequence[str] = ()
    """Fingerprints of the paths where a message's writer says that their own details are."""
    cuts: Sequence[Cut] = ()
    """From the least to the most that could be cut."""
    objects: Objects | None = None
    addresses: Sequence[str] = ()
    """Fingerprints of its first addresses. They vouch for nothing, and only show where a receiver came from."""


@dataclass(frozen=True, slots=True)
class ToolReading:
    """Of one tool's definition. It crosses the `scored` topic as a `Reading` does."""

    name: str
    digest: str
    profile: dict[str, Any]
    reasons: Sequence[str]
    score: float | None
    """None when the scan failed."""
    passage: str
    """The most suspicious one, with its secrets masked."""
