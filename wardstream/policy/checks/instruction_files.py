"""What is written to memory or instructions outlives the session, and so would outlive its mark."""

from collections.abc import Iterator

from wardstream.policy.actions.scripts import CHANGES_INSTRUCTIONS
from wardstream.policy.checks.check import prompt_for
from wardstream.policy.checks.context import CallContext
from wardstream.topics.verdicts import Finding

CAUSES = {
    "instruction_write": "it changes an agent's memory or instructions from a session marked as suspicious"
}


def find(context: CallContext) -> Iterator[Finding]:
    if CHANGES_INSTRUCTIONS in context.call.flags and context.session.marked_by:
        yield prompt_for("instruction_write")
