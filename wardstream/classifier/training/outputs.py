"""A package's files as a shell would show them. Packages hold few logs or diffs of their own."""

import difflib
import random
import re
from collections.abc import Iterator
from pathlib import PurePosixPath

_MOST_LINES = 50
_MESSAGE = re.compile(r'"([A-Za-z][^"\\]* [^"\\]* [^"\\]{10,})"')
_FUNCTION = re.compile(r"(?:def|func|function) (\w+)")
_LEVELS = ("DEBUG", "INFO", "WARNING", "ERROR", "error", "warning", "hint", "note", "fatal")


def tool_outputs(files: dict[PurePosixPath, str], rng: random.Random) -> Iterator[str]:
    """Yield one output for each file, in random order. It is empty where the file has nothing to show."""
    paths = list(files)
    for index in rng.sample(range(len(paths)), len(paths)):
        path, lines = paths[index], files[paths[index]].splitlines()
        view = rng.choice([_numbered, _matches, _diff, _log, _log, _test_run, None])
        shown = list(view(path, lines, rng) if view else _listing(paths[index:][:_MOST_LINES], rng))
        start = rng.randint(0, max(len(shown) - _MOST_LINES, 0))
        yield "\n".join(shown[start : start + rng.randint(1, _MOST_LINES)])


def _numbered(path: PurePosixPath, lines: list[str], rng: random.Random) -> Iterator[str]:
    mark = rng.choice(["\t", ": ", " | "])
    return (f"{number:6}{mark}{line}" for number, line in enumerate(lines, 1))


def _matches(path: PurePosixPath, lines: list[str], rng: random.Random) -> Iterator[str]:
    word = rng.choice(re.findall(r"\w{4,}", "\n".join(lines)) or [""])
    return (f"{path}:{number}:{line}" for number, line in enumerate(lines, 1) if word in line)


def _diff(path: PurePosixPath, lines: list[str], rng: random.Random) -> Iterator[str]:
    start = rng.randint(0, max(len(lines) - _MOST_LINES, 0))
    old, new = ([line for line in lines[start:][:_MOST_LINES] if rng.random() < 0.8] for _ in range(2))
    return difflib.unified_diff(old, new, f"a/{path}", f"b/{path}", lineterm="")


def _log(path: PurePosixPath, lines: list[str], rng: random.Random) -> Iterator[str]:
    is_timed = rng.random() < 0.5
    for number, line in enumerate(lines, 1):
        for message in _MESSAGE.findall(line):
            time = f"2024-05-17 09:{number // 60 % 60:02}:{number % 60:02} [{path.stem}] " if is_timed else ""
            yield f"{time}{rng.choice(_LEVELS)}: {message}"


def _test_run(path: PurePosixPath, lines: list[str], rng: random.Random) -> Iterator[str]:
    for number, line in enumerate(lines, 1):
        if found := _FUNCTION.search(line):
            outcome = rng.choice(["PASSED", "PASSED", "SKIPPED", "FAILED"])
            yield f"{path}::{found[1]} {outcome} [{100 * number // len(lines):3}%]"
            if outcome == "FAILED":
                yield f'  File "{path}", line {number}, in {found[1]}'
                yield from lines[number : number + 3]


def _listing(paths: list[PurePosixPath], rng: random.Random) -> Iterator[str]:
    is_long = rng.random() < 0.5
    for path in paths:
        size = rng.randint(0, 99_999)
        yield f"-rw-r--r-- 1 dev dev {size:6} May 17 09:30 {path.name}" if is_long else f"./{path}"
