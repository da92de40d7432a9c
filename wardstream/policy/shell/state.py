"""What a shell remembers between commands."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from wardstream.policy.shell.budget import TooComplex
from wardstream.policy.shell.values import CONTENT, HIDDEN, HOME, NAME, SOMEWHERE, UNKNOWN

_MAX_STATES = 16
_MAX_VARIABLES = 512
_SECRET_NAME = re.compile(r"TOKEN|SECRET|PASSW|CREDENTIAL|_KEY$")
_INHERITED = {
    "HOME": HOME,
    "IFS": " \t\n",
    "SHELL": "/bin/sh",
    "BASH": "/bin/bash",
    "0": "sh",
    "TMPDIR": "/tmp/",
    "XDG_CACHE_HOME": f"{HOME}/.cache",
    "XDG_CONFIG_HOME": f"{HOME}/.config",
    "XDG_DATA_HOME": f"{HOME}/.local/share",
    "XDG_STATE_HOME": f"{HOME}/.local/state",
    "ZDOTDIR": HOME,
    "CLAUDE_CONFIG_DIR": f"{HOME}/.claude",
    "CODEX_HOME": f"{HOME}/.codex",
    "WARDSTREAM_HOME": f"{HOME}/.local/state/wardstream",
    "WARDSTREAM_CONFIG": f"{HOME}/.local/state/wardstream/wardstream.yaml",
    "WARDSTREAM_URL": "http://127.0.0.1:8019",
    **dict.fromkeys(["$", "!", "?", "#", "RANDOM", "SECONDS", "BASHPID", "PPID", "UID", "USER"], NAME),
}


@dataclass(frozen=True, slots=True)
class State:
    """Every variable is an array; `@` holds the positional parameters."""

    cwd: str
    variables: Mapping[str, tuple[str, ...]]
    elsewhere: bool = False  # on another host or in a container, where the workspace means nothing

    def lookup(self, name: str) -> tuple[str, ...]:
        if name in self.variables:
            return self.variables[name]
        if name.isdigit() and name != "0" and "@" in self.variables:
            return self.variables["@"][int(name[:9]) - 1 :][:1]
        if name == "PWD":
            return (self.cwd,)
        return (_INHERITED.get(name) or (CONTENT if _SECRET_NAME.search(name) else UNKNOWN),)

    def assign(self, name: str, *values: str) -> "State":
        if len(self.variables) > _MAX_VARIABLES:
            raise TooComplex("the command sets too many variables")
        return State(self.cwd, {**self.variables, name: values}, self.elsewhere)

    def moved_to(self, cwd: str) -> "State":
        variables = {name: value for name, value in self.variables.items() if name != "PWD"}
        return State(cwd, {**variables, "OLDPWD": (self.cwd,)}, self.elsewhere)


ELSEWHERE = State(SOMEWHERE, {}, elsewhere=True)


def distinct(states: Iterable[State]) -> list[State]:
    """The states that the shell may be in. Too many become one, which forgets what they disagree on."""
    kept: list[State] = []
    for state in states:
        if not any(state is other or state == other for other in kept):
            kept.append(state)
        if len(kept) > _MAX_STATES:
            kept = [_blend(kept)]
    return kept


def _blend(states: list[State]) -> State:
    first = states[0]
    names = {name: None for state in states for name in state.variables}
    variables = {
        name: first.lookup(name) if all(s.lookup(name) == first.lookup(name) for s in states) else (HIDDEN,)
        for name in names
    }
    cwd = first.cwd if all(state.cwd == first.cwd for state in states) else f"/{HIDDEN}"
    return State(cwd, variables, first.elsewhere)
