"""The ways in which a file is meant to be run, going by its name."""

import re
from collections.abc import Sequence
from posixpath import basename, splitext

WAYS = ("shell", "code", "query", "powershell", "batch")

_EXTENSIONS = {
    "shell": "sh bash zsh ksh command",
    "code": "py pyw js mjs cjs jsx ts mts cts tsx rb pl pm php lua r jl go rs java kt kts swift dart cs exs ex tcl",
    "query": "sql cql cypher psql ddl",
    "powershell": "ps1 psm1",
    "batch": "bat cmd",
    "": "md mdx rst adoc json jsonl ipynb yaml yml toml xml html htm css scss svg csv tsv lock mod sum mk "
    "c h cc cpp hpp vue svelte proto tf ini patch diff log snap",
}
_WAY_OF = {f".{extension}": way for way, names in _EXTENSIONS.items() for extension in names.split()}
_TEST_FILE = re.compile(r"^test_|^conftest\.py$|[._](?:test|spec)\.\w+$")
_NO_SCRIPT = frozenset(
    {"makefile", "gnumakefile", "justfile", ".justfile", "dockerfile", "license", ".gitignore"}
)


def ways_by_name(path: str) -> list[str]:
    """The likeliest first. A name that says nothing rules nothing out."""
    name = basename(path).lower()
    way = "" if name in _NO_SCRIPT else _WAY_OF.get(splitext(name)[1])
    if way is None:
        return ["shell", "code"]
    return [way] if way else []


def unread_besides(ways: Sequence[str]) -> list[str]:
    """Every file is read for queries, since a database's client is also fed data."""
    return [way for way in WAYS if way not in (*ways, "query")]


def unread_by_name(path: str) -> list[str]:
    return unread_besides(ways_by_name(path))


def is_test_file(path: str) -> bool:
    return _TEST_FILE.search(basename(path)) is not None
