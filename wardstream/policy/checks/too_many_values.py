"""The arguments went unread."""

from collections.abc import Iterator

from wardstream.policy.checks.check import prompt_for
from wardstream.policy.checks.context import CallContext
from wardstream.topics.verdicts import Finding

CAUSES = {"too_many_values": "the arguments hold more values than can be checked"}


def find(context: CallContext) -> Iterator[Finding]:
    if context.call.is_cut_short:
        yield prompt_for("too_many_values")
