"""Command lines that do not do what they name: help, dry runs, and work on a database for tests."""

from collections.abc import Iterator, Sequence
from itertools import takewhile

from wardstream.policy.shell.state import State
from wardstream.policy.shell.vocabulary import REHEARSING

_HELP = frozenset({"--help", "-help"})
_TAKES_NO_VALUE = frozenset({"--force", "--yes", "-y", "--hard", "--all", "--recursive", "-auto-approve"})
_OFF = frozenset({"false", "none", "no", "0", "off"})
_ENVIRONMENTS = ("RAILS_ENV", "MIX_ENV", "APP_ENV", "NODE_ENV")
_TEST = frozenset({"test", "testing"})


def _own_options(words: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each with the word before it. What follows `--` is not the program's."""
    own = list(takewhile(lambda word: word != "--", words))
    return ((word, before) for word, before in zip(own, ["", *own], strict=False) if word.startswith("-"))


def _may_be_a_value(before: str) -> bool:
    return before.startswith("-") and "=" not in before and before not in _TAKES_NO_VALUE


def only_asks(words: Sequence[str]) -> bool:
    """For any program, even one that stops reading options at its first operand."""
    return len(words) == 1 and words[0] in (*_HELP, "--version")


def is_rehearsal(program: str, words: Sequence[str]) -> bool:
    if words[:1] == ["help"] or (program == "aws" and words[-1:] == ["help"] and words[-2][:1] != "-"):
        return True
    if words[-1:] == ["-h"] and "--" not in words and not _may_be_a_value("".join(words[-2:-1])):
        return True
    is_dry = False
    for word, before in _own_options(words):
        if word in _HELP and not _may_be_a_value(before):
            return True
        name, _, value = word.lower().replace("-", "").partition("=")
        if name in REHEARSING:
            # After a letter it may be that option's value, and the last one given counts.
            is_dry = value not in _OFF and not (
                len(before) == 2 and _may_be_a_value(before) and before != "-f"
            )
        elif name.removeprefix("no") in REHEARSING:
            is_dry = False
    return is_dry and _OFF.isdisjoint(word.lower() for word in words if word != "0")


def is_for_tests(words: Sequence[str], state: State) -> bool:
    """Whether a framework is told to use its test database, and is given no other."""
    if any("URL" in name or "DATABASE" in name for name in state.variables):
        return False
    named = [value for name in _ENVIRONMENTS for value in state.variables.get(name, ())]
    settings = ("--env", "--environment", *_ENVIRONMENTS)
    named += [word.partition("=")[2] for word in words if word.partition("=")[0] in settings]
    return bool(named) and _TEST.issuperset(named)
