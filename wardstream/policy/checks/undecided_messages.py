"""The call has overtaken a message that might have marked its session."""

from collections.abc import Iterator

from wardstream.policy.checks.check import prompt_for
from wardstream.policy.checks.context import CallContext
from wardstream.topics.verdicts import Finding

CAUSES = {"message_undecided": "a message that came before this action has no verdict yet"}


def find(context: CallContext) -> Iterator[Finding]:
    if context.runtime.undecided_messages:
        yield prompt_for("message_undecided")
