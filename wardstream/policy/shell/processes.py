"""Notices commands that would stop wardstream, or everything."""

import re

from wardstream.policy.shell import checks
from wardstream.policy.shell.hosts import SERVICE_PORT
from wardstream.policy.shell.inspection import Call
from wardstream.policy.shell.values import has_holes, matches, without_globs

_FINDERS = frozenset({"pgrep", "pidof", "lsof", "fuser", "grep", "egrep", "rg", "awk", "ps", "ss", "docker"})
_SERVICE = re.compile(rf"wardstream|(?<![0-9]){SERVICE_PORT}(?![0-9])")
_SERVICE_NAMES = ("wardstream", "python", "python3")


def _names_service(word: str) -> bool:
    text = without_globs(word[:256]).lower().replace("[", "").replace("]", "")
    if _SERVICE.search(text):
        return True
    pattern = text.strip("^$").replace(".*", "*").replace(".", "?")
    if len(pattern) >= 4 and matches("wardstream", f"*{pattern}*"):
        return True
    return any(matches(name, pattern) for name in _SERVICE_NAMES) or pattern == "?"


def note_search(call: Call) -> None:
    """Remember a search for the service, since its process id may be what a later `kill` gets."""
    if call.name in _FINDERS and not call.found.looked_for_service:
        is_by_pattern = call.name in ("pgrep", "pidof")
        call.found.looked_for_service = any(
            _names_service(word) if is_by_pattern else _SERVICE.search(re.sub(r"[^\w ]", "", word[:256]))
            for word in call.words
        )


def stop(call: Call) -> None:
    words = call.words
    call.found.budget.spend(8 * len(words))
    if call.name == "kill":
        if "-1" in words[1:] or call.operands[-1:] == ["1"]:
            call.found.report(checks.STOPS_EVERYTHING)
    elif any(map(_names_service, call.operands)):
        call.found.report(checks.STOPS_SERVICE)
    elif call.name in ("pkill", "killall") and call.entry.arguments.has("-u", "-U") and not call.operands:
        call.found.report(checks.STOPS_EVERYTHING)
    if call.found.looked_for_service and any(map(has_holes, words)):
        call.found.report(checks.STOPS_SERVICE)
