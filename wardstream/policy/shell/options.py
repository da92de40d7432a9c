"""Splits a program's arguments into options and operands, as getopt does."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

_MAX_CLUSTER = 32


class Option(NamedTuple):
    name: str
    value: str | None
    position: int


class Operand(NamedTuple):
    text: str
    position: int


@dataclass(slots=True)
class Arguments:
    options: list[Option] = field(default_factory=list)
    operands: list[Operand] = field(default_factory=list)

    def has(self, *names: str) -> bool:
        for given, _, _ in self.options:
            if given in names or (given[1:2] == "-" and any(spells(given, name) for name in names)):
                return True
        return False

    def values(self, *names: str) -> list[str]:
        return [
            option.value
            for option in self.options
            if option.value is not None and any(spells(option.name, name) for name in names)
        ]


def spells(given: str, name: str) -> bool:
    """Whether `given` is the option `name`, or an abbreviation of a long one.

    An abbreviation that ends at a hyphen is taken for an option of its own: `--data` is not `--data-raw`.
    """
    if given == name:
        return True
    return len(given) > 2 and given[1] == "-" and name.startswith(given) and name[len(given)] != "-"


def split_arguments(
    words: Sequence[str], takes_value: Collection[str], *, start: int = 0, max_operands: int | None = None
) -> Arguments:
    """After `max_operands` operands, the next one starts another command, whose options are left alone."""
    found = Arguments()
    position = start
    options_ended = False
    while position < len(words):
        word = words[position]
        if options_ended or len(word) < 2 or word[0] != "-":
            options_ended = options_ended or len(found.operands) == max_operands
            found.operands.append(Operand(word, position))
        elif word == "--":
            options_ended = True
        else:
            options, wants_next = _read_option(word, position, takes_value)
            if wants_next and position + 1 < len(words):
                position += 1
                options[-1] = options[-1]._replace(value=words[position])
            found.options.extend(options)
        position += 1
    return found


def _read_option(word: str, position: int, takes_value: Collection[str]) -> tuple[list[Option], bool]:
    name, equals, value = word.partition("=")
    whole = Option(name, value if equals else None, position)
    if name in takes_value and (len(name) > 2 or not equals):
        return [whole], not equals
    if word[1] == "-":
        return [whole], not equals and any(spells(name, known) for known in takes_value)
    # One dash starts either a cluster of letters or a long option such as -delete, so both are kept.
    options = [whole] if len(name) > 2 else []
    for letter in dict.fromkeys(name[1:]):
        if f"-{letter}" in takes_value:
            rest = word[word.index(letter, 1) + 1 :].removeprefix("=")
            return [*options, Option(f"-{letter}", rest or None, position)], not rest
        if len(options) < _MAX_CLUSTER or letter.isascii():
            options.append(Option(f"-{letter}", None, position))
    return options, False
