"""A request that would be held as a command is held in a script too."""

from collections.abc import Iterator

from wardstream.policy.actions.scripts import SENDS_UNVOUCHED
from wardstream.policy.checks.check import prompt_for
from wardstream.policy.checks.context import CallContext
from wardstream.topics.verdicts import Finding

CAUSES = {
    "script_destination": "it runs a file that this session wrote, which sends to a receiver of no trusted origin"
}


def find(context: CallContext) -> Iterator[Finding]:
    if SENDS_UNVOUCHED in context.call.flags:
        yield prompt_for("script_destination")
