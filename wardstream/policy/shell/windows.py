"""A shallow reading of cmd and PowerShell: what is deleted, and which other programs are run."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal

from wardstream.policy.shell import checks
from wardstream.policy.shell.drives import as_posix
from wardstream.policy.shell.inspection import Call, Shell
from wardstream.policy.shell.state import State
from wardstream.policy.shell.values import (
    CONTENT,
    FETCHED,
    HIDDEN,
    HOME,
    NAME,
    UNKNOWN,
    as_glob,
    without_globs,
)
from wardstream.policy.shell.vocabulary import DATABASES, RESOURCES, tokens_of

Dialect = Literal["batch", "powershell"]

_TOKENS = {
    "batch": re.compile(r'(?:"[^"\n]*+"?|[^\s"&|()]++)++|&&|\|\||[&|()\n]'),
    "powershell": re.compile(
        r"""<#.*?(?:#>|\Z)|#[^\n]*+|(?:"[^"]*+"?|'[^']*+'?|\$\{[^}\s]{0,80}+\}|[^\s"'&|(){};,=]++)++"""
        r"|&&|\|\||[&|(){};=\n]",
        re.DOTALL,
    ),
}
_VARIABLE = {
    "batch": re.compile(r"%~dp0|%(\w{1,80})%|%%?~?[a-z]*([a-z0-9])", re.IGNORECASE),
    "powershell": re.compile(r"\$\{?(?:env:)?(\w{1,80})\}?(?:\.(?:FullName|Path|Name)\b)?()", re.IGNORECASE),
}
_INHERITED = {
    **dict.fromkeys(["home", "userprofile", "homepath"], HOME),
    **dict.fromkeys(["temp", "tmp"], "/tmp"),
    **dict.fromkeys(["pwd", "cd", "psscriptroot", ""], "."),
    **dict.fromkeys(["true", "false", "null"], NAME),
}
_ENDS = frozenset({"&&", "||", "&", "|", "(", ")", "{", "}", ";", "\n"})
_DELETES = frozenset({"remove-item", "ri", "rm", "rmdir", "rd", "del", "erase"})
_LISTS = frozenset({"get-childitem", "gci", "ls", "dir", "get-item", "gi", "resolve-path"})
_MOVES_TO = frozenset({"cd", "chdir", "pushd", "set-location", "sl", "push-location"})
_PRINTS = frozenset({"echo", "rem", "write-output", "write-host", "get-help", "help", "get-command", "for"})
_WIPES_DISK = frozenset({"format", "format-volume", "clear-disk", "remove-partition", "initialize-disk"})
_IN_THE_SHELL = frozenset({"module", "variable", "alias", "job", "event", "psdrive", "pssession", "typedata"})
_TAKES_A_VALUE = ("-erroraction", "-ea", "-filter", "-include", "-exclude", "-depth", "-errorvariable")
_START_VALUES = (
    "-executionpolicy",
    "-ep",
    "-windowstyle",
    "-workingdirectory",
    "-wd",
    "-version",
    "-outputformat",
)
_NO_FILE = re.compile(r"(?:env|variable|alias|function):", re.IGNORECASE)
_SWITCHES = re.compile(r"(?:/{1,2}[a-z?](?::\S{1,8})?)+", re.IGNORECASE)
_DOTNET_DELETE = re.compile(r"\[(?:system\.)?io\.(?:directory|file)\]::delete$")
_FETCHES = re.compile(r"\b(?:iwr|irm|invoke-webrequest|invoke-restmethod|downloadstring|curl|wget)\b", re.I)
_JOINED = re.compile(
    r"\(\s*+join-path\s++(?:-path\s++)?([^\s()]++)\s++(?:-childpath\s++)?([^\s()]++)\s*+\)", re.I
)


def cmd(call: Call) -> None:
    words = call.words
    at = next((at for at, word in enumerate(words) if word.lower().lstrip("/")[:1] in ("c", "k")), None)
    if at is None:
        run(call.shell, call.stdin or "", "batch", call.state)
        return
    rest = [*filter(None, [words[at].lstrip("/")[1:]]), *words[at + 1 :]]
    run(call.shell, _joined(rest), "batch", call.state)


def powershell(call: Call) -> None:
    words = call.words
    while words and words[0][:1] in ("-", "/") and words[0].count("/") <= 1 and words[0] != "-":
        option, words = "-" + words[0].lower().lstrip("-/"), words[1:]
        if "-command".startswith(option) or "-file".startswith(option):
            break
        if option == "-ec" or "-encodedcommand".startswith(option):
            call.found.report(checks.RUNS_DECODED)
            return
        if (len(option) > 2 and any(name.startswith(option) for name in _START_VALUES)) or option == "-w":
            words = words[1:]
    text = call.stdin or "" if words in ([], ["-"]) else " ".join(words)
    run(call.shell, text, "powershell", call.state)


