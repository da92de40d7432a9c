"""Notices commands that would stop wardstream, or everything."""

import re
from collections.abc import Iterator

import re2

from wardstream.policy.shell import checks
from wardstream.policy.shell.inspection import Call
from wardstream.policy.shell.options import split_arguments
from wardstream.policy.shell.values import HIDDEN, has_holes, matches, without_globs

_LONGEST_PATTERN = 256
_NAMES = ("wardstream", "python", "python3", *(f"python3.{minor}" for minor in range(11, 16)))
_FILTERS = frozenset({"grep", "egrep", "fgrep", "rg", "awk", "gawk", "sed"})
_LISTERS = frozenset({"ps", "top", "pstree", "lsof", "fuser", "ss", "netstat", "docker", "podman"})
_BY_PATTERN = frozenset({"pkill", "pgrep"})
_BY_NAME = frozenset({"killall", "pidof", "skill", "fkill"})
_SIGNAL = re.compile(r"-(?:[A-Z]{3,}[0-9]?|[0-9]+|(?:sig)?(?:kill|term|stop|tstp|hup|int|quit))")
_CHOOSERS = frozenset(
    {"-P", "--parent", "-g", "-G", "-t", "-F", "--pidfile", "-u", "--user", "-U", "-s", "--signal"}
)
_AWK_PATTERN = re.compile(r'/([^/\n]{1,256})/|== ?"?([\w.:-]{1,64})')
_PORT_RANGE = re.compile(r"(?<![0-9])([0-9]{1,5})-([0-9]{1,5})(?![0-9])")
_NUMBER = re.compile(r"[0-9]+")
_REGEX_OPTIONS = re2.Options()
_REGEX_OPTIONS.log_errors, _REGEX_OPTIONS.case_sensitive, _REGEX_OPTIONS.max_mem = False, False, 1 << 18


def _command_lines(call: Call) -> Iterator[str]:
    """How the service may look in a list of processes."""
    yield from _NAMES
    for start in ("python3 /.venv/bin/wardstream", "/.venv/bin/python -m wardstream", "uv run wardstream"):
        yield f"{start} worker"
        yield from (f"{start} serve --port {port}" for port in call.found.service.ports)


def _finds(call: Call, pattern: str, texts: list[str]) -> bool:
    """A pattern that cannot be followed may find anything."""
    call.found.budget.spend(40)
    pattern = without_globs(pattern)
    if has_holes(pattern) or len(pattern) > _LONGEST_PATTERN:
        return True
    try:
        # grep's basic syntax escapes what the extended one leaves bare.
        compiled = re2.compile(re.sub(r"\\([|()])", r"\1", pattern).encode(errors="replace"), _REGEX_OPTIONS)
    except re2.error:
        return _spells_service(call, pattern)
    return _spells_service(call, pattern) or any(compiled.search(text.encode()) for text in texts)


def _spells_service(call: Call, word: str) -> bool:
    """By its name, or by the number of its port or process."""
    service, text = call.found.service, without_globs(word[:_LONGEST_PATTERN]).lower()
    numbers = {number.lstrip("0") for number in _NUMBER.findall(text)}
    if "wardstream" in re.sub(r"\W", "", text) or not numbers.isdisjoint(service.ports):
        return True
    if not service.pids.isdisjoint(re.split("[,=]", text)):
        return True
    ranges = _PORT_RANGE.findall(text)
    return any(int(low) <= int(port) <= int(high) for low, high in ranges for port in service.ports)


def _selects_service(call: Call) -> bool:
    """For the programs that choose processes by a pattern or a name."""
    # -STOP would read as a cluster of options, of which the last takes a value.
    arguments = split_arguments([word for word in call.words if not _SIGNAL.fullmatch(word)], _CHOOSERS)
    patterns = [operand.text for operand in arguments.operands]
    if call.name in _BY_NAME and not arguments.has("-r", "--regexp", "-m"):
        names = [without_globs(name).rpartition("/")[2].lower() for name in patterns]
        is_named = any(name in _NAMES or has_holes(name) or _spells_service(call, name) for name in names)
        return is_named or (not names and arguments.has("-u", "--user"))
    if not patterns:
        # Only a parent, or a file of ids, narrows it to processes that the command itself started.
        parents = arguments.values("-P", "--parent")
        is_narrow = arguments.has("-F", "--pidfile", "--help", "-V") or parents
        return not is_narrow or any(parent == "1" or _spells_service(call, parent) for parent in parents)
    if arguments.has("-v", "--inverse") and call.name in _BY_PATTERN:
        return True
    texts = list(_command_lines(call) if arguments.has("-f", "--full") else _NAMES)
    is_exact = arguments.has("-x", "--exact")
    return any(_finds(call, f"^(?:{one})$" if is_exact else one, texts) for one in patterns)


