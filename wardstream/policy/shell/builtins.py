"""Commands that change the shell itself, and small programs whose output can be worked out."""

import re
from collections.abc import Callable
from posixpath import basename, dirname
from typing import NamedTuple

from wardstream.policy.shell.escapes import printf, unescape
from wardstream.policy.shell.inspection import Inspection
from wardstream.policy.shell.options import split_arguments
from wardstream.policy.shell.state import State
from wardstream.policy.shell.values import (
    CONTENT,
    HIDDEN,
    NAME,
    UNKNOWN,
    derived_from,
    has_holes,
    is_unresolved,
)

_ECHO_OPTION = re.compile(r"-[neE]+")


class Invocation(NamedTuple):
    name: str
    words: list[str]
    state: State
    stdin: str | None
    found: Inspection

    @property
    def operands(self) -> list[str]:
        return [operand.text for operand in split_arguments(self.words, ()).operands]


Effect = tuple[State, str]  # the state afterwards, and what is printed


def _cd(call: Invocation) -> Effect:
    state = call.state
    target = (call.operands or state.lookup("HOME") or [""])[0]
    if target == "-":
        target = "".join(state.lookup("OLDPWD"))
    elif "CDPATH" in state.variables and not target.startswith(("/", ".", "~")):
        target = HIDDEN
    call.found.mention(target, state)
    if call.name == "pushd":
        state = state.assign("DIRSTACK", state.cwd, *state.variables.get("DIRSTACK", ())[:32])
    return state.moved_to(call.found.locate(target, state)), ""


def _popd(call: Invocation) -> Effect:
    top, *rest = call.state.variables.get("DIRSTACK") or (UNKNOWN,)
    return call.state.assign("DIRSTACK", *rest).moved_to(call.found.locate(top, call.state)), ""


def _declare(call: Invocation) -> Effect:
    state = call.state
    for word in call.operands:
        name, equals, value = word.partition("=")
        if equals:
            state = state.assign(name, value)
    return state, "" if call.operands else CONTENT


def _unset(call: Invocation) -> Effect:
    state = call.state
    for name in call.operands:
        state = state.assign(name, " \t\n") if name == "IFS" else state.assign(name)
    return state, ""


def _set(call: Invocation) -> Effect:
    words = call.words
    if "--" in words:
        return call.state.assign("@", *words[words.index("--") + 1 :]), ""
    if words and not words[0].startswith(("-", "+")):
        return call.state.assign("@", *words), ""
    return call.state, "" if words else CONTENT


def _shift(call: Invocation) -> Effect:
    values = call.state.lookup("@")
    count = (call.words or ["1"])[0]
    if "@" not in call.state.variables:
        return call.state, ""
    if count.isascii() and count.isdigit():
        return call.state.assign("@", *values[int(count[:9]) :]), ""
    return call.state.assign("@", HIDDEN), ""


def _read(call: Invocation) -> Effect:
    takes_value = ("-a", "-d", "-n", "-N", "-p", "-u", *(["-t"] if call.name == "read" else []))
    arguments = split_arguments(call.words, takes_value)
    names = [operand.text for operand in arguments.operands] + arguments.values("-a") or ["REPLY"]
    lines = list(dict.fromkeys(filter(None, (call.stdin or UNKNOWN).split("\n", 64))))
    if len(lines) == 1 and len(names) == 1:
        value = lines[0].strip()
    else:
        value = derived_from(*lines) if any(map(has_holes, lines)) else HIDDEN
    state = call.state
    for name in names:
        state = state.assign(name, value)
    return state, ""


def _echo(call: Invocation) -> Effect:
    words = call.words
    count = next((at for at, w in enumerate(words) if not _ECHO_OPTION.fullmatch(w)), len(words))
    # sh and zsh read escapes even without -e.
    text = unescape(" ".join(words[count:]), call.found.budget, like_echo=True)
    return call.state, text if "n" in "".join(words[:count]) else text + "\n"


def _printf(call: Invocation) -> Effect:
    words, variable = call.words, None
    if words[:1] == ["-v"] and len(words) > 1:
        variable, words = words[1], words[2:]
    template, *arguments = words[words[:1] == ["--"] :] or [""]
    text = printf(template, arguments, call.found.budget)
    return (call.state.assign(variable, text), "") if variable else (call.state, text)


def _mktemp(call: Invocation) -> Effect:
    arguments = split_arguments(call.words, ("-p", "--suffix"))
    template = arguments.operands[0].text if arguments.operands else "tmp."
    in_temporary = not arguments.operands or arguments.has("-t", "--tmpdir")
    folder = (arguments.values("-p", "--tmpdir") or ["/tmp" if in_temporary else ""])[0]
    path = (f"{folder}/" if folder else "") + template.rstrip("X") + NAME
    call.found.touch(path, "create", call.state)
    return call.state, path


def _path_part(call: Invocation) -> Effect:
    path = "".join(call.operands[:1])
    if call.name in ("realpath", "readlink"):
        return call.state, call.found.locate(path, call.state)
    if call.name == "dirname":
        parent = dirname(path.rstrip("/") or path) or "."
        return call.state, path if is_unresolved(basename(path)) else parent
    name = basename(path.rstrip("/")).removesuffix("".join(call.operands[1:2]))
    return call.state, NAME if name == UNKNOWN else name or "/"


def _seq(call: Invocation) -> Effect:
    return call.state, HIDDEN if any(word.startswith(("-f", "-s", "--")) for word in call.words) else NAME


BUILTINS: dict[str, Callable[[Invocation], Effect]] = {
    "cd": _cd,
    "pushd": _cd,
    "popd": _popd,
    "unset": _unset,
    "set": _set,
    "shift": _shift,
    "echo": _echo,
    "printf": _printf,
    "mktemp": _mktemp,
    "seq": _seq,
    "pwd": lambda call: (call.state, call.state.cwd + "\n"),
    "which": lambda call: (call.state, "".join(f"/usr/bin/{basename(name)}\n" for name in call.operands)),
    **dict.fromkeys(["export", "declare", "local", "readonly", "typeset"], _declare),
    **dict.fromkeys(["read", "mapfile", "readarray"], _read),
    **dict.fromkeys(["dirname", "basename", "realpath", "readlink"], _path_part),
}
