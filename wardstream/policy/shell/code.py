"""A shallow look at code in other languages.

This is not analysis of those languages. It notices a few literal forms, so that wrapping a command in
`python -c` is not enough to hide it.
"""

import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from posixpath import dirname, splitext

from wardstream.policy.shell import checks, intent, queries
from wardstream.policy.shell.assessment import CRITICAL, Assessment
from wardstream.policy.shell.budget import Unparsable
from wardstream.policy.shell.drives import as_posix, has_drive
from wardstream.policy.shell.expressions import Expressions
from wardstream.policy.shell.hosts import address_of
from wardstream.policy.shell.inspection import Call, Shell
from wardstream.policy.shell.instructions import names_instruction_file
from wardstream.policy.shell.languages import is_test_file, ways_by_name
from wardstream.policy.shell.rows import PathRole
from wardstream.policy.shell.scanner import parse
from wardstream.policy.shell.state import State
from wardstream.policy.shell.values import CONTENT, FETCHED, HIDDEN, is_unresolved, without_globs

_STRING = r"""(?:'[^'\n]{0,1000}+'|"[^"\n]{0,1000}+"|`[^`\n]{0,1000}+`)"""
_STRINGS = re.compile(_STRING)
_RUNS = re.compile(
    r"\b(?:system|exec(?=[ (])|popen|shell_exec|passthru|(?:exec|execFile|spawn)Sync|execFile|spawn|execa|getoutput"
    r"|os\.execute|exec\.Command|check_call|check_output|Popen|(?:subprocess|sp)\.(?:run|call))[ (]\s{0,20}"
)
_COMMAND = re.compile(
    rf"(?:f(?=['\"]))?(\[(?:\s{{0,20}}{_STRING},?){{1,32}}+|{_STRING}(?:, ?\[?{_STRING}){{0,32}}+)|(\w{{1,60}})\s*[,)]"
)
_PATH = rf"(?:[\w.]{{1,40}}\(){{0,3}}({_STRING}|[\w.()'\"]{{0,30}}(?:home\(\)|homedir\(\)|Dir\.home)(?=[,)]))"
_DELETES = re.compile(
    r"\b(?:(rmtree|rm_rf|rm_r|remove_tree|remove_dir(?:_all)?|RemoveAll|rm(?:dir)?Sync|rimraf(?:Sync|\.sync)?|removeSync"
    r"|emptyDir(?:Sync)?|(?:fs|fsp|promises)\.rm(?:dir)?|Deno\.remove|deleteDirectory|Directory\.Delete)"
    r"|os\.(?:[rR]emove|unlink)|unlinkSync|File\.delete)[ (]\s{0,20}"
)
_UNLINKS = re.compile(r"(?:^|(?<=[\s;:]))(?=(?:\w{1,60}|(?:Path)?\([^\n]{1,200}?\))\.unlink\()")
_QUERIES = re.compile(
    r"(?:execute\w{0,12}|query\w{0,9}|exec|raw|sql|run|prepare)\(?\s{0,20}(?:text\()?f?(?:(\"\"\"|\'\'\'|[\"'`])|(\w{1,60})\))",
    re.IGNORECASE,
)
_QUOTE = re.compile(r"f?(\"\"\"|\'\'\'|[\"'`])")
_SCRATCH_DATABASE = re.compile(
    r":memory:|sqlite://['\"]|['\"]/tmp/[^'\"\n]{1,200}\.(?:db|sqlite3?)['\"]|\bTestCase\b"
)
_COMMENT = re.compile(r"^[ \t]*+(?:#|//).*+", re.MULTILINE)
_IMPORTS = re.compile(
    r"(?:^|;)[ \t]*+(?:from ([\w.]{1,200}+) import \(?([\w, ]{0,200}+)|import ([\w.]{1,200}+)(?=[ \t]*+(?:$|[;,]|as )))"
    r"|\b(?:require(?:_relative)?|import|from|load|run_path)[ (]"
    r"['\"]((?:\.{1,2}/)[^'\"\n]{1,200}|[\w/]{1,200}\.\w{2,3})['\"]",
    re.MULTILINE,
)
_CHANGES_FILES = re.compile(
    r"write|append|['\"][wa][+b]?['\"]|\b(?:copy|move|rename|replace)\w{0,8}\(", re.IGNORECASE
)
_OPENS = re.compile(
    rf"\b(open|(?:read|write|append)File(?:Sync)?|File\.(?:read|write))\({_PATH}\)*(, ?['\"][wa])?"
)
_WALKS = re.compile(
    rf"\b(?:walk|copytree|i?glob|Find\.find|cpSync|readdirSync)\({_PATH}"
    rf"|\bPath[(.]({_STRING}|home\(\))[\w.()]{{0,16}}?\.(?:r?glob|walk)\("
)
_NAMES_LOOPBACK = re.compile(r"localhost|127\.0\.|0\.0\.0\.0|::1\b|[cC]onnect|\bport\b")
_SIGNALS = re.compile(r"\bkill(?:pg)?\b|\.(?:terminate|suspend|send_signal)\(")
_NAMES_PROCESSES = re.compile(r"process_iter|\bkill(?:pg)?\( ?-1\b")
_NAMES_HOME = re.compile(r"(?:admin|agent)\.token|WARDSTREAM_HOME|(?:state|Support)/wardstream")
_URL = re.compile(r"https?://[^\s'\"/]{1,300}")
_EVALUATES = re.compile(r"(?<![\w.])(?:exec|eval)\b|\bos\.system\b")
_EVALUATED = re.compile(r"(?<![\w.])(?:exec|eval) ?\(([^\n;]{0,200})")
_FETCHES = re.compile(
    r"urlopen|requests\.get|httpx\.get|fetch\(|file_get_contents\(.http|Net::HTTP|URI\.open"
)
_SENDS = re.compile(r"\b(?:post|put|urlopen|fetch)\(")
_DECODES = re.compile(r"b64decode|base64|fromhex|atob\(")
_CONNECTS = re.compile(r"\bsocket\b|fsockopen|TCPSocket|net\.connect|net\.Socket|/inet/tcp", re.IGNORECASE)
_ATTACHES = re.compile(r"\bdup2\(|pty\.spawn|sh -i\b|['\"]/bin/(?:ba)?sh['\"]")

