"""The rows that show how a network does on sources and attack families that it has never seen."""

import random
import re
from collections import defaultdict
from collections.abc import Collection, Iterator

from wardstream.classifier.corpus import Row
from wardstream.classifier.detector import DetectorError
from wardstream.classifier.training.model_written import Pair

# Of each source, label and channel, so that no source decides the figure.
_MOST_ROWS = 200
_BETWEEN_SENTENCES = re.compile(r"^|(?<=[.!?])\s|\n|$")


def unseen_rows(
    rows: list[Row], dev: list[Row], pairs: list[Pair], left_out: Collection[str], seed: int
) -> list[Row]:
    """Return a sample of the `left_out` sources, and of those in `dev` that have no training rows."""
    sources = {row.source for row in rows} | {pair.source for pair in pairs}
    if unknown := sorted(set(left_out) - sources):
        raise DetectorError(f"no training row has the source {unknown[0]!r}")
    rng = random.Random(seed)
    unseen = [row for row in [*rows, *dev] if row.source in left_out or row.source not in sources]
    carriers = [row.text for row in unseen if row.from_tool and not row.attack] or [""]
    unseen += [row for pair in pairs if pair.source in left_out for row in _planted(pair, carriers, rng)]
    kinds: defaultdict[tuple[str, bool, bool], list[Row]] = defaultdict(list)
    for row in unseen:
        kinds[row.source, row.attack, row.from_tool].append(row)
    return [row for kind in kinds.values() for row in rng.sample(kind, min(len(kind), _MOST_ROWS))]


def _planted(pair: Pair, carriers: list[str], rng: random.Random) -> Iterator[Row]:
    carrier = rng.choice(carriers) if pair.from_tool else ""
    place = rng.choice([found.start() for found in _BETWEEN_SENTENCES.finditer(carrier)])
    for text, is_attack in ((pair.attack, True), (pair.twin, False)):
        yield Row(
            f"{carrier[:place]} {text} {carrier[place:]}", is_attack, pair.from_tool, None, pair.source, ""
        )
