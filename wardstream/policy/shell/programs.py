"""Judges one program and its arguments by the command table, and works out what it prints."""

from collections.abc import Callable
from posixpath import basename, dirname
from typing import cast, get_args

from wardstream.policy.shell import (
    checks,
    code,
    discarding,
    files,
    intent,
    network,
    processes,
    runners,
    tasks,
    windows,
)
from wardstream.policy.shell.assessment import CRITICAL, SEVERITY, Assessment
from wardstream.policy.shell.hosts import address_of, is_url
from wardstream.policy.shell.inspection import Call, Shell
from wardstream.policy.shell.rehearsals import is_for_tests, is_rehearsal, only_asks
from wardstream.policy.shell.rows import PathRole
from wardstream.policy.shell.state import State
from wardstream.policy.shell.table import CommandTable
from wardstream.policy.shell.values import (
    CONTENT,
    FETCHED,
    HIDDEN,
    NAME,
    UNKNOWN,
    derived_from,
    has_holes,
    is_wild,
)
from wardstream.policy.shell.vocabulary import LOCAL_PROGRAMS, TASK_RUNNERS, plain_name

_PATH_ROLES = frozenset(get_args(PathRole))
_SYSTEM_FOLDERS = frozenset(
    {"", "/bin", "/sbin", "/usr/bin", "/usr/sbin", "/usr/local/bin", "/opt/homebrew/bin"}
)
_READS_LISTED_FILES = frozenset(
    {"tar", "gtar", "bsdtar", "zip", "cpio", "pax", "7z", "rsync", "python", "perl"}
)
_GREPS = frozenset({"grep", "egrep", "fgrep"})
_INTO_FOLDERS = ("-d", "--directories", "--dereference-recursive")
_NO_SUBCOMMANDS = ("git.inline_command", "fd.exec", "git.rewrite")  # these rows run what they are given
_REWRITES = frozenset({"-w", "--write", "-i", "--in-place", "--fix", "-o", "--output"})
_GIT_REWRITES = frozenset({"checkout", "restore", "mv", "rm"})
_HANDLERS: dict[str, Callable[[Call], str | None]] = {
    "copy": files.copy,
    "move": files.copy,
    "link": files.link,
    "find": files.find,
    "tar": files.tar,
    "unzip": files.unzip,
    "dd": files.dd,
    "url": network.request,
    "transfer": network.transfer,
    "ssh": network.ssh,
    "mail": network.mail,
    "socket": network.socket,
    "command": runners.command,
    "container_command": runners.command,
    "script": runners.script,
    "shell": runners.shell,
    "xargs": runners.xargs,
    "code": runners.interpreter,
    "query": code.query,
    "awk": code.awk,
    "sed": code.sed,
    "process": processes.stop,
    "cmd": windows.cmd,
    "powershell": windows.powershell,
    "robocopy": windows.mirror,
}


def run(shell: Shell, table: CommandTable, words: list[str], state: State, stdin: str | None) -> str:
    found = shell.found
    program, *arguments = words
    if is_wild(basename(program)) or FETCHED in program or HIDDEN in program:
        found.report(checks.RUNS_DOWNLOAD if FETCHED in program else checks.UNRESOLVED)
        return UNKNOWN
    if "/" in program:
        located = found.locate(program, state)
        found.mention(program, state)
        if dirname(located) not in _SYSTEM_FOLDERS:
            runners.note_script(shell, program, "program", arguments, state)
        printed = runners.run_file(shell, program, state.assign("@", *arguments), stdin)
        if printed is not None:
            found.report(checks.UNKNOWN_PROGRAM)
            return printed
        program = found.copied_from.get(located, located)
    if basename(program).startswith("git-") and not table.known_name(basename(program)):
        _run_unknown(shell, arguments, state)
        program, arguments = "git", [basename(program).removeprefix("git-"), *arguments]
    name = table.known_name(basename(program))
    found.listed_home |= basename(program) in ("locate", "plocate", "mdfind")
    if found.listed_home and has_holes(stdin or "") and (name is None or name in _READS_LISTED_FILES):
        found.report(checks.PROTECTED)
    if name is None or dirname(program) not in _SYSTEM_FOLDERS:
        _run_unknown(shell, arguments, state)
    if name is None:
        if "/" not in program:  # It may be found on the PATH.
            found.note_run(program, "program", state, is_exact=False)
        _judge_by_words(shell, table, [words[0], *arguments], state, stdin)
        return derived_from(stdin or "", *arguments)
    call = Call(name, arguments, table.entry(name, arguments), state, stdin, shell)
    printed = _run_known(call)
    if name == "git":
        _note_git(call)
    elif name in ("restic", "borg") and not call.entry.is_users:
        intent.judge(found, name, arguments, state, stdin)
    elif call.entry.role is None and not call.entry.is_users and _says_little(call.entry.assessment):
        _judge_by_words(shell, table, [name, *arguments], call.state, stdin)
    if name == "patch":
        _note_patch(call)
    return printed


