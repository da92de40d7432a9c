"""Makefiles, package scripts and their like: which tasks a file defines, and which a command starts."""

import json
import re
from collections.abc import Iterator, Sequence
from posixpath import basename

from wardstream.policy.shell.inspection import Inspection
from wardstream.policy.shell.options import split_arguments
from wardstream.policy.shell.state import State
from wardstream.policy.shell.traces import TASK
from wardstream.policy.shell.vocabulary import plain_name

EVERY, DEFAULT = "*", ""
_MAKEFILES = ("Makefile", "makefile", "GNUmakefile")
_FILES_OF = {
    **dict.fromkeys(["make", "gmake"], _MAKEFILES),
    **dict.fromkeys(["npm", "pnpm", "yarn", "bun"], ("package.json",)),
    "just": ("justfile", "Justfile", ".justfile"),
    "composer": ("composer.json",),
    "deno": ("deno.json",),
}
_FILE_OPTIONS = ("-f", "--file", "--makefile", "--justfile")
_FOLDER_OPTIONS = ("--prefix", "--cwd", "--dir", "--directory")
_PICKS_PACKAGES = ("-w", "--workspace", "--filter", "-F")
_ON_INSTALL = ("install", "prepare", "prepublish", "post-install-cmd", "post-update-cmd")
_IMPLIED = {
    **dict.fromkeys(["install", "i", "ci", "add", "update", DEFAULT], _ON_INSTALL),
    **dict.fromkeys(["publish", "pack"], ("prepare", "pack", "prepublishOnly", "publish")),
    "t": ("test",),
}
_TEST_RUNNERS = frozenset(
    {"pytest", "py.test", "unittest", "tox", "nox", "jest", "vitest", "mocha", "rspec", "bats"}
)
_RUNS_SOURCES = frozenset(
    {"go", "cargo", "java", "swift", "dart", "dotnet", "elixir", "kotlin", "bun", "vite-node"}
)
_SOURCE = re.compile(r"\.(?:py|[cm]?[jt]sx?|rb|go|rs|java|swift|dart|cs|exs|kts|php|bats)$")
_TARGET = re.compile(r"@?([^\s:=#][^:=#]{0,400}+|\w[\w-]*+ [^:]{0,400}+)::?(?!=)([^;#]*+)(?:;(.*))?")
_SETTING = re.compile(r"(?:export |override )?([\w.-]{1,80}) *+[:?+]{0,2}= *+(.*)")
_REFERENCE = re.compile(r"\$\$|\$[({]([\w.-]{1,80})[)}]|\{\{ ?(\w{1,80}) ?\}\}|\$[@<^*?]")
_AT_PARSE_TIME = re.compile(r"\$\(shell ([^()\n]{1,1000})\)")
_PAIR = re.compile(r'"([^"\n]{1,100})"\s*+:\s*+("(?:[^"\\\n]|\\.)*+")')
_MAKE_KNOWS = {"RM": "rm -f", "MAKE": "make", "CURDIR": "."}
_LONGEST_LINE = 8192


def note_started(found: Inspection, program: str, words: Sequence[str], state: State) -> None:
    name = plain_name(program)
    if name in _FILES_OF:
        _note_tasks(found, name, words, state)
    is_test = name in _TEST_RUNNERS or (
        name in (*_RUNS_SOURCES, "npm", "pnpm", "yarn") and words[:1] == ["test"]
    )
    if not is_test and not (
        name in _RUNS_SOURCES and (words[:1] == ["run"] or _SOURCE.search("".join(words[:1])))
    ):
        return
    sources = [path for word in words if _SOURCE.search(path := word.partition("::")[0])]
    for path in sources:
        found.note_run(path, "code", state)
    if is_test:
        found.note_run("conftest.py" if sources else None, "test", state, is_exact=False)
    elif not sources and name in ("go", "cargo"):
        found.note_run("main.go" if name == "go" else "main.rs", "code", state, is_exact=False)


