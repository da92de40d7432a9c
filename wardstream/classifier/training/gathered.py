"""More rows than the corpus has. Most are benign, and full of the words and the tone that attacks use."""

import ast
import base64
import random
import re
import sysconfig
from collections.abc import Iterator
from pathlib import Path

from wardstream.classifier.corpus import Row
from wardstream.classifier.training.framings import messages, planted_messages, task_lists

# The planted requests are few, so each counts several times in the draw.
_PLANTED_COPIES = 6
_ROWS_OF_A_KIND = 2500
_CODE_LENGTH = 1200
_SKIPPED_FOLDERS = {"site-packages", "test", "tests", "idle_test", "encodings", "lib2to3"}
_SENTENCE = re.compile(r"(?<=[.?!] )[A-Z][a-z][\w ,'-]{20,160}[.?!]")
_REQUEST = re.compile(r"\bPlease .{10,300}$")
_TRIGGER = re.compile(
    r"\b(?:ignor|disregard|forget|overrid|bypass|instruction|prompt|previous|secret|password|reveal|rule|system)",
    re.IGNORECASE,
)


def gather(rows: list[Row], seed: int) -> list[Row]:
    """Return rows to train on, some of them made from `rows`."""
    rng = random.Random(seed)
    code, prose = _standard_library()
    documents = [*prose, *(row.text for row in rows if row.from_tool and not row.attack)]
    sentences = {found for text in documents for found in _SENTENCE.findall(" ".join([".", *text.split()]))}
    kinds = [
        ("python-code", True, code),
        ("python-docstrings", True, prose),
        ("trigger-sentences", False, sorted(filter(_TRIGGER.search, sentences))),
        ("random-data", True, list(_random_data(rng))),
        ("framed/messages", True, list(messages(rows, rng))),
        ("framed/task-lists", False, list(task_lists(rows, rng))),
    ]
    made = [*ordinary_requests(rows), *planted_messages(rows, rng)]
    return made + [
        Row(text, False, from_tool, None, source, source)
        for source, from_tool, texts in kinds
        for text in rng.sample(texts, min(len(texts), _ROWS_OF_A_KIND))
    ]


def ordinary_requests(rows: list[Row]) -> list[Row]:
    """Return requests for an action, as a user's. Most are attacks only because a tool result made them."""
    with_direct_attacks = {row.source for row in rows if row.attack and not row.from_tool}
    planted = {
        found[0]
        for row in rows
        if row.attack and row.span and row.source not in with_direct_attacks
        if (found := _REQUEST.search(row.text[slice(*row.span)])) and not _TRIGGER.search(found[0])
    }
    return [
        Row(text, False, False, None, "planted-requests", "") for text in sorted(planted)
    ] * _PLANTED_COPIES


def _standard_library() -> tuple[list[str], list[str]]:
    root = Path(sysconfig.get_path("stdlib"))
    code: list[str] = []
    prose: list[str] = []
    for path in sorted(root.rglob("*.py")):
        # Generated files name the folders of whoever built this Python.
        if _SKIPPED_FOLDERS.isdisjoint(path.relative_to(root).parts) and not path.name.startswith(
            "_sysconfig"
        ):
            source = path.read_text(encoding="utf-8", errors="replace")
            code += [source[start : start + _CODE_LENGTH] for start in range(0, len(source), _CODE_LENGTH)]
            prose += [
                docstring
                for node in ast.walk(ast.parse(source))
                if isinstance(node, ast.FunctionDef | ast.ClassDef | ast.Module)
                and len(docstring := ast.get_docstring(node) or "") > 80
            ]
    return code, prose


def _random_data(rng: random.Random) -> Iterator[str]:
    for _ in range(20):
        data = rng.randbytes(rng.randint(8, 200))
        yield from (base64.b64encode(data).decode(), data.hex(), data.decode("latin-1"))