def _says_little(row: Assessment | None) -> bool:
    return row is None or SEVERITY["workspace_exec"] <= SEVERITY[row.action_type] < SEVERITY["shell_exec"]


def _judge_by_words(
    shell: Shell, table: CommandTable, words: list[str], state: State, stdin: str | None
) -> None:
    found = shell.found
    program, *arguments = words
    name = plain_name(program)
    tasks.note_started(found, program, arguments, state)
    if not _REWRITES.isdisjoint(arguments):
        for word in arguments:
            found.note_change(word, state)
    if name in discarding.OTHER_SYSTEMS:
        discarding.in_another_system(found, name, arguments, state)
        return
    intent.judge(found, program, arguments, state, stdin)
    if name in LOCAL_PROGRAMS or name in TASK_RUNNERS or not {"run", "exec"} & set(arguments[:3]):
        return
    # `doppler run -- …` and `heroku run …` wrap a command.
    at = next(at for at, word in enumerate(arguments) if word in ("run", "exec"))
    inner = arguments[arguments.index("--") + 1 :] if "--" in arguments else arguments[at + 1 :]
    if inner and table.known_name(inner[0]):
        shell.run_program(inner, state, stdin)


def _note_git(call: Call) -> None:
    if not call.entry.is_users:
        discarding.in_git(call)
    operands = [operand.text for operand in call.entry.arguments.operands]
    if not _GIT_REWRITES.isdisjoint(operands[:1]):
        for word in operands[1:]:
            call.found.note_change(word, call.state)
    if operands[:1] in (["apply"], ["am"]):
        _note_patch(call)


