"""Expands words into the arguments that a program would get."""

import re
from collections.abc import Callable, Iterable

from wardstream.policy.shell.braces import expand_braces
from wardstream.policy.shell.budget import Budget, Unparsable
from wardstream.policy.shell.state import State
from wardstream.policy.shell.syntax import Arithmetic, Assignment, Parameter, Part, Substitution, Text, Word
from wardstream.policy.shell.values import (
    CONTENT,
    HIDDEN,
    NAME,
    UNKNOWN,
    as_glob,
    derived_from,
    has_holes,
    is_unresolved,
    matches,
    without_globs,
    without_stray_brackets,
)

_SLICE = re.compile(r" *\(?(-?[0-9]{1,9})?\)? *(?::(-?[0-9]{1,9}))?")
_MAX_EDITED_LENGTH = 512


class Expander:
    """Expands in one state. `state` changes when a word assigns, as `${name:=value}` does."""

    def __init__(
        self, state: State, budget: Budget, substitute: Callable[[Substitution, State], str]
    ) -> None:
        self.state = state
        self._budget = budget
        self._substitute = substitute

    def fields(self, words: Iterable[Word]) -> list[str]:
        fields: list[str] = []
        for word in words:
            if len(word) == 1 and isinstance(only := word[0], Text) and "{" not in only.text:
                self._budget.spend(1, len(only.text))
                fields.append(without_stray_brackets(only.text if only.quoted else as_glob(only.text)))
                continue
            for alternative in expand_braces(word, self._budget):
                fields.extend(self._split(alternative))
        return fields

    def text(self, word: Word) -> str:
        """The word as one string, as in an assignment or a heredoc."""
        return "".join(" ".join(self._values(part)) for part in word)

    def assign(self, assignment: Assignment) -> None:
        values = self.fields(assignment.words) if assignment.is_array else [self.text(assignment.words[0])]
        if any("[$(" in value or "[`" in value for value in values):
            raise Unparsable("arithmetic on this value would run a command")
        before = self.state.variables.get(assignment.name, ())
        if assignment.is_element:
            values = [derived_from(HIDDEN, *values)]
        elif assignment.appends:
            values = [*before, *values] if assignment.is_array else ["".join(before[:1]) + values[0]]
        self._budget.spend(len(values), sum(map(len, values)))
        self.state = self.state.assign(assignment.name, *values)

    def _split(self, word: Word) -> list[str]:
        fields: list[list[str]] = [[]]
        for part in word:
            values = self._values(part)
            if isinstance(part, Arithmetic) or part.quoted:
                pieces: list[str | None] = list(values)
            elif isinstance(part, Text):
                pieces = [as_glob(part.text)]
            else:
                pieces = [as_glob(piece) or None for value in values for piece in self._separate(value)]
            for position, piece in enumerate(pieces):
                if position:
                    fields.append([])
                if piece is not None:
                    fields[-1].append(piece)
        return [without_stray_brackets("".join(field)) for field in fields if field]

    def _separate(self, value: str) -> list[str]:
        separators = "".join(self.state.lookup("IFS"))
        if has_holes(separators) or len(separators) > 16:
            return [derived_from(HIDDEN, value)]
        for separator in separators[1:]:
            value = value.replace(separator, separators[0])
        if not separators:
            return [value]
        self._budget.spend(value.count(separators[0]))
        return value.split(separators[0])

    def _values(self, part: Part) -> tuple[str, ...]:
        values: tuple[str, ...]
        if isinstance(part, Text):
            values = (part.text,)
        elif isinstance(part, Substitution):
            values = (self._substitute(part, self.state),)
        elif isinstance(part, Arithmetic):
            self.text(part.expression)
            values = (NAME,)
        else:
            values = self._parameter(part)
        self._budget.spend(len(values) or 1, sum(map(len, values)))
        return values

    def _parameter(self, parameter: Parameter) -> tuple[str, ...]:
        argument = self.text(parameter.argument)
        values = self._selected(parameter)
        operator = parameter.operator
        if parameter.prefix == "#":
            return (NAME,)
        if operator == "@" and argument == "P":
            raise Unparsable("a prompt expansion can run commands")
        if operator in ("", "?", ":?"):
            return values
        # An inherited variable is taken to be unset when the command gives a default for it.
        unset = parameter.name not in self.state.variables and values in ((UNKNOWN,), (CONTENT,))
        empty = unset or not any(values)
        if operator in ("+", ":+"):
            return ("",) if empty and not unset and operator == ":+" else (argument,)
        if operator in ("-", ":-", "=", ":="):
            if empty and operator.endswith("="):
                self.state = self.state.assign(parameter.name, argument)
            return (argument,) if empty else values
        if operator == ":" and (parameter.name in "@*" or parameter.index in ("@", "*")):
            return (derived_from(HIDDEN, *values),)
        return tuple(self._edited(value, operator, argument) for value in values)

    def _selected(self, parameter: Parameter) -> tuple[str, ...]:
        name, index = parameter.name, parameter.index
        if name in ("@", "*"):
            name, index = "@", name
        values = self.state.lookup(name)
        if parameter.prefix == "!":
            if index or parameter.operator in ("*", "@"):
                return (NAME,) if index else (HIDDEN,)
            target = "".join(values[:1])
            values = self.state.lookup(target) if target.isidentifier() else (derived_from(HIDDEN, target),)
        if index == "@":
            return values
        if index == "*":
            return ("".join(self.state.lookup("IFS"))[:1].join(values),) if parameter.quoted else values
        if index is None:
            return values[:1] or ("",)
        if len(values) == 1 and has_holes(values[0]):
            return values
        if index.isascii() and index.isdigit():
            return values[int(index[:9]) :][:1] or ("",)
        return (derived_from(HIDDEN, *values),)

    def _edited(self, value: str, operator: str, argument: str) -> str:
        if is_unresolved(value) or value == NAME:
            return value
        if len(value) + len(argument) > _MAX_EDITED_LENGTH or has_holes(argument):
            return derived_from(HIDDEN, argument)
        if operator[0] in "#%":
            self._budget.spend(len(value) ** 2 * len(argument) // 256)
            return _trimmed(value, operator, without_globs(argument))
        if operator[0] == "/":
            old, _, new = argument.partition("/")
            if old and as_glob(old) == old and old[0] not in "#%":
                return value.replace(old, new, 1 if operator == "/" else -1)
        elif operator == ":" and (bounds := _SLICE.fullmatch(argument)):
            rest = value[int(bounds[1] or 0) :]
            return rest[: int(bounds[2])] if bounds[2] else rest
        elif operator[0] in "^," and not argument:
            length = len(value) if len(operator) == 2 else 1
            return (str.upper if operator[0] == "^" else str.lower)(value[:length]) + value[length:]
        return HIDDEN


def _trimmed(value: str, operator: str, pattern: str) -> str:
    lengths = range(len(value) + 1)
    for length in reversed(lengths) if len(operator) == 2 else lengths:
        cut = length if operator[0] == "#" else len(value) - length
        removed, kept = (value[:cut], value[cut:]) if operator[0] == "#" else (value[cut:], value[:cut])
        if matches(removed, pattern):
            return kept
    return value
