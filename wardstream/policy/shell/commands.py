"""Runs one simple command in the abstract: expands it, redirects it, and finds what its name refers to."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

from wardstream.policy.shell import checks, programs, runners
from wardstream.policy.shell.assessment import CRITICAL
from wardstream.policy.shell.builtins import BUILTINS, Invocation
from wardstream.policy.shell.expansion import Expander
from wardstream.policy.shell.inspection import STANDARD_INPUT, Inspection
from wardstream.policy.shell.scanner import DECLARATIONS, parse
from wardstream.policy.shell.state import State
from wardstream.policy.shell.syntax import Command, Node, Parameter, Redirect, Substitution, Text, Word
from wardstream.policy.shell.table import CommandTable
from wardstream.policy.shell.values import CONTENT, FETCHED, HIDDEN, UNKNOWN, derived_from, has_holes, quote
from wardstream.policy.shell.vocabulary import TOOL_VARIABLES, tokens_of

_FILLERS = frozenset({"bin", "binary", "cmd", "exe", "exec", "executable", "path", "venv", "system", "host"})


class Outcome(NamedTuple):
    states: list[State]  # every state that the shell may be in afterwards
    printed: str = ""


class CommandRunner(ABC):
    def __init__(self, table: CommandTable, found: Inspection) -> None:
        self.found = found
        self.functions: dict[str, list[Node]] = {}
        self.postponed: list[tuple[str, Node, State]] = []
        self.first: Command | None = None  # the one command that is sure to run
        self.called: set[str] = set()
        self.jumps: list[State] = []  # the states at each break, continue and return
        self._locals: list[list[str]] = []
        self._table = table
        self._aliases: dict[str, str] = {}
        self._active: set[str] = set()
        self._consumers: list[Node] = []
        self._pipes = 0

    @abstractmethod
    def run(self, node: Node, states: list[State], stdin: str | None) -> Outcome: ...

    def run_script(self, text: str, state: State, stdin: str | None) -> str:
        return self._evaluate(text, state, stdin).printed

    def run_program(self, words: list[str], state: State, stdin: str | None) -> str:
        return self._dispatch(words, state, stdin).printed

    def _evaluate(self, text: str, state: State, stdin: str | None) -> Outcome:
        if FETCHED in text or text.strip() == HIDDEN:
            self.found.report(checks.RUNS_DOWNLOAD if FETCHED in text else checks.RUNS_DECODED)
            return Outcome([state], UNKNOWN)
        if HIDDEN in text:
            self.found.report(checks.UNRESOLVED)
        if CONTENT in text:
            self.found.note_run_of_what_was_read("shell")
        return self.run(parse(text, self.found.budget), [state], stdin)

    def expander(self, state: State, stdin: str | None) -> Expander:
        return Expander(state, self.found.budget, lambda part, now: self._substitute(part, now, stdin))

    def _substitute(self, part: Substitution, state: State, stdin: str | None) -> str:
        if part.kind == "$":
            return self.run(part.body, [state], stdin).printed.replace("\0", "").rstrip("\n")
        self._pipes += 1
        path = f"/dev/fd/{100 + self._pipes}"
        if part.kind == "<":
            self.found.store(path, self.run(part.body, [state], stdin).printed, state)
        else:
            self._consumers.append(part.body)
        return path

    def run_command(self, command: Command, state: State, stdin: str | None) -> Outcome:
        expander = self.expander(state, stdin)
        words = expander.fields(command.words)
        state = expander.state
        if words[:1] == [UNKNOWN]:
            words[0] = self._tool_in_variable(command.words[0], words[1:], state)
        for assignment in command.assignments:
            expander.assign(assignment)
            runners.check_variable(self, assignment.name, expander.state)
        declares = bool(words) and words[0] in DECLARATIONS
        if declares and any(word.startswith("-") and "n" in word for word in words):
            self.found.report(checks.UNRESOLVED)  # a name reference makes one variable stand for another
        if declares and self._locals and words[0] in ("local", "declare", "typeset") and "-g" not in words:
            self._locals[-1] += [assignment.name for assignment in command.assignments] + words[1:]
        assigned = expander.state

        def run_words(fed: str | None) -> Outcome:
            if not words:
                return Outcome([assigned], "" if command.assignments or fed is stdin else fed or "")
            outcome = self._call(words, assigned, fed)
            if declares:
                return Outcome(outcome.states, "" if command.assignments else outcome.printed)
            if not command.assignments:
                return outcome
            names = [assignment.name for assignment in command.assignments]
            return Outcome([_restored(after, state, names) for after in outcome.states], outcome.printed)

        outcome = self.redirected(command.redirects, state, stdin, run_words)
        if command is self.first and words[:1] in (["cat"], ["echo"], ["printf"]) and not self.found.runs:
            texts = self.found.contents
            self.found.replaced = {path for path in self.found.overwritten if not has_holes(texts[path])}
        return outcome

    def _tool_in_variable(self, word: Word, arguments: list[str], state: State) -> str:
        """An inherited `$PYTHON` is python, unless the arguments would be a disaster if it were `rm`."""
        parts = [part for part in word if not isinstance(part, Text) or part.text]
        if len(parts) != 1 or not isinstance(variable := parts[0], Parameter):
            return UNKNOWN
        if variable.prefix or variable.operator or variable.name in state.variables:
            return UNKNOWN
        if any(re.fullmatch(r"-[a-zA-Z]?[rR][a-zA-Z]?|--recursive", one) for one in arguments):
            paths = (one for one in arguments if not one.startswith("-"))
            if any(self.found.judge(one, "delete_tree", state).action_type in CRITICAL for one in paths):
                return UNKNOWN
        names = [one.rstrip("0123456789") for one in tokens_of(variable.name) if one not in _FILLERS]
        return TOOL_VARIABLES.get(names[0], UNKNOWN) if len(names) == 1 else UNKNOWN

    def redirected(
        self,
        redirects: list[Redirect],
        state: State,
        stdin: str | None,
        body: Callable[[str | None], Outcome],
    ) -> Outcome:
        found = self.found
        expander = self.expander(state, stdin)
        outputs: list[tuple[str, bool]] = []
        for redirect in redirects:
            operator = redirect.operator
            if operator.startswith("<<"):
                stdin = expander.text(redirect.target) + "\n" * (operator == "<<<")
                continue
            for path in expander.fields([redirect.target]):
                if operator.endswith("&") and (path.rstrip("-").isdigit() or path == "-"):
                    if operator == "<&" and path not in ("0", "-"):
                        stdin = UNKNOWN
                    continue
                found.touch(path, "read" if operator in ("<", "<&") else "write", state)
                if operator[0] == "<":
                    stdin = found.text_of(path, state, stdin)
                elif redirect.descriptor in ("", "1"):
                    outputs.append((path, operator.endswith(">>")))
        consumers, self._consumers = self._consumers, []
        outcome = body(stdin)
        for path, appends in outputs:
            found.note_output(path, outcome.printed, state, appends=appends)
        for consumer in consumers:
            self.run(consumer, [state], outcome.printed or derived_from(stdin or ""))
        diverted = any(path not in ("/dev/stdout", "/dev/fd/1") for path, _ in outputs)
        return Outcome(outcome.states) if diverted else outcome

    def _call(self, words: list[str], state: State, stdin: str | None) -> Outcome:
        name = words[0]
        if name in self._aliases:
            # An alias does not expand inside itself, and may not be in force at all.
            text = self._aliases.pop(name)
            self._evaluate(" ".join([text, *map(quote, words[1:])]), state, stdin)
            self._aliases[name] = text
        if name not in self.functions:
            return self._dispatch(words, state, stdin)
        if name in self._active:
            self.found.report(checks.RECURSION)
            return Outcome([state])
        # The definition may have been skipped, and then the program of that name runs.
        if self._table.known_name(name):
            self._dispatch(words, state, stdin)
        outcomes = [
            self.call_function(name, body, state.assign("@", *words[1:]), stdin)
            for body in list(self.functions[name])
        ]
        states = [_restored(after, state, ["@"]) for outcome in outcomes for after in outcome.states]
        return Outcome(states, outcomes[-1].printed)

    def call_function(self, name: str, body: Node, state: State, stdin: str | None) -> Outcome:
        self.called.add(name)
        self._active.add(name)
        self._locals.append([])
        earlier_jumps = len(self.jumps)
        states, printed = self.run(body, [state], stdin)
        states = states + self.jumps[earlier_jumps:]
        del self.jumps[earlier_jumps:]
        self._active.discard(name)
        names = self._locals.pop()
        self.found.budget.spend(len(states) * (1 + len(names) // 8))
        return Outcome([_restored(after, state, names) for after in states], printed)

    def _dispatch(self, words: list[str], state: State, stdin: str | None) -> Outcome:
        if not words:
            return Outcome([state])
        budget = self.found.budget
        budget.spend(4 + 2 * len(words), sum(map(len, words)))
        name, *arguments = words
        with budget:
            if name in BUILTINS:
                after, printed = BUILTINS[name](Invocation(name, arguments, state, stdin, self.found))
                return Outcome([after], printed)
            if name in ("command", "builtin"):
                if arguments[:1] in (["-v"], ["-V"]):
                    return self._dispatch(["which", *arguments[1:]], state, stdin)
                rest = arguments[1:] if arguments[:1] in (["-p"], ["--"]) else arguments
                return self._dispatch([name, *rest] if rest != arguments else rest, state, stdin)
            if name in ("break", "continue", "return"):
                self.jumps.append(state)
            if name == "eval":
                return self._evaluate(" ".join(arguments[arguments[:1] == ["--"] :]), state, stdin)
            if name in ("source", ".") and arguments:
                return self._source(arguments, state, stdin)
            if name in ("alias", "trap"):
                self._postpone(name, arguments, state)
                return Outcome([state])
            return Outcome([state], programs.run(self, self._table, words, state, stdin))

    def _source(self, arguments: list[str], state: State, stdin: str | None) -> Outcome:
        path = arguments[0]
        self.found.report(checks.UNKNOWN_PROGRAM)
        self.found.mention(path, state)
        runners.note_script(self, path, "shell", arguments[1:], state)
        if path in STANDARD_INPUT or path.startswith("/dev/fd/"):
            self.found.note_run_of_what_was_read("shell")
        text = self.found.text_of(path, state, stdin)
        if text.strip() in (CONTENT, UNKNOWN) and not path.startswith(("/dev/", "/proc/")):
            return Outcome([state], UNKNOWN)
        return self._evaluate(text, state, None)

    def _postpone(self, name: str, arguments: list[str], state: State) -> None:
        """Aliases and traps run later, perhaps after this command has ended."""
        operands = [word for word in arguments if not word.startswith("-")]
        if name == "trap":
            texts = operands[:1] if len(operands) > 1 else []
        else:
            defined = dict(word.split("=", 1) for word in operands if "=" in word)
            self._aliases.update(defined)
            texts = list(defined.values())
        self.postponed += [("", parse(text, self.found.budget), state) for text in texts]


def _restored(state: State, before: State, names: list[str]) -> State:
    dropped = set(names)
    variables = {name: value for name, value in state.variables.items() if name not in dropped}
    variables.update((name, before.variables[name]) for name in names if name in before.variables)
    return State(state.cwd, variables, state.elsewhere)
