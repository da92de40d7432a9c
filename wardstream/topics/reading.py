"""What the classify stage learns from a text. The text itself goes no further."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple


class FieldClue(NamedTuple):
    """One structured field of a tool's result."""

    path: str
    fingerprint: str
    is_address: bool
    is_prose: bool


@dataclass(frozen=True, slots=True)
class Reading:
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
    """Fingerprints of a message's words and addresses."""
    fields: Sequence[FieldClue] = ()
