"""Scanning with a model that reads a window at a time: a text scores as its most suspicious window does."""

import hashlib
import math
import threading
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple, Protocol

from wardstream.classifier.detector import DetectorError, Scan, Suspect
from wardstream.classifier.disguises import reveal
from wardstream.classifier.disguises.rewriting import Rewritten
from wardstream.classifier.stopping import stop_if_unwanted
from wardstream.classifier.wordpiece import Token

CACHED_SCANS = 4096
CACHED_SUSPECTS = 65_536
SUSPECTS_A_SCAN = 2048
# Enough to sort into batches of like length, and little to hold in memory.
_WINDOWS_AT_ONCE = 128

Window = list[Token]


class Judgement(NamedTuple):
    """A window's log-odds of holding an injection, and the character offsets of its suspicious part."""

    logit: float
    span: tuple[int, int]
    marked: Sequence[tuple[int, int]] = ()
    """Each run of tokens that look injected."""


class Model(Protocol):
    """A back end. It may be called from several threads at once."""

    name: str

    def windows(self, text: str) -> Iterator[Window]:
        """Yield windows that cover the text."""

    def judge(self, windows: Sequence[Window], *, from_tool: bool) -> Sequence[Judgement]:
        """Return one result for each window, in order."""

    def score(self, logit: float, windows: int, *, from_tool: bool) -> float:
        """Turn the highest logit of so many windows into a score."""


class WindowedDetector:
    """Undoes disguises, reads each text whole, and remembers recent results."""

    def __init__(self, model: Model) -> None:
        self.name = model.name
        self._model = model
        # Keyed by digest, so that no text stays in memory.
        self._recent: OrderedDict[tuple[bytes, bool], Scan] = OrderedDict()
        self._suspects_kept = 0
        self._lock = threading.Lock()

    def scan(self, texts: Sequence[str], *, from_tool: bool) -> Sequence[Scan]:
        """Scan each text whole. One with nothing to read scores 0 and has no span."""
        keys = [(hashlib.sha256(text.encode(errors="surrogatepass")).digest(), from_tool) for text in texts]
        with self._lock:
            scans = {key: self._recent[key] for key in keys if key in self._recent}
        new = {key: text for key, text in zip(keys, texts, strict=True) if key not in scans}
        scans.update(zip(new, self._scan(list(new.values()), from_tool), strict=True))
        with self._lock:
            for key, scan in scans.items():
                self._suspects_kept += 0 if key in self._recent else len(scan.suspects)
                self._recent.setdefault(key, scan)
                self._recent.move_to_end(key)
            while len(self._recent) > CACHED_SCANS or self._suspects_kept > CACHED_SUSPECTS:
                self._suspects_kept -= len(self._recent.popitem(last=False)[1].suspects)
        return [scans[key] for key in keys]

    def _scan(self, texts: list[str], from_tool: bool) -> list[Scan]:
        revealed = [reveal(text) for text in texts]
        worst: dict[int, Judgement] = {}
        marking: defaultdict[int, list[Judgement]] = defaultdict(list)
        counts: Counter[int] = Counter()
        stream = (
            (index, window) for index, one in enumerate(revealed) for window in self._model.windows(one.text)
        )
        while some := list(islice(stream, _WINDOWS_AT_ONCE)):
            stop_if_unwanted()
            judgements = self._model.judge([window for _, window in some], from_tool=from_tool)
            for (index, _), judgement in zip(some, judgements, strict=True):
                # NaN loses every comparison, so it would pass for a harmless window.
                if not math.isfinite(judgement.logit):
                    raise DetectorError(f"{self.name} gave {judgement.logit}")
                counts[index] += 1
                marking[index] += [judgement] if judgement.marked else []
                worst[index] = max(worst.get(index, judgement), judgement, key=lambda each: each.logit)
        scans = [Scan(0.0, None)] * len(texts)
        for index, (logit, span, *_) in worst.items():
            score = self._model.score(logit, counts[index], from_tool=from_tool)
            suspects = self._suspects(marking[index], revealed[index], counts[index], from_tool)
            scans[index] = Scan(score, revealed[index].original_span(*span), suspects)
        return scans

    def _suspects(
        self, judgements: list[Judgement], text: Rewritten, windows: int, from_tool: bool
    ) -> tuple[Suspect, ...]:
        worst_first = (
            Suspect(*text.original_span(*span), self._model.score(one.logit, windows, from_tool=from_tool))
            for one in sorted(judgements, key=lambda each: -each.logit)
            for span in one.marked
        )
        return tuple(islice(worst_first, SUSPECTS_A_SCAN))
