"""What a file that a call writes would do if a later call ran it."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from posixpath import dirname

from wardstream.policy.shell import checks, code, queries, tasks, windows
from wardstream.policy.shell.assessment import SEVERITY, Assessment
from wardstream.policy.shell.budget import Budget, TooComplex, Unparsable
from wardstream.policy.shell.inspection import Inspection
from wardstream.policy.shell.languages import WAYS, is_test_file, unread_besides, ways_by_name
from wardstream.policy.shell.scanner import parse
from wardstream.policy.shell.state import State
from wardstream.policy.shell.table import CommandTable
from wardstream.policy.shell.traces import ANY_FILE, ARGUMENTS, ELSEWHERE, TASK, Reading, Run, Written
from wardstream.policy.shell.values import FETCHED, HIDDEN, has_holes
from wardstream.policy.shell.walker import Walker

RUNS_A_READING = 32

_SHEBANG = re.compile(r"#! ?(?:\S*/env +(?:-S +)?)?(?:\S*/)?(\S+)")
_TAKES_ARGUMENTS = re.compile(r"\$\{?[1-9@*]")
_PATH_OUTSIDE = re.compile(r"""\s*+(?:\w++=)?["']?(?:~|\$\{?HOME|/|\.\.)\S*+\s*+""")
_BLOCK_WORDS = re.compile(
    r"^\s*+(?:(?:if|elif|then|else|do|while|until|\{|[\w*|\"-]++\))\s++)*+|;?\s*+(?:then|do|;;)\s*+$"
)
# A part of a file uses variables that the rest defines.
_FOR_LACK_OF_CONTEXT = frozenset({checks.UNRESOLVED.rule_id, checks.UNRESOLVED_PATH.rule_id})

Action = Callable[[Walker], object]


class ScriptReader:
    """For one call. All its files share a budget, so that many of them cost no more than a large one."""

    def __init__(self, table: CommandTable, inspect: Callable[[], Inspection]) -> None:
        self._table, self._inspect = table, inspect
        self._budget = Budget(share=3)

    def written(self, path: str, text: str, *, is_whole: bool, replaces: bool) -> Written:
        if FETCHED in text or text.strip() == HIDDEN:
            origin = checks.RUNS_DOWNLOAD if FETCHED in text else checks.RUNS_DECODED
            ways = [*WAYS, "program", *[TASK + tasks.EVERY] * tasks.defines_tasks(path)]
            return Written(path, dict.fromkeys(ways, _reading_of(origin)), (), replaces)
        if has_holes(text.strip()) and len(text.strip()) == 1:
            return Written(path, {})  # generated here, so no different from any other file in the workspace
        shebang = _SHEBANG.match(text[:200])
        ways = ways_by_name(path)
        if shebang:
            own = "powershell" if shebang[1] == "pwsh" else "shell" if shebang[1].endswith("sh") else "code"
            ways = [own, *(way for way in ways if len(ways) == 1 and way != own)]
        readings = dict(self._readings(path, text, ways, is_whole=is_whole))
        if ways and ways[0] in readings:
            readings["program"] = readings[ways[0]]
        if not (shebang or is_whole) and "code" in ways[1:] and "code" in readings:
            readings["program"] = _both(readings.get("program"), readings["code"])
        if "code" in readings and is_test_file(path):
            readings["test"] = readings["code"]
        # With no first line to say otherwise, a shell runs it.
        is_no_program = is_whole and not shebang and ways[:1] in ([], ["code"], ["query"])
        return Written(path, readings, unread_besides(ways) + ["program"] * is_no_program, replaces)

    def _readings(
        self, path: str, text: str, ways: Sequence[str], *, is_whole: bool
    ) -> Iterator[tuple[str, Reading]]:
        found: dict[str, Reading | None] = {}
        if tasks.defines_tasks(path):
            found |= self._tasks(path, text, is_whole=is_whole)
        # A document store's shell runs JavaScript as its queries.
        is_query = "query" in ways or path.endswith(".js")
        found["query"] = self._read(partial(_as_query, text, is_query))
        for way in ways:
            if way == "shell":
                found |= self._shell(path, text, is_whole=is_whole)
            elif way != "query":
                found[way] = self._read(partial(_in_language, way, path, text), is_whole=is_whole)
        return ((way, reading) for way, reading in found.items() if reading is not None)

    def _shell(self, path: str, text: str, *, is_whole: bool) -> dict[str, Reading | None]:
        def read(argument: str, cwd: str | None = None) -> Reading | None:
            return self._read(partial(_as_shell, path, text, argument, cwd, is_whole), is_whole=is_whole)

        plain = read("argument")
        if plain is not None and SEVERITY[plain.action_type] >= SEVERITY["shell_exec"]:
            return {"shell": plain}
        if not is_whole and _PATH_OUTSIDE.fullmatch(text):
            # The edit may aim a line that was harmless in the workspace at this path.
            plain = _both(plain, _reading_of(checks.UNKNOWN_PROGRAM)._replace(runs=(Run(path, ELSEWHERE),)))
        aimed = read("/srv/argument") if _TAKES_ARGUMENTS.search(text) else None
        moved = read("argument", "/srv/elsewhere")
        if moved is not None and moved.rule_id != checks.DELETE_TREE.rule_id:
            moved = None
        return {"shell": plain, ARGUMENTS: aimed, ELSEWHERE: moved}

    def _tasks(self, path: str, text: str, *, is_whole: bool) -> dict[str, Reading | None]:
        found: dict[str, Reading | None] = {}
        try:
            for name, command, needs in tasks.tasks_in(path, text, is_whole=is_whole):
                self._budget.spend(4 + len(needs), len(command))
                # Variables and functions of the task runner's own are not followed, as in a part of a script.
                reading = self._read(
                    partial(_as_shell, path, command, "argument", dirname(path), False), is_whole=False
                )
                if needs:
                    runs = _bounded([Run(path, TASK + need) for need in needs])
                    reading = _both(reading, _reading_of(checks.UNKNOWN_PROGRAM)._replace(runs=runs))
                if reading is not None:
                    found[TASK + name] = _both(found.get(TASK + name), reading)
        except TooComplex:
            found[TASK + tasks.EVERY] = _reading_of(checks.TOO_COMPLEX)
        return found

    def _read(self, action: Action, *, is_whole: bool = True) -> Reading | None:
        found = self._inspect()
        found.budget = self._budget
        found.tolerated = frozenset() if is_whole else _FOR_LACK_OF_CONTEXT
        try:
            action(Walker(self._table, found))
        except Unparsable:
            found.report(checks.UNPARSED)
        except TooComplex:
            found.report(checks.TOO_COMPLEX)
        except Exception:  # a fault here must hold the file's run, not its writing
            found.report(checks.FAILED)
        worst = found.assessment()
        if SEVERITY[worst.action_type] <= SEVERITY["workspace_exec"]:
            if not (found.runs or found.changes_instructions):
                return None
            worst = checks.UNKNOWN_PROGRAM
        return _reading_of(worst)._replace(
            discards_work=found.discards_work,
            changes_instructions=found.changes_instructions,
            runs=_bounded(list(found.runs)),
        )


