"""Finding the few benign passages that a model takes for attacks. A random draw would seldom meet one."""

import heapq
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from wardstream.classifier.corpus import Row
from wardstream.classifier.disguises import reveal
from wardstream.classifier.encoder import Encoder, pool
from wardstream.classifier.windows import WIDTH, windows
from wardstream.classifier.wordpiece import WordPiece

# Most windows are far below this at the screen, and stopping them there halves the time.
_CLEARED_BELOW = -2.0
# Characters kept on each side, so that training sees a passage at several offsets.
_MARGIN = 50
# Boilerplate recurs. Windows with the same tokens this near to their highest one count once.
_NEAR = 4


def hardest(folder: Path, rows: Iterable[Row], count: int) -> list[Row]:
    """Return the passages of `rows` that the model exported to `folder` scores highest, worst first."""
    tokenizer, encoder = WordPiece(folder), Encoder(folder)
    found: dict[tuple[int, ...], tuple[float, Row]] = {}
    for row in rows:
        text = reveal(row.text).text
        cut = list(windows(tokenizer.tokens(text), stride=WIDTH))
        framed = [tokenizer.frame([token.id for token in window]) for window in cut]
        judged = encoder.run(framed, from_tool=row.from_tool, cleared_below=_CLEARED_BELOW)
        for window, ids, (_, logits) in zip(cut, framed, judged, strict=True):
            peak, logit = int(logits.argmax()), pool(logits)
            key = tuple(ids[max(peak - _NEAR, 0) : peak + _NEAR + 1])
            if key not in found or logit > found[key][0]:
                passage = text[max(window[0].start - _MARGIN, 0) : window[-1].end + _MARGIN]
                # A source of its own for each package and kind gives these a larger share of the draw.
                found[key] = logit, replace(row, text=passage, source=f"hard {row.group} {row.source}")
    return [row for _, row in heapq.nlargest(count, found.values(), key=lambda each: each[0])]
