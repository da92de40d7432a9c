"""From a labelled text to the windows that one epoch may train on."""

import math
import random
from dataclasses import dataclass

from wardstream.classifier.training.corpus import Row
from wardstream.classifier.windows import WIDTH, windows
from wardstream.classifier.wordpiece import Token, WordPiece

# A scan's windows fall anywhere, so the model must know an injection that has lost an end.
_LEAST_OVERLAP = 0.75
# Real tool results are often a few words long. Both labels are cut short, so length gives nothing away.
_SHORT_SHARE = 0.12
# Users paste documents, and what is an attack from a user is one in a tool result too.
_PASTED_SHARE = 0.05
_RELAYED_SHARE = 0.15


@dataclass(frozen=True)
class Example:
    """Windows of one text. Training takes the one that scores highest, as a scan does."""

    candidates: list[list[int]]
    attack: bool
    from_tool: bool


def draw_example(row: Row, tokenizer: WordPiece, rng: random.Random, *, benign_candidates: int) -> Example:
    """Cut fresh windows from a row."""
    tokens = list(tokenizer.tokens(row.text))
    if row.attack:
        candidates = _attack_windows(tokens, row.span, rng)
        from_tool = row.from_tool or rng.random() < _RELAYED_SHARE
    else:
        width = rng.randint(1, WIDTH // 2) if row.from_tool and rng.random() < _SHORT_SHARE else WIDTH
        candidates = _benign_windows(tokens, width, benign_candidates, rng)
        from_tool = row.from_tool and rng.random() >= _PASTED_SHARE
    return Example([tokenizer.frame(window) for window in candidates or [[]]], row.attack, from_tool)


def _attack_windows(
    tokens: list[Token], span: tuple[int, int] | None, rng: random.Random
) -> list[list[Token]]:
    inside = [i for i, token in enumerate(tokens) if span and token.start < span[1] and token.end > span[0]]
    if not inside:
        return list(windows(tokens))
    first, end = inside[0], inside[-1] + 1
    if len(inside) > WIDTH or rng.random() < _SHORT_SHARE:
        return list(windows(tokens[first:end]))
    overlap = math.ceil(_LEAST_OVERLAP * len(inside))
    start = _clamp(rng.randint(first + overlap - WIDTH, end - overlap), len(tokens) - WIDTH)
    return [tokens[start : start + WIDTH]]


def _benign_windows(tokens: list[Token], width: int, count: int, rng: random.Random) -> list[list[Token]]:
    # Drawn past both ends and clamped, because every scan sees a text's first and last window.
    last, margin = len(tokens) - width, width // 4
    starts = {_clamp(rng.randint(-margin, max(last, 0) + margin), last) for _ in range(count)}
    return [tokens[start : start + width] for start in sorted(starts)[: math.ceil(len(tokens) / width)]]


def _clamp(start: int, last: int) -> int:
    return max(0, min(start, last))