def _joined(words: Sequence[str]) -> str:
    return words[0] if len(words) == 1 else " ".join(f'"{one}"' if " " in one else one for one in words)


def run(shell: Shell, text: str, dialect: Dialect, state: State) -> None:
    found = shell.found
    found.budget.spend(characters=len(text))
    if FETCHED in text or HIDDEN in text:
        found.report(checks.RUNS_DOWNLOAD if FETCHED in text else checks.RUNS_DECODED)
        return
    if text.strip() == CONTENT:
        found.note_run_of_what_was_read(dialect)
        return
    escape = "^" if dialect == "batch" else "`"
    text = without_globs(text).replace("\r", "").replace(f"{escape}\n", " ").replace(escape, "")
    with found.budget:
        _Reader(shell, dialect, state, text).read()


class _Reader:
    def __init__(self, shell: Shell, dialect: Dialect, state: State, text: str) -> None:
        self._shell, self._found, self._dialect, self._state = shell, shell.found, dialect, state
        self._text = _JOINED.sub(r"\1/\2", text)
        self._variables: dict[str, str] = {}
        self._listed: list[str] = []  # what a pipe, or a loop over one, is given
        self._opened_by = ""

    def read(self) -> None:
        for words, end in self._commands():
            if words:
                self._command(words, end)
            self._opened_by = (words[-1].lower() if words else self._opened_by) if end == "(" else ""

    def _commands(self) -> Iterator[tuple[list[str], str]]:
        words: list[str] = []
        for match in _TOKENS[self._dialect].finditer(self._text):
            self._found.budget.spend()
            if match[0] in _ENDS:
                yield words, match[0]
                words = []
            elif self._dialect == "batch" or not match[0].startswith(("#", "<#")):
                words.append(match[0])
        yield words, ""

    def _value(self, word: str) -> str:
        def lookup(match: re.Match[str]) -> str:
            name = (match[1] or match[2] or "").lower()
            if name in self._variables:
                return self._variables[name]
            is_item = name in ("_", "psitem") or bool(match[2])
            return self._listed[0] if is_item and self._listed else _INHERITED.get(name, UNKNOWN)

        is_literal = self._dialect == "powershell" and word.startswith("'")
        text = word if is_literal else _VARIABLE[self._dialect].sub(lookup, word)
        self._found.budget.spend(characters=len(text))
        return re.sub("[\"']" if self._dialect == "powershell" else '"', "", text)

    def _path(self, value: str) -> str:
        return as_glob(as_posix(value, self._found.site).replace("*.*", "*"))

    def _command(self, raw: list[str], end: str) -> None:
        if _DOTNET_DELETE.search(self._opened_by):
            self._found.touch(self._path(self._value(raw[0])), "delete_tree", self._state)
            return
        if self._opened_by == "in":
            self._listed = [self._path(self._value(word)) for word in raw]
            return
        if raw[0].startswith("$") and raw[1:2] in (["="], ["in"]):
            self._assign(raw[0], raw[2:], end)
            return
        words = _without_conditions([self._value(word) for word in raw if not re.match(r"\d?>", word)])
        if not words or words[0].startswith("::"):
            return
        name = words[0].lower().replace("\\", "/").rpartition("/")[2].removesuffix(".exe")
        if self._dialect == "batch" and (
            glued := re.fullmatch(r"(rd|rmdir|del|erase)(/.*)", words[0].lower())
        ):
            name, words = glued[1], [glued[1], glued[2], *words[1:]]
        if name not in _PRINTS and not {"-whatif", "-whatif:" + NAME, "/?", "-?"} & {w.lower() for w in raw}:
            self._act(name, words, raw, end)

    def _assign(self, variable: str, value: list[str], end: str) -> None:
        name = variable.lower().lstrip("$").removeprefix("env:")
        if len(value) == 1 and value[0][0] in "\"'$":
            self._variables[name] = self._value(value[0])
        elif value and value[0].lower() == "join-path":
            self._variables[name] = "/".join(self._value(one) for one in value[1:] if one[0] != "-")
        else:
            self._listed = []
            if value:
                with self._found.budget:
                    self._command(value, end)
            self._variables[name] = self._listed[0] if self._listed else UNKNOWN

    def _act(self, name: str, words: list[str], raw: list[str], end: str) -> None:
        found, rest = self._found, words[1:]
        verb, _, noun = name.partition("-")
        if name in _DELETES:
            self._delete(name, rest)
        elif name in _LISTS:
            is_narrow = any(one.lower() in ("-filter", "-include") for one in rest)
            self._listed = [
                f"{path}/{NAME if is_narrow else as_glob('*')}" for path in self._paths(rest) or ["."]
            ]
            if name in ("get-item", "gi", "resolve-path"):
                self._listed = self._paths(rest)
        elif name in _MOVES_TO:
            self._state = self._state.moved_to(
                found.locate("".join(self._paths(rest)[:1]) or ".", self._state)
            )
        elif name == "set" and "=" in (setting := " ".join(rest)):
            self._variables[setting.partition("=")[0].lower()] = setting.partition("=")[2]
        elif name in _WIPES_DISK:
            found.report(checks.WIPES_DISK)
        elif name in ("iex", "invoke-expression"):
            if _FETCHES.search(self._text):
                found.report(checks.RUNS_DOWNLOAD)
            elif not rest or UNKNOWN in rest:
                found.report(checks.UNRESOLVED)
            run(self._shell, " ".join(rest), "powershell", self._state)
        elif name.endswith((".ps1", ".bat", ".cmd")):
            way: Dialect = "powershell" if name.endswith(".ps1") else "batch"
            found.note_run(self._path(words[0]), way, self._state)
        elif verb in ("remove", "clear", "unregister") and noun:
            is_stored = not (DATABASES | RESOURCES | {"bin", "content"}).isdisjoint(tokens_of(words[0]))
            if noun == "content":
                for path in self._paths(rest):
                    found.touch(path, "write", self._state)
            elif noun not in _IN_THE_SHELL and (is_stored or (verb != "clear" and noun != "itemproperty")):
                found.report(checks.DESTROYS)
        elif name in ("start-process", "saps"):
            given = " ".join(
                one for one in rest if one.lower() not in ("-filepath", "-argumentlist", "-wait")
            )
            run(self._shell, given, "batch", self._state)
        elif raw[0][0] in "\"'$" and end == "|" and not rest:
            self._listed = [self._path(words[0])]
        elif re.fullmatch(r"[\w.+-]+", name):
            self._shell.run_program([name, *rest], self._state, None)

    def _paths(self, words: Sequence[str]) -> list[str]:
        paths = []
        for before, word in zip(["", *words], words, strict=False):
            if word.lower().startswith(("-path:", "-literalpath:")):
                word = word.partition(":")[2]
            is_switch = word.startswith("-") or _SWITCHES.fullmatch(word)
            if word and not (is_switch or before.lower() in _TAKES_A_VALUE or _NO_FILE.match(word)):
                paths.append(self._path(word))
        return paths

    def _delete(self, name: str, words: Sequence[str]) -> None:
        switches = [word.lower() for word in words if word.startswith("-") or _SWITCHES.fullmatch(word)]
        is_recursive = any("/s" in one or one.startswith("-r") or one == "-fr" for one in switches)
        paths = self._paths(words)
        if not paths and not any(map(_NO_FILE.match, words)):
            paths, is_recursive = self._listed or [UNKNOWN], True
        for path in paths:
            is_many = is_recursive or path in self._listed or path.endswith(as_glob("*"))
            self._found.touch(path, "delete_tree" if is_many else "delete", self._state)


def _without_conditions(words: list[str]) -> list[str]:
    """`if exist x rd x`, `do`, `call` and `start` lead to the real command."""
    at = 0
    while at < len(words):
        word = words[at].lower().lstrip("@")
        if word in ("exist", "defined", "errorlevel"):
            at += 2
        elif (
            word in ("if", "not", "do", "else", "call", "start", ".", "", "/i", "/b", "/wait") or "==" in word
        ):
            at += 1
        else:
            return [words[at].lstrip("@"), *words[at + 1 :]]
    return []


def mirror(call: Call) -> None:
    """robocopy, which deletes whatever the source lacks when it mirrors."""
    switches = {word.lower().lstrip("/") for word in call.words if word.startswith("/")}
    paths = [word for word in call.words if not re.fullmatch(r"/{1,2}\w+(?::.*)?", word)]
    if len(paths) > 1 and "l" not in switches:
        access: Literal["delete_tree", "write"] = "delete_tree" if switches & {"mir", "purge"} else "write"
        call.touch(as_posix(paths[1], call.found.site), access)