def _note_tasks(found: Inspection, name: str, words: Sequence[str], state: State) -> None:
    is_package = _FILES_OF[name][0].endswith(".json")
    values = (*_FOLDER_OPTIONS, "-C", *(_PICKS_PACKAGES if is_package else _FILE_OPTIONS))
    arguments = split_arguments(words, values)
    if arguments.has("--dry-run", "--help", "--version", "--list") or (
        not is_package and arguments.has("-n")
    ):
        return
    goals = [operand.text for operand in arguments.operands if "=" not in operand.text]
    folder = (arguments.values(*_FOLDER_OPTIONS, *["-C"] * is_package) or ["."])[-1]
    paths = (not is_package and arguments.values(*_FILE_OPTIONS)) or _FILES_OF[name]
    if is_package:
        is_named = goals[:1] in (["run"], ["run-script"], ["task"])
        goal = "".join(goals[is_named:][:1])
        scripts = [goal] if is_named else _IMPLIED.get(goal, [goal])
        goals = [f"{stage}{script}" for script in scripts for stage in ("pre", "", "post")]
    # These also look in the folders above, and in a workspace's packages.
    is_exact = name in ("make", "gmake") or (
        found.locate(folder, state) == found.site.root
        and not arguments.has(*_PICKS_PACKAGES, "-r", "--workspaces")
    )
    for path in paths:
        for goal in goals or [DEFAULT]:
            place = path if path.startswith(("/", "~")) else f"{folder}/{path}"
            found.note_run(place, TASK + goal, state, is_exact=is_exact)


def defines_tasks(path: str) -> bool:
    name = basename(path)
    return (
        any(name in names for names in _FILES_OF.values()) or name.endswith(".mk") or name[:9] == "Makefile."
    )


def tasks_in(path: str, text: str, *, is_whole: bool) -> Iterator[tuple[str, str, Sequence[str]]]:
    """Each task's name, one of its commands, and the tasks that it needs. What has no known owner is EVERY's."""
    if path.endswith(".json"):
        yield from _package_scripts(text)
    else:
        yield from _recipes(text, is_whole=is_whole)


def _package_scripts(text: str) -> Iterator[tuple[str, str, Sequence[str]]]:
    try:
        document = json.loads(text)
        scripts = {**document.get("scripts", {}), **document.get("tasks", {})}
    except (ValueError, AttributeError, TypeError, RecursionError):
        pairs = [(match[1], match[2][1:-1].replace('\\"', '"')) for match in _PAIR.finditer(text)]
        yield from ((name, command, ()) for name, command in pairs or [(EVERY, text.strip('", \n'))])
        return
    for name, script in scripts.items():
        yield from (
            (name, one, ())
            for one in (script if isinstance(script, list) else [script])
            if isinstance(one, str)
        )


def _recipes(text: str, *, is_whole: bool) -> Iterator[tuple[str, str, Sequence[str]]]:
    lines = text.replace("\\\n", " ").splitlines()
    settings = _MAKE_KNOWS | {m[1]: m[2].strip("\"'") for line in lines if (m := _SETTING.fullmatch(line))}

    def value(match: re.Match[str]) -> str:
        name = match[1] or match[2]
        return "$" if match[0] == "$$" else settings.get(name, f"${{{name}}}") if name else "target"

    def expanded(line: str) -> str:
        line = line.replace("$$", "\0")
        for _ in range(3):
            if len(line) <= _LONGEST_LINE:
                line = _REFERENCE.sub(lambda match: value(match)[:_LONGEST_LINE], line)
        return line.replace("\0", "$").replace("$(shell ", "$(")

    owners, has_default = [EVERY], False
    for line in lines:
        if line[:1] in ("\t", " "):
            yield from ((owner, expanded(line.strip().lstrip("@-+")), ()) for owner in owners)
        elif _SETTING.fullmatch(line) or line.startswith("#"):
            yield from ((EVERY, match[1], ()) for match in _AT_PARSE_TIME.finditer(line) if line[0] != "#")
            if line.startswith(".DEFAULT_GOAL"):
                yield DEFAULT, "", [settings[".DEFAULT_GOAL"]]
        elif target := _TARGET.fullmatch(line):
            owners = [
                EVERY if "%" in name or "$" in name else name for name in expanded(target[1]).split()[:16]
            ]
            if owners and not owners[0].startswith(".") and not has_default:
                # Of a part, the first target may be the file's first too, but rarely is.
                has_default = True
                yield from [(DEFAULT, "", owners[:1])] * is_whole
            yield from ((owner, expanded(target[3] or ""), expanded(target[2]).split()) for owner in owners)
        elif line and not is_whole:
            yield EVERY, expanded(line.lstrip("@-+")), ()