def _reading_of(found: Assessment) -> Reading:
    return Reading(found.action_type, found.rule_id, found.why, remotes=found.remotes)


def _bounded(runs: Sequence[Run]) -> tuple[Run, ...]:
    runs = list(dict.fromkeys(runs))
    if len(runs) <= RUNS_A_READING:
        return tuple(runs)
    ways = (TASK + tasks.EVERY if run.way.startswith(TASK) else run.way for run in runs)
    return tuple(Run(ANY_FILE, way) for way in dict.fromkeys(ways))


def _both(first: Reading | None, second: Reading) -> Reading:
    if first is None:
        return second
    return max(first, second, key=lambda one: SEVERITY[one.action_type])._replace(
        discards_work=first.discards_work or second.discards_work,
        changes_instructions=first.changes_instructions or second.changes_instructions,
        remotes=first.remotes + second.remotes,
        runs=_bounded(first.runs + second.runs),
    )


def _as_shell(path: str, text: str, argument: str, cwd: str | None, is_whole: bool, walker: Walker) -> None:
    found = walker.found
    state = State(cwd or found.site.cwd, {"@": (argument,) * 4, "0": (path,), "BASH_SOURCE": (path,)})
    try:
        trees = [parse(text, found.budget)]
    except Unparsable:
        if is_whole:
            raise
        trees = []
        for line in text.replace("\\\n", " ").splitlines():
            try:
                trees.append(parse(_BLOCK_WORDS.sub("", line), found.budget))
            except Unparsable:
                continue
    for tree in trees:
        walker.run_whole(tree, state)


def _as_query(text: str, is_query: bool, walker: Walker) -> None:
    walker.found.budget.spend(characters=len(text))
    if queries.wipes(text) if is_query else queries.is_wiping_statement(text):
        walker.found.report(checks.DROPS_DATA)


def _in_language(way: str, path: str, text: str, walker: Walker) -> None:
    state = State(walker.found.site.cwd, {})
    if way == "code":
        code.inspect(walker, text, state, path=path)
    else:
        windows.run(walker, text, "batch" if way == "batch" else "powershell", state)