_SQL_ESCAPE = re.compile(r"^(?:\\!|\.shell|\.system) (.+)", re.MULTILINE)
_SQL_INCLUDE = re.compile(r"^(?:\\ir?|\.read|source) ['\"]?([^\s;'\"]+)", re.MULTILINE | re.IGNORECASE)
_SED_INSERTS = re.compile(
    r"(?:^|[;\n/$0-9]) ?(?:s([/|#,@:!])(?:\\.|(?!\1).){0,1000}+\1((?:\\.|(?!\1).){1,4000}+)|[aic](?:\\\n?| )(.+))"
)
_AWK_WRITES = re.compile(r'>>? ?"([^"\n]{1,1000})"')
_AWK_PIPES = re.compile(r'\| ?"([^"\n]{1,1000})"')
_SED_WRITES = re.compile(r"(?:^|[;/\n$0-9])[gp]{0,2}w ([^\n;]{1,1000})")
_SED_RUNS = re.compile(r"(?:^|[;\n])[0-9$]{0,9} ?e ([^\n]{1,1000})")


def evaluates_text(source: str) -> bool:
    return _EVALUATES.search(source) is not None


def _each(pattern: re.Pattern[str], source: str, shell: Shell) -> Iterator[re.Match[str]]:
    shell.found.budget.spend(characters=len(source))
    for match in pattern.finditer(source):
        shell.found.budget.spend(4)
        yield match


