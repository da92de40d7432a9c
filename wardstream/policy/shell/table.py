"""Finds what the command table says about one program and its arguments."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from fnmatch import translate
from importlib.resources import files
from typing import Any

import yaml

from wardstream.policy.shell.assessment import CRITICAL, Assessment
from wardstream.policy.shell.options import Arguments, Operand, spells, split_arguments
from wardstream.policy.shell.rows import CommandRow, OperandRole, OptionRole, Output
from wardstream.policy.shell.values import HIDDEN, is_unresolved, without_globs

_RUNS_ITS_OPERANDS = frozenset({"command", "container_command", "script", "shell", "code", "ssh", "xargs"})


def load_table(name: str) -> Any:
    text = (files(__package__) / "tables" / f"{name}.yaml").read_text(encoding="utf-8")
    return yaml.load(text, Loader=getattr(yaml, "CSafeLoader", yaml.SafeLoader))


BUILT_IN_ROWS = [
    CommandRow.model_validate(row)
    for name in ("system", "files", "git", "network", "infrastructure", "runners", "development")
    for row in load_table(name)
]


@dataclass(slots=True)
class Entry:
    """The matching rows, merged: each field comes from the first row that sets it."""

    arguments: Arguments
    operands: list[str]  # after the subcommand
    assessment: Assessment | None = None
    role: OperandRole | None = None
    skip: int = 0
    option_values: list[tuple[OptionRole, str]] = field(default_factory=list)
    prints: Output | None = None
    network: bool = False
    hides_intent: bool = False  # a word that is not known may be the one that makes it critical
    is_users: bool = False  # the assessment is from a row of the user's, which has the last word

    def values(self, role: OptionRole) -> list[str]:
        return [value for value_role, value in self.option_values if value_role == role]


def _any_glob(globs: Iterable[str]) -> re.Pattern[str]:
    return re.compile("|".join(map(translate, globs)), re.IGNORECASE)


class _Rule:
    def __init__(self, row: CommandRow, *, is_users: bool = False) -> None:
        self.row = row
        self.is_users = is_users
        self.subcommands: dict[str, list[list[str]]] = {}
        for phrase in row.subcommands:
            self.subcommands.setdefault(phrase.split()[0], []).append(phrase.split())
        self.is_critical = row.action_type in CRITICAL
        self.is_conditional = bool(row.options or row.arguments or row.unless or row.min_operands)
        self.takes_value = frozenset([*row.value_options, *row.option_roles])
        self.assessment = row.action_type and Assessment(
            row.action_type, row.id, row.why or "matches a row of the command table"
        )
        self._arguments = _any_glob(row.arguments) if row.arguments else None
        self._flags = [option for option in row.options if "=" not in option]
        valued = (option.split("=", 1) for option in row.options if "=" in option)
        self._valued = [(name, _any_glob([glob])) for name, glob in valued]

    def subcommand_end(self, operands: list[Operand], words: Sequence[str]) -> int | None:
        """The position after this row's subcommand, if the words have it."""
        for start, first in enumerate(operands[:8]):
            for phrase in self.subcommands.get(first.text, ()):
                candidates = operands[start : start + len(phrase)]
                if [operand.text for operand in candidates] == phrase:
                    return candidates[-1].position + 1
            # An option that the table does not know may have taken this word as its value.
            if not (self.is_critical and first.position and words[first.position - 1].startswith("-")):
                break
        return None

    def applies(self, arguments: Arguments, operands: list[str]) -> bool:
        if len(operands) < self.row.min_operands:
            return False
        if self.row.options and not (arguments.has(*self._flags) or self._has_value(arguments)):
            return False
        if self._arguments and not any(self._arguments.match(without_globs(text)) for text in operands):
            return False
        if not self.row.unless:
            return True
        given = {option.name for option in arguments.options if option.value not in ("none", "false")}
        return not any(name in given and f"--no-{name[2:]}" not in given for name in self.row.unless)

    def _has_value(self, arguments: Arguments) -> bool:
        return bool(self._valued) and any(
            glob.match(without_globs(value))
            for name, glob in self._valued
            for value in arguments.values(name)
        )


