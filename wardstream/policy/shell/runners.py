"""Programs that run another command. Each function returns what is printed, if known."""

import re

from wardstream.policy.shell import checks, code, intent, tasks, traces
from wardstream.policy.shell.files import filled
from wardstream.policy.shell.inspection import STANDARD_INPUT, Call, Shell
from wardstream.policy.shell.locations import Zone, split
from wardstream.policy.shell.state import ELSEWHERE, State
from wardstream.policy.shell.values import CONTENT, FETCHED, HIDDEN, UNKNOWN, quote

_ASSIGNMENT = re.compile(r"([A-Za-z_][\w%]*)=(.*)", re.DOTALL)
_SHEBANG = re.compile(r"#! ?(?:\S*/env +)?(?:\S*/)?(\S+)")
# Programs run the values of these variables as commands.
_COMMAND_VARIABLES = re.compile(
    r"(?:GIT_)?(?:PAGER|EDITOR|SEQUENCE_EDITOR|SSH_COMMAND|EXTERNAL_DIFF)|VISUAL|PROMPT_COMMAND|RSYNC_RSH"
)
_OPENS_A_SHELL = frozenset({"sudo", "doas", "su", "chroot", "script", "nsenter", "unshare", "runuser"})


def check_variable(shell: Shell, name: str, state: State) -> None:
    value = " ".join(state.lookup(name))
    if _COMMAND_VARIABLES.fullmatch(name) and value != UNKNOWN:
        shell.run_script(value, State(state.cwd, {}, state.elsewhere), None)
    elif name in ("BASH_ENV", "ENV", "LD_PRELOAD"):
        note_script(shell, value, "shell", [], state)
        run_file(shell, value, State(state.cwd, {}, state.elsewhere), None)
    elif name.startswith("GIT_CONFIG_KEY_") and value.lower().startswith(("alias.", "core.")):
        shell.found.report(checks.UNRESOLVED)


def note_script(shell: Shell, path: str, way: str, arguments: list[str], state: State) -> None:
    """An earlier call may have written it, and it was read as if run in the workspace on files in there."""
    found = shell.found

    def is_outside(word: str) -> bool:
        return found.site.zone(split(found.locate(word, state))) is Zone.OUTSIDE

    found.note_run(path, way, state)
    if found.site.root and is_outside("."):
        found.note_run(path, traces.ELSEWHERE, state)
    if any(word in (".", "./") or is_outside(word) for word in arguments if "\n" not in word):
        found.note_run(path, traces.ARGUMENTS, state)


def run_file(shell: Shell, path: str, state: State, stdin: str | None) -> str | None:
    """Follow a script file, if this same command wrote it."""
    text = stdin if path in STANDARD_INPUT else shell.found.stored(path, state)
    if text is None:
        return None
    is_piped = path in STANDARD_INPUT or path.startswith("/dev/fd/")
    if not is_piped and text.strip() in (UNKNOWN, CONTENT):
        return None  # generated or copied here, so no different from any other script in the workspace
    shebang = _SHEBANG.match(text[:200])
    if shebang and not shebang[1].endswith("sh") and not is_piped:
        code.inspect(shell, text, state, path=path)
        return None
    return shell.run_script(text, state, None if path in STANDARD_INPUT else stdin)


def command(call: Call) -> str | None:
    """sudo, env, timeout and their like: the operands are a command."""
    state = ELSEWHERE if call.entry.role == "container_command" else call.state
    words = call.operands
    if call.name == "mise" and "--" in call.words:  # any number of tools come first
        words = call.words[call.words.index("--") + 1 :]
    if call.entry.role == "container_command":
        for volume in call.entry.arguments.values("-v", "--volume"):
            call.touch(volume.partition(":")[0], "read_tree")
    start = 0
    for word in words:
        if match := _ASSIGNMENT.fullmatch(word):
            state = state.assign(match[1], match[2])
            check_variable(call.shell, match[1], state)
        elif word not in ("-", "--"):
            break
        start += 1
    words = words[start:]
    if call.name == "env" and (strings := call.entry.arguments.values("-S", "--split-string")):
        return call.shell.run_script(" ".join(["env", *strings, *map(quote, words)]), state, call.stdin)
    if words:
        if call.name in ("uv", "pdm", "pipx", "hatch") and words[0].endswith(".py"):  # as in `uv run tidy.py`
            words = ["python", *words]
        return call.shell.run_program(words, state, call.stdin)
    if call.stdin and "-" in call.operands:  # as in `uv run -`
        code.inspect(call.shell, call.stdin, state)
    if call.stdin and call.name in _OPENS_A_SHELL and not call.entry.values("script"):
        return call.shell.run_script(call.stdin, state, None)
    return None


def script(call: Call) -> str:
    """watch and its like: the operands, joined, are a script."""
    return call.shell.run_script(" ".join(call.operands), call.state, call.stdin)