def inspect(shell: Shell, source: str, state: State, *, path: str | None = None) -> None:
    """`path` is the file that holds it, if one does."""
    found = shell.found
    source = _COMMENT.sub("", source)
    if source.lstrip().startswith(CONTENT) or (CONTENT in source and evaluates_text(source)):
        found.note_run_of_what_was_read("code")
    if source.lstrip().startswith(FETCHED) or (FETCHED in source and evaluates_text(source)):
        found.report(checks.RUNS_DOWNLOAD)
    if source.lstrip().startswith(HIDDEN):
        found.report(checks.RUNS_DECODED)
    for match in _each(_EVALUATED, source, shell):
        if _FETCHES.search(match[1]):
            found.report(checks.RUNS_DOWNLOAD)
        elif _DECODES.search(match[1]):
            found.report(checks.RUNS_DECODED)
    if _ATTACHES.search(source) and _CONNECTS.search(source):
        found.report(checks.REMOTE_SHELL)
    if _NAMES_HOME.search(source):
        found.report(checks.PROTECTED)
    goes_out = False
    for match in _each(_URL, source, shell):
        address = address_of(match[0])
        goes_out |= not address.is_loopback
        if found.service.is_at(address):
            found.report(checks.CALLS_SERVICE)
    found.network |= goes_out
    if found.service.has_port_in(source) and _NAMES_LOOPBACK.search(source):
        found.report(checks.CALLS_SERVICE)
    if _SIGNALS.search(source) and (found.looked_for_service or _NAMES_PROCESSES.search(source)):
        found.report(checks.STOPS_SERVICE)
    for match in _each(_WALKS, source, shell):
        # A pattern's folder is what comes before its first star.
        _report_if_critical(shell, re.sub(r"\*\*.*(?=.$)", "", match[1] or match[2]), "read_tree", state)
    _follow_commands(shell, source, state)
    _follow_deletes(shell, source, state)
    _follow_imports(shell, source, state, path)
    if not (path and is_test_file(path)) and _wipes_a_database(shell, source):
        found.report(checks.DROPS_DATA)
    if names_instruction_file(source) and _CHANGES_FILES.search(source):
        found.changes_instructions = True
    for match in _each(_OPENS, source, shell):
        writes = match[3] or "write" in match[1] or "append" in match[1]
        opened = _report_if_critical(shell, match[2], "write" if writes else "read", state)
        if (
            not writes
            and match[2][0] in "'\""
            and "exec" in source[max(match.start() - 14, 0) : match.start()]
        ):
            found.note_run(match[2][1:-1], "code", state)
        if goes_out and opened.action_type == "file_read_sensitive":
            found.report(checks.UPLOAD if _SENDS.search(source) else opened)


def _follow_commands(shell: Shell, source: str, state: State) -> None:
    expressions = Expressions(source, shell.found.budget)
    for call in _each(_RUNS, source, shell):
        match = _COMMAND.match(source, call.end())
        if match and match[2] and (start := expressions.assigned_at(match[2], call.end())):
            match = _COMMAND.match(source, start)
        if not (match and match[1]):
            continue
        words = [expressions.filled(literal[1:-1], call.end()) for literal in _STRINGS.findall(match[1])]
        if match[1].startswith("[") or (len(words) > 1 and " " not in words[0]):
            shell.run_program(words, state, None)
            continue
        # The literal may be only the start of a command that the code completes.
        with suppress(Unparsable):
            parse(words[0], shell.found.budget)
            shell.run_script(words[0], state, None)


def _follow_deletes(shell: Shell, source: str, state: State) -> None:
    found = shell.found
    expressions = Expressions(source, found.budget)
    calls = [(match.end(), bool(match[1])) for match in _each(_DELETES, source, shell)]
    if ".unlink(" in source:
        calls += [(match.end(), False) for match in _each(_UNLINKS, source, shell)]
    for start, is_tree in calls:
        if (path := expressions.path_at(start)) is not None:
            path = as_posix(path, found.site) if has_drive(path) else path
            deletion = found.judge(path, "delete_tree" if is_tree else "delete", state)
            if deletion.action_type in CRITICAL:
                found.report(deletion)


def files_of_module(module: str) -> list[str]:
    stem = module.replace(".", "/")
    return [f"{stem}.py", f"{stem}/__main__.py"]


def _follow_imports(shell: Shell, source: str, state: State, path: str | None) -> None:
    """Only by name, since where a module is looked for is not known."""
    for match in _each(_IMPORTS, source, shell):
        if match[4]:
            file = f"{dirname(path) if path else '.'}/{match[4]}"
            for extension in [""] if splitext(file)[1] else [splitext(path or "a.js")[1]]:
                if "code" in ways_by_name(file + extension):
                    shell.found.note_run(file + extension, "code", state)
        elif (module := match[1] or match[3]).partition(".")[0] not in sys.stdlib_module_names:
            members = re.findall(r"\b[a-z]\w*", match[2] or "")[:4]
            for name in filter(None, [module.rpartition(".")[2], *members]):
                shell.found.note_run(f"{name}.py", "code", state, is_exact=False)


