"""What every detector offers, whatever model is behind it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Protocol

from wardstream.errors import WardstreamError

BUILTIN_FOLDER = Path(__file__).parent / "model"


class DetectorError(WardstreamError):
    """A detector cannot be loaded or trained, or broke its contract."""


def describe(error: BaseException) -> str:
    """Return another library's error as one line."""
    return " ".join(f"{type(error).__name__}: {error}".split())


class Suspect(NamedTuple):
    """Words that a model marks as injected, with how suspicious their window is, on the scale of a score."""

    start: int
    end: int
    score: float


@dataclass(frozen=True)
class Scan:
    """A text's score from 0 to 1, and the character offsets of its most suspicious passage if known."""

    score: float
    span: tuple[int, int] | None
    suspects: Sequence[Suspect] = field(default=(), compare=False)
    """Empty where a model judges only whole windows or texts."""


class Detector(Protocol):
    """Scores texts. It may be called from several threads at once."""

    @property
    def name(self) -> str:
        """The model's identity in the audit trail."""

    def scan(self, texts: Sequence[str], *, from_tool: bool) -> Sequence[Scan]:
        """Return one result for each text, in order. A text's result does not depend on the others."""
