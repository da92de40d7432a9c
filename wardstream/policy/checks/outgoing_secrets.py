"""A call that reaches the network carries a secret."""

from collections.abc import Iterator

from wardstream.policy.checks.check import FINDINGS_A_KIND, prompt_for
from wardstream.policy.checks.context import CallContext
from wardstream.topics.verdicts import Finding

CAUSES = {"secret_in_arguments": "{argument} would send a secret ({rule_id}) off the machine"}


def find(context: CallContext) -> Iterator[Finding]:
    if context.call.reaches_network:
        for argument, kind in context.call.secrets[:FINDINGS_A_KIND]:
            yield prompt_for("secret_in_arguments", argument=argument, rule_id=kind)
