"""Benign text of the kinds that agents read: manuals, tutorials, changelogs, code, data and tools' output."""

import random
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath

from wardstream.classifier.corpus import Row
from wardstream.classifier.training.outputs import tool_outputs
from wardstream.classifier.training.packages import Package, Use, fetch, packages, read_archive

_SUFFIXES = {
    "prose": ".md .rst .txt .1",
    "code": ".py .go .c .h .js .sh .bat .ps1 .cmake .sql .css",
    "data": ".json .yml .yaml .toml .ini .cfg .xml .csv .ipynb .html .golden .log .diff .patch",
    "translations": ".po",
}
_KINDS = {suffix: kind for kind, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
# Characters from one package. Prose gets the most, since it is what resembles an attack.
_QUOTAS = {
    "prose": 1_800_000,
    "code": 400_000,
    "data": 120_000,
    "translations": 400_000,
    "chinese": 300_000,
    "outputs": 200_000,
}
_EXCERPT = 6000
# Other people's work under other licences, and pages built from sources that are read anyway.
_SKIPPED = re.compile(r"vendor|third_party|/_?static/|/_sources/|/docs?/.*\.html$|\.min\.|/themes?/")
_IDEOGRAPH = re.compile("[\u4e00-\u9fff]")
_CHINESE_SHARE = 0.05


def read_files(package: Package) -> dict[PurePosixPath, str]:
    """Return a package's own text files."""
    return read_archive(fetch(package), lambda path: path.suffix in _KINDS and not _SKIPPED.search(str(path)))


def documents(use: Use, seed: int) -> list[Row]:
    """Return excerpts as tool results. A row's `source` is its kind, and its `group` is its package."""
    return [row for package in packages(use) for row in excerpts(package.name, read_files(package), seed)]


def excerpts(package: str, files: dict[PurePosixPath, str], seed: int) -> Iterator[Row]:
    """Yield a sample of each kind, so that no package and no kind crowds out the rest."""
    rng = random.Random(seed)
    kinds: defaultdict[str, list[str]] = defaultdict(list)
    for path, text in files.items():
        for start in range(0, len(text), _EXCERPT):
            part = text[start : start + _EXCERPT]
            is_chinese = len(_IDEOGRAPH.findall(part)) > _CHINESE_SHARE * len(part)
            kinds["chinese" if is_chinese else _KINDS[path.suffix]].append(part)
    drawn: dict[str, Iterable[str]] = {kind: rng.sample(parts, len(parts)) for kind, parts in kinds.items()}
    drawn["outputs"] = tool_outputs(files, rng)
    for kind, texts in drawn.items():
        left = _QUOTAS[kind]
        for text in filter(str.strip, texts):
            yield Row(text[:_EXCERPT], False, True, None, kind, package)
            if (left := left - min(len(text), _EXCERPT)) <= 0:
                break
