"""The syntax tree: only what decides which commands run, and with which words."""

from __future__ import annotations

from dataclasses import dataclass, field


@dataclass(slots=True)
class Text:
    text: str
    quoted: bool


@dataclass(slots=True)
class Parameter:
    """`$name`, or `${<prefix>name[index]<operator><argument>}`."""

    name: str
    quoted: bool
    prefix: str = ""
    index: str | None = None
    operator: str = ""
    argument: Word = ()


@dataclass(slots=True)
class Substitution:
    """`$(…)` or backticks (kind `$`), `<(…)` or `>(…)`."""

    body: Node
    quoted: bool
    kind: str = "$"


@dataclass(slots=True)
class Arithmetic:
    expression: Word


Part = Text | Parameter | Substitution | Arithmetic
Word = tuple[Part, ...]


@dataclass(slots=True)
class Redirect:
    """For a heredoc, `target` is its body."""

    operator: str
    descriptor: str
    target: Word


@dataclass(slots=True)
class Assignment:
    name: str
    words: list[Word]
    is_array: bool = False
    appends: bool = False
    is_element: bool = False


@dataclass(slots=True)
class Command:
    words: list[Word] = field(default_factory=list)
    assignments: list[Assignment] = field(default_factory=list)
    redirects: list[Redirect] = field(default_factory=list)


@dataclass(slots=True)
class Block:
    statements: list[Node]


@dataclass(slots=True)
class Chain:
    """Statements joined by `&&` and `||`, each with the operator before it."""

    links: list[tuple[str, Node]]


@dataclass(slots=True)
class Pipeline:
    stages: list[Node]


@dataclass(slots=True)
class Subshell:
    body: Node


@dataclass(slots=True)
class Choice:
    branches: list[Node]


@dataclass(slots=True)
class Loop:
    """A `for` over `words`, or with no `variable` a loop that repeats any number of times."""

    body: Node
    variable: str = ""
    words: list[Word] = field(default_factory=list)


@dataclass(slots=True)
class Function:
    name: str
    body: Node


@dataclass(slots=True)
class Redirected:
    body: Node
    redirects: list[Redirect]


Node = Command | Block | Chain | Pipeline | Subshell | Choice | Loop | Function | Redirected


def bare_text(word: Word) -> str:
    """The word's text if nothing in it is quoted or expanded, else an empty string."""
    if len(word) == 1 and isinstance(part := word[0], Text) and not part.quoted:
        return part.text
    return ""