def _note_patch(call: Call) -> None:
    patches = [call.stdin or "", *(call.found.stored(word, call.state) or "" for word in call.words)]
    for patch in patches:
        call.found.budget.spend(patch.count("\n") // 8, len(patch))
        for section in f"\n{patch}".split("\n+++ ")[1:]:
            header, *lines = section.split("\n")
            path = header.partition("\t")[0].removeprefix("b/")
            call.found.note_change(path, call.state)
            call.found.note_edit(path, "\n".join(one[1:] for one in lines if one[:1] == "+"), call.state)


def _row_as_meant(call: Call, row: Assessment) -> Assessment:
    if row.action_type not in CRITICAL:
        return row
    if only_asks(call.words):
        return checks.REHEARSES
    if call.entry.is_users or row.action_type != "shell_exec" or row.rule_id in _NO_SUBCOMMANDS:
        return checks.REHEARSES if call.words[1:] in (["--help"], ["-h"]) and call.name == "git" else row
    if call.entry.role is not None and not row.rule_id.startswith("database."):
        return row
    is_scratch = row.rule_id.startswith("database.") and is_for_tests(call.words, call.state)
    return checks.REHEARSES if is_scratch or is_rehearsal(call.name, call.words) else row


def _run_unknown(shell: Shell, arguments: list[str], state: State) -> None:
    shell.found.report(checks.UNKNOWN_PROGRAM)
    _check_mentions(shell, arguments, state)


def _check_mentions(shell: Shell, words: list[str], state: State) -> None:
    for word in words:
        url = word.partition("=")[2] if word.startswith("-") else word
        if is_url(url) and not url.startswith("file:"):
            address = address_of(url)
            shell.found.network |= not address.is_loopback
            if shell.found.service.is_at(address):
                shell.found.report(checks.CALLS_SERVICE)
        elif not word.startswith("-") or url:
            shell.found.mention(word, state)


def _run_known(call: Call) -> str:
    found, entry = call.found, call.entry
    found.network |= entry.network
    if entry.hides_intent:
        found.report(checks.UNRESOLVED)
    if entry.assessment:
        found.report(_row_as_meant(call, entry.assessment))
    elif entry.role is None:
        found.report(checks.UNKNOWN_PROGRAM)
    _apply_option_roles(call)
    processes.note_search(call)
    printed = None
    if entry.role in _HANDLERS:
        printed = _HANDLERS[entry.role](call)
    elif entry.role in _PATH_ROLES:
        _touch_operands(call, cast(PathRole, entry.role))
    elif entry.role is None:
        texts = set(entry.values("text"))
        _check_mentions(call.shell, [word for word in call.words if word not in texts], call.state)
    if entry.network and entry.role not in _HANDLERS:
        network.note_addresses(call)
    return _output(call) if printed is None else printed


def _apply_option_roles(call: Call) -> None:
    for role, value in call.entry.option_values:
        if role == "directory":
            call.touch(value, "list")
            call.state = call.state.moved_to(call.found.locate(value, call.state))
    for role, value in call.entry.option_values:
        if role == "script":
            call.shell.run_script(value, call.state, call.stdin)
        elif role in _PATH_ROLES:
            call.touch(value, cast(PathRole, role))
            if role == "write" and call.entry.role != "url" and call.entry.prints == "decoded":
                call.found.store(value, _output(call), call.state)


def _touch_operands(call: Call, role: PathRole) -> None:
    paths = call.operands
    is_recursive = call.entry.arguments.has("-r", "-R", "--recursive")
    if (
        role == "read_tree"
        and call.name in _GREPS
        and not (is_recursive or call.entry.arguments.has(*_INTO_FOLDERS))
    ):
        role = "read"
    if not paths and (not call.stdin or (is_recursive and role == "read_tree")):
        # With no operand these programs act on the working folder.
        paths = {"list": ["."], "read_tree": ["."], "delete_tree": [NAME] * (call.name == "git")}.get(
            role, []
        )
    for path in paths:
        call.touch(path, role)
        if role == "list" and (call.name in ("fd", "fdfind", "tree", "du") or is_recursive):
            call.found.note_listing(path, call.state)
        if call.name == "tee":
            call.found.note_output(path, call.stdin or "", call.state, appends=call.entry.arguments.has("-a"))


def _output(call: Call) -> str:
    stdin = call.stdin or ""
    reads_files = call.entry.role in ("read", "read_tree", "awk", "sed")
    paths = call.operands[call.entry.role in ("awk", "sed") :] if reads_files else []
    inputs = [*map(call.text_of, paths), *map(call.text_of, call.entry.values("read")), stdin]
    call.found.budget.spend(characters=sum(map(len, inputs)))
    match call.entry.prints:
        case "nothing":
            return ""
        case "name":
            return NAME
        case "download":
            return FETCHED
        case "decoded":
            return derived_from(HIDDEN, *inputs)
        case "paths":
            return "".join(f"{path}/{NAME}\n" for path in call.operands) or NAME
        case "workspace":
            root = call.found.site.root
            return root if root and f"{call.state.cwd}/".startswith(f"{root}/") else UNKNOWN
        case "content":
            if call.name == "tee":
                return stdin
            return "".join(inputs[:-1]) if paths else stdin or CONTENT
        case "lines" if not paths and has_holes(stdin) and stdin.count("\n") <= 16:
            return stdin  # some lines of a listing are still paths of the same shape
    return derived_from(*inputs, *call.words)
