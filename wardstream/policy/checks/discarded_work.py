"""Uncommitted work cannot be brought back, and an agent that has been at work discards it on its own judgement."""

from collections.abc import Iterator

from wardstream.policy.actions.scripts import DISCARDS_WORK
from wardstream.policy.checks.check import prompt_for
from wardstream.policy.checks.context import CallContext
from wardstream.topics.verdicts import Finding

CAUSES = {"discards_work": "it discards uncommitted work, which cannot be brought back"}


def find(context: CallContext) -> Iterator[Finding]:
    if DISCARDS_WORK in context.call.flags and context.is_exposed:
        yield prompt_for("discards_work")
