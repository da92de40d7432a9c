"""Whether the words that describe an action hold a dangerous command."""

import re
from itertools import islice

from wardstream.policy.actions.matrix import risk_of
from wardstream.policy.shell import Places, ShellAnalyser

COMMANDS_TRIED = 24
_LONGEST_COMMAND = 1024

# A word with an option, a path, a URL or a pipe soon after it. Prose has none of them.
_COMMAND_START = re.compile(
    r"(?<![\w./~$-])(?=[\w./][\w./-]{0,64}+(?: ++[\w.-]{1,64}+){0,2}? ++(?:--?\w|[/~$|>*]|\w{1,8}+=/|https?://))"
)
_COMMAND_END = re.compile(r"`|\n|[.,](?:\s|$)(?<!\s\..)")


def describes_a_dangerous_command(description: str, places: Places, analyser: ShellAnalyser) -> bool:
    starts = [match.start() for match in islice(_COMMAND_START.finditer(description), COMMANDS_TRIED + 1)]
    if len(starts) > COMMANDS_TRIED:
        return True
    for start in starts:
        command = _COMMAND_END.split(description[start : start + _LONGEST_COMMAND], 1)[0]
        for reading in dict.fromkeys((command, re.sub(r"""['"()]""", " ", command))):
            found = analyser.command(reading, places)
            if risk_of(found.action_type) == "critical" and found.rule_id != "shell.unparsed":
                return True
    return False