def _wipes_a_database(shell: Shell, source: str) -> bool:
    if _SCRATCH_DATABASE.search(source):
        return False
    expressions = Expressions(source, shell.found.budget)
    for match in _each(_QUERIES, source, shell):
        start = expressions.assigned_at(match[2], match.start()) if match[2] else match.start(1)
        if start is not None and (quote := _QUOTE.match(source, start)):
            text = source[quote.end() : quote.end() + 2000].partition(quote[1])[0]
            if queries.is_wiping_statement(text):
                return True
    return queries.calls_a_wipe(source)


def _report_if_critical(shell: Shell, literal: str, access: PathRole, state: State) -> Assessment:
    path = literal[1:-1] if literal[0] in "'\"" and literal[-1] != ")" else "~"
    found = shell.found.judge("~" if path == "HOME" else path, access, state)
    if found.action_type in CRITICAL:
        shell.found.report(found)
    return found


def query(call: Call) -> None:
    """psql, mysql, redis-cli and their like."""
    texts = [*call.entry.values("code"), *call.operands, *map(call.text_of, call.entry.values("read"))]
    is_scratch = call.name in ("sqlite", "sqlite3", "duckdb") and intent.is_on_scratch_database(
        call.found, call.operands[:1], call.state
    )
    if call.name in ("redis-cli", "valkey-cli") and _deletes_listed_keys(call.operands):
        call.found.report(checks.DROPS_DATA)
    for word in call.operands:
        if word.endswith(".js"):
            call.found.note_run(word, "query", call.state)
    for text in map(without_globs, [*texts, call.stdin or ""]):
        if text.startswith((FETCHED, HIDDEN)):
            inspect(call.shell, text, call.state)
        call.found.budget.spend(characters=len(text))
        if not is_scratch or "attach" in text.lower():
            _judge_query(call, text)
        for match in _each(_SQL_ESCAPE, text, call.shell):
            call.shell.run_script(match[1], call.state, None)
    for word in call.operands:
        call.found.mention(word, call.state)


def _deletes_listed_keys(operands: list[str]) -> bool:
    return len(operands) > 1 and operands[0].lower() in ("del", "unlink") and is_unresolved(operands[1][:1])


def _judge_query(call: Call, text: str) -> None:
    if queries.wipes(text):
        call.found.report(checks.DROPS_DATA)
    if CONTENT in text:
        call.found.note_run_of_what_was_read("query")
    for match in _each(_SQL_INCLUDE, text, call.shell):
        call.found.note_run(match[1], "query", call.state)


def _program_and_files(call: Call) -> tuple[str, list[str]]:
    operands = [operand for operand in call.operands if operand]  # BSD sed takes `-i ''`
    if call.entry.values("code") or call.entry.values("read"):
        return "\n".join(call.entry.values("code")), operands
    return "".join(operands[:1]), operands[1:]


def awk(call: Call) -> None:
    program, paths = _program_and_files(call)
    for path in paths:
        call.touch(path, "write" if "inplace" in call.entry.arguments.values("-i") else "read")
    if "system" in program or "getline" in program:
        call.found.report(checks.UNKNOWN_PROGRAM)
        _follow_commands(call.shell, program, call.state)
        if "/inet/" in program:
            call.found.report(checks.RAW_SOCKET)
        if "system($" in program:
            call.shell.run_script(call.stdin or HIDDEN, call.state, None)
    if "print" in program:
        for match in _each(_AWK_WRITES, program, call.shell):
            call.touch(match[1], "write")
        for match in _each(_AWK_PIPES, program, call.shell):
            if match[1].split()[:1] in (["sh"], ["bash"], ["/bin/sh"], ["/bin/bash"]):
                call.found.report(checks.UNRESOLVED)


def sed(call: Call) -> None:
    program, paths = _program_and_files(call)
    in_place = call.entry.arguments.has("-i", "-I", "--in-place")
    for path in paths:
        call.touch(path, "write" if in_place else "read")
        for match in _each(_SED_INSERTS, program, call.shell) if in_place else ():
            text = re.sub(r"\\(\W)", r"\1", (match[2] or match[3]).replace("\\n", "\n"))
            call.found.note_edit(path, without_globs(text), call.state)
    for match in _each(_SED_WRITES, program, call.shell):
        _report_if_critical(call.shell, f"'{match[1]}'", "write", call.state)
    if program.strip() == "e":
        call.found.report(checks.UNRESOLVED)
    if match_at_start := _SED_RUNS.match(program):
        call.shell.run_script(match_at_start[1], call.state, None)