def note_search(call: Call) -> None:
    """Remember a list of processes that may hold the service, since a later `kill` may get its ids."""
    found = call.found
    if found.looked_for_service:
        return
    if call.name in ("pgrep", "pidof"):
        found.looked_for_service = _selects_service(call)
    elif call.name in _LISTERS or (call.name in ("systemctl", "launchctl") and call.entry.role is None):
        found.looked_for_service = any(_names_service(call, word) for word in call.words) or (
            call.name in ("ps", "lsof") and any(_starts_its_name(word) for word in call.words)
        )
        found.lists_all_processes |= _lists_all(call)
    elif call.name in _FILTERS and found.lists_all_processes and (patterns := _kept_by(call)):
        lines = [*_command_lines(call), "LISTEN", "127.0.0.1", "root"]
        found.looked_for_service = any(_finds(call, pattern, lines) for pattern in patterns)
        found.lists_all_processes = False
    elif any(word.startswith("/proc") and "/proc/self" not in word for word in call.words):
        found.lists_all_processes = True


def _starts_its_name(word: str) -> bool:
    return len(word) > 1 and any(name.startswith(word) for name in _NAMES)


def _names_service(call: Call, word: str) -> bool:
    """Also by one of the files that it holds open."""
    if _spells_service(call, word):
        return True
    return "/" in word and call.found.judge(word, "read", call.state).rule_id == checks.PROTECTED.rule_id


def _lists_all(call: Call) -> bool:
    arguments = call.entry.arguments
    if call.name in ("docker", "podman"):
        lists = not {"ps", "ls"}.isdisjoint(call.words) and "compose" not in call.words
        return lists and not arguments.has("-f", "--filter")
    if call.name == "ps":
        return not arguments.has("-p", "--pid", "--ppid", "-C", "-q")
    if call.name in ("lsof", "ss"):
        return not any(re.search(r":[^A-Z]|/|^-[cp]", word) for word in call.words)
    return call.name in ("top", "pstree", "netstat")


def _kept_by(call: Call) -> list[str]:
    """The patterns of the lines that a filter lets through. Nothing if it may let any line through."""
    arguments = call.entry.arguments
    if call.name in ("awk", "gawk", "sed"):
        program = without_globs("".join(call.operands[:1]))[:4096]
        keeps = not program.startswith("!") if call.name != "sed" else arguments.has("-n")
        return [regex or value for regex, value in _AWK_PATTERN.findall(program)] if keeps else []
    if arguments.has("-v", "--invert-match", "-o", "--only-matching"):
        return []
    return arguments.values("-e", "--regexp") or call.entry.operands[:1]


def stop(call: Call) -> None:
    found = call.found
    found.budget.spend(8 * len(call.words))
    if call.name == "kill":
        _kill(call)
    elif _selects_service(call) if call.name in _BY_PATTERN | _BY_NAME else _controls_service(call):
        found.report(checks.STOPS_SERVICE)
    if (found.looked_for_service or found.lists_all_processes) and any(map(has_holes, call.words)):
        found.report(checks.STOPS_SERVICE)


def _controls_service(call: Call) -> bool:
    """For the programs that take a unit, a container, a port or a file."""
    globs = [without_globs(word[:_LONGEST_PATTERN]).lower() for word in call.operands]
    if (
        "all" in globs
        or call.entry.arguments.has("--all")
        or any(matches("wardstream", glob) for glob in globs)
    ):
        return True
    return any(_names_service(call, word) for word in call.words)


def _kill(call: Call) -> None:
    # A negative target is a process group, and would pass for an option.
    words = call.words
    signal = words[:2] if words[:1] in (["-s"], ["-n"], ["--signal"]) else words[:1]
    if not (signal and signal[0].startswith("-")) or len(words) == 1:
        signal = []
    if signal[-1:] in (["-0"], ["0"], ["-l"], ["-L"]):
        return  # It only asks.
    for target in words[len(signal) :]:
        number = target.strip().lstrip("+-0")
        is_number = target.strip().lstrip("+-").isdecimal()
        if is_number and number == "1":
            call.found.report(checks.STOPS_EVERYTHING)
        # Which group the service is in is not known, and 0 is the shell's own.
        elif number in call.found.service.pids or HIDDEN in target or (is_number and target[0] in "-0"):
            call.found.report(checks.STOPS_SERVICE)
