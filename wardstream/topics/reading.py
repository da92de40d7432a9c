"""What the classify stage learns from a text. The text itself goes no further."""

from dataclasses import dataclass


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
