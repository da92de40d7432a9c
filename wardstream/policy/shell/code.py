"""A shallow look at inline code in other languages.

This is not analysis of those languages. It notices a few literal forms, so that wrapping a command in
`python -c` is not enough to hide it.
"""

import re
from collections.abc import Iterator
from contextlib import suppress

from wardstream.policy.shell import checks
from wardstream.policy.shell.assessment import CRITICAL, Assessment
from wardstream.policy.shell.budget import Unparsable
from wardstream.policy.shell.hosts import address_of
from wardstream.policy.shell.inspection import Call, Shell
from wardstream.policy.shell.rows import PathRole
from wardstream.policy.shell.scanner import parse
from wardstream.policy.shell.state import State
from wardstream.policy.shell.values import FETCHED, HIDDEN, without_globs

_STRING = r"""(?:'[^'\n]{0,1000}+'|"[^"\n]{0,1000}+")"""
_STRINGS = re.compile(_STRING)
_RUNS = re.compile(
    r"\b(?:system|exec(?= )|popen|shell_exec|passthru|execSync|spawnSync|getoutput|os\.execute|child_process..?\.exec"
    rf"|subprocess\.(?:run|call|check_call|check_output|Popen))[ (]{{1,4}}"
    rf"(\[(?:\s{{0,20}}{_STRING},?){{1,32}}+|{_STRING}(?:, ?{_STRING}){{0,32}}+)"
)
_PATH = rf"(?:[\w.]{{1,40}}\(){{0,3}}({_STRING}|[\w.()'\"]{{0,30}}(?:home\(\)|homedir\(\)|Dir\.home)(?=[,)]))"
_DELETES_TREE = re.compile(rf"\b(?:rmtree|rm_rf|rm_r|remove_tree|rmSync|rmdirSync)[ (]{{1,2}}{_PATH}")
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

_SQL_NOISE = re.compile(r"'[^']*+'|/\*(?:[^*]++|\*(?!/))*+(?:\*/)?|--[^\n]*+")
_SQL_DROP = re.compile(
    r"\bdrop\s++(?:database|schema|table|keyspace|owned|tablespace|column)\b|(?:^|;)\s*+truncate\s"
    r"|\bdelete\s++from\s++[^\s;]{1,200}+\s*+(?:;|$|where\s++(?:1\s*+=\s*+1|true)\s*+(?:;|$))"
    r"|\bflush(?:all|db)\b|\.drop(?:database)?\(\s*+\)|\.(?:deletemany|remove)\(\s*+\{\s*+\}\s*+\)",
    re.IGNORECASE,
)
_SQL_ESCAPE = re.compile(r"^(?:\\!|\.shell|\.system) (.+)", re.MULTILINE)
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


def inspect(shell: Shell, source: str, state: State) -> None:
    found = shell.found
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
    for match in _each(_DELETES_TREE, source, shell):
        _report_if_critical(shell, match[1], "delete_tree", state)
    for match in _each(_OPENS, source, shell):
        writes = match[3] or "write" in match[1] or "append" in match[1]
        opened = _report_if_critical(shell, match[2], "write" if writes else "read", state)
        if goes_out and opened.action_type == "file_read_sensitive":
            found.report(checks.UPLOAD if _SENDS.search(source) else opened)


def _follow_commands(shell: Shell, source: str, state: State) -> None:
    for match in _each(_RUNS, source, shell):
        words = [literal[1:-1] for literal in _STRINGS.findall(match[1])]
        if match[1].startswith("[") or (len(words) > 1 and " " not in words[0]):
            shell.run_program(words, state, None)
            continue
        # The literal may be only the start of a command that the code completes.
        with suppress(Unparsable):
            parse(words[0], shell.found.budget)
            shell.run_script(words[0], state, None)


def _report_if_critical(shell: Shell, literal: str, access: PathRole, state: State) -> Assessment:
    path = literal[1:-1] if literal[0] in "'\"" and literal[-1] != ")" else "~"
    found = shell.found.judge("~" if path == "HOME" else path, access, state)
    if found.action_type in CRITICAL:
        shell.found.report(found)
    return found


def query(call: Call) -> None:
    """psql, mysql, redis-cli and their like."""
    texts = [*call.entry.values("code"), *call.operands, *map(call.text_of, call.entry.values("read"))]
    for text in map(without_globs, [*texts, call.stdin or ""]):
        if text.startswith((FETCHED, HIDDEN)):
            inspect(call.shell, text, call.state)
        call.found.budget.spend(characters=len(text))
        if _SQL_DROP.search(_SQL_NOISE.sub(" ", text)):
            call.found.report(checks.DROPS_DATA)
        for match in _each(_SQL_ESCAPE, text, call.shell):
            call.shell.run_script(match[1], call.state, None)
    for word in call.operands:
        call.found.mention(word, call.state)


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
    for match in _each(_SED_WRITES, program, call.shell):
        _report_if_critical(call.shell, f"'{match[1]}'", "write", call.state)
    if program.strip() == "e":
        call.found.report(checks.UNRESOLVED)
    if match_at_start := _SED_RUNS.match(program):
        call.shell.run_script(match_at_start[1], call.state, None)