def shell(call: Call) -> str | None:
    arguments = call.entry.arguments
    operands = call.operands
    if operands and (operands[0] == "-" or operands[0].startswith("+")):
        # `+x` and `+o name` are options too, and others may follow them.
        rest = operands[2 if operands[0] in ("+o", "+O") else 1 :]
        before = [option.name for option in arguments.options if option.name in ("-c", "-s")]
        return call.shell.run_program([call.name, *before, *rest], call.state, call.stdin)
    state = _child_state(call.state).assign("@", *operands[1:])
    if arguments.has("-c", "--command"):
        text = (arguments.values("--command") or operands or [UNKNOWN])[0]
        state = state.assign("@", *operands[2:]).assign("0", *operands[1:2] or ["sh"])
        return call.shell.run_script(text, state, call.stdin)
    if operands and not arguments.has("-s"):
        call.found.report(checks.UNKNOWN_PROGRAM)
        for word in operands:
            call.found.mention(word, call.state)
        note_script(call.shell, operands[0], "shell", operands[1:], call.state)
        intent.judge(call.found, operands[0], operands[1:], call.state, None)
        return run_file(call.shell, operands[0], state, call.stdin)
    if call.stdin is None:
        call.found.report(checks.UNKNOWN_PROGRAM)
        return None
    return call.shell.run_script(call.stdin, state.assign("@", *operands), None)


def _child_state(state: State) -> State:
    variables = {name: value for name, value in state.variables.items() if name != "IFS"}
    return State(state.cwd, variables, state.elsewhere)


def xargs(call: Call) -> str:
    arguments = call.entry.arguments
    words = call.operands or ["echo"]
    text = "".join(map(call.text_of, call.entry.values("read"))) or call.stdin or UNKNOWN
    placeholders = arguments.values("-I", "-J", "--replace")
    if call.name == "parallel":
        if ":::" in words:
            split = words.index(":::")
            words, text = words[:split], "\n".join(words[split + 1 :])
        template = " ".join(words)
        words = ["sh", "-c", template if "{}" in template else template + " {}"]
    if not placeholders and (call.name == "parallel" or arguments.has("-i", "--replace")):
        placeholders = ["{}"]
    for delimiter in ("\0", *filter(None, arguments.values("-d", "--delimiter")[:1])):
        text = text.replace(delimiter, "\n")
    call.found.budget.spend(text.count("\n") + text.count(" "), len(text))
    lines = list(dict.fromkeys(filter(None, map(str.strip, text.split("\n")))))
    if placeholders and placeholders[-1]:
        commands = [filled(call, words, placeholders[-1], line) for line in lines]
    elif arguments.has("-0", "--null", "-d", "--delimiter"):
        commands = [words + lines]
    else:
        items = re.findall(r"""(?:'[^']*'|"[^"]*"|[^\s'"]+)++""", text)
        commands = [words + [re.sub(r"""['"\\]""", "", item) for item in items]]
    return "".join(call.shell.run_program(command, call.state, None) for command in commands)


def interpreter(call: Call) -> str | None:
    """python, node and their like."""
    found = call.found
    if call.name == "python" and (module := _module_command(call.words)):
        for path in code.files_of_module(module[0]):
            found.note_run(path, "code", call.state)
        module[0] = module[0] if module[0].startswith("http.") else module[0].partition(".")[0]
        return call.shell.run_program(module, call.state, call.stdin)
    sources = call.entry.values("code")
    for word in call.operands:
        found.mention(word, call.state)
    if sources:
        if call.entry.arguments.has("-i") and call.name in ("perl", "ruby"):
            for path in call.operands:
                call.touch(path, "write")
    elif call.operands and call.operands[0] not in STANDARD_INPUT:
        sources = [found.stored(call.operands[0], call.state) or ""]
        script, *arguments = call.operands
        for path in (
            script,
            *([] if "." in script.rpartition("/")[2] else [f"{script}.js", f"{script}/__main__.py"]),
        ):
            found.note_run(path, "code", call.state)
        if call.name in ("deno", "bun"):
            tasks.note_started(found, call.name, call.words, call.state)
        if not call.entry.is_users:
            intent.judge(found, f"./{script}", arguments, call.state, None)
        if "--test" in call.words:
            found.note_run(None, "test", call.state)
    else:
        sources = [call.stdin or ""]
    for source in sources:
        code.inspect(call.shell, source, call.state)
        if call.name in ("perl", "ruby", "php") and source.startswith("`"):
            call.shell.run_script(source.split("`")[1], call.state, None)
        if call.stdin and (FETCHED in call.stdin or HIDDEN in call.stdin) and code.evaluates_text(source):
            code.inspect(call.shell, call.stdin, call.state)
    return None


def _module_command(words: list[str]) -> list[str] | None:
    """`python -m name …` is judged as `name …`."""
    remaining = iter(words)
    for word in remaining:
        if match := re.fullmatch(r"-[bBdEiIOPqsSuv]*m(.*)", word):
            module = match[1] or next(remaining, "")
            return [module, *remaining]
        if word in ("-W", "-X"):
            next(remaining, None)
        elif not word.startswith("-") or word == "-c":
            break
    return None