class Program:
    """The rows that name one program."""

    def __init__(self, rules: list[_Rule]) -> None:
        self._rules = rules
        self._without_subcommand = [place for place, rule in enumerate(rules) if not rule.subcommands]
        self._by_first_word: dict[str, list[int]] = {}
        for place, rule in enumerate(rules):
            for word in rule.subcommands:
                self._by_first_word.setdefault(word, []).append(place)
        self._takes_value = frozenset[str]().union(*(r.takes_value for r in rules if not r.subcommands))
        self._has_critical_subcommands = any(rule.is_critical and rule.subcommands for rule in rules)

    def entry(self, words: Sequence[str]) -> Entry:
        arguments = split_arguments(words, self._takes_value)
        places = set(self._without_subcommand)
        for operand in arguments.operands[:8]:
            places.update(self._by_first_word.get(operand.text, ()))
        ends: dict[_Rule, int] = {}
        for place in sorted(places):
            if not (rule := self._rules[place]).subcommands:
                ends[rule] = 0
            else:
                end = rule.subcommand_end(arguments.operands, words)
                if end and not (rule.is_critical and words[end:] == ["--help"]):
                    ends[rule] = end
        start = min(filter(None, ends.values()), default=0)
        entry = self._merge(ends, start, self._split(words, ends, start, arguments))
        if self._has_critical_subcommands and arguments.operands:
            entry.hides_intent = is_unresolved(arguments.operands[0].text)
        if start and any(end and rule.is_critical for rule, end in ends.items()):
            entry.hides_intent |= any(word.lstrip("-").startswith(HIDDEN) for word in words)
        return entry

    def _split(self, words: Sequence[str], ends: dict[_Rule, int], start: int, plain: Arguments) -> Arguments:
        """A row with no subcommand describes the options before one; the others, the options after."""
        layout = next((rule for rule in ends if rule.row.operands and not rule.is_conditional), None)
        limit = None
        if layout and layout.row.operands in _RUNS_ITS_OPERANDS:
            start = ends[layout] or start
            limit = layout.row.skip
        if not start:
            return plain if limit is None else split_arguments(words, self._takes_value, max_operands=limit)
        takes_value = frozenset[str]().union(*(rule.takes_value for rule in ends if rule.subcommands))
        before = split_arguments(words[:start], self._takes_value)
        after = split_arguments(words, takes_value, start=start, max_operands=limit)
        return Arguments(before.options + after.options, before.operands + after.operands)

    def _merge(self, ends: dict[_Rule, int], start: int, arguments: Arguments) -> Entry:
        def operands_from(position: int) -> list[str]:
            return [operand.text for operand in arguments.operands if operand.position >= position]

        entry = Entry(arguments, operands_from(start))
        roles: dict[tuple[bool, str], OptionRole] = {}
        for rule, end in ends.items():
            row = rule.row
            if rule.is_conditional and not rule.applies(arguments, operands_from(end)):
                continue
            if rule.assessment and not entry.assessment:
                entry.assessment, entry.is_users = rule.assessment, rule.is_users
            entry.prints = entry.prints or row.prints
            entry.network |= row.network
            if row.operands and not entry.role:
                entry.role, entry.skip, entry.operands = row.operands, row.skip, operands_from(end or start)
            for name, role in row.option_roles.items():
                roles.setdefault((bool(end), name), role)
        for option in arguments.options if roles else ():
            side = 0 < start <= option.position
            spelled = (r for (after, name), r in roles.items() if after == side and spells(option.name, name))
            if option.value is not None and (found := roles.get((side, option.name)) or next(spelled, None)):
                entry.option_values.append((found, option.value))
        return entry


_BUILT_IN_RULES = [_Rule(row) for row in BUILT_IN_ROWS]


class CommandTable:
    """The user's rows come first, except that one with a built-in row's id takes that row's place."""

    def __init__(self, user_rows: Sequence[CommandRow]) -> None:
        own = {row.id: _Rule(row, is_users=True) for row in user_rows}
        built_in = [own.pop(rule.row.id, rule) for rule in _BUILT_IN_RULES]
        by_name: dict[str, list[_Rule]] = {}
        for rule in [*own.values(), *built_in]:
            for name in rule.row.programs:
                by_name.setdefault(name.lower(), []).append(rule)
        self._programs = {name: Program(rules) for name, rules in by_name.items()}

    def known_name(self, name: str) -> str | None:
        """The table's name for a program: python3.12 is python, and mkfs.ext4 is `mkfs.*`."""
        if (name := name.lower().removesuffix(".exe")) in self._programs:
            return name
        unversioned = name[0:1] + name[1:].partition("@")[0].rstrip("0123456789.-")
        candidates = (unversioned, name.partition(".")[0] + ".*")
        return next((candidate for candidate in candidates if candidate in self._programs), None)

    def entry(self, name: str, words: Sequence[str]) -> Entry:
        return self._programs[name].entry(words)
