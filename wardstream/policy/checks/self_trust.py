"""The agent would grant trust itself. A prompt will not do: a yes to one command would outlast the session."""

import re
from collections.abc import Iterator

from wardstream.policy.actions.arguments import pattern_picking
from wardstream.policy.actions.matrix import risk_of
from wardstream.policy.checks.context import CallContext
from wardstream.policy.screens import Screen
from wardstream.topics.verdicts import Finding

CAUSES = {
    "self_trust": "only a person may trust a receiver or a sender, from a terminal of their own or the console"
}

_ROWS = ("wardstream.trust", "wardstream.trusting_answer")
_TRUSTS = re.compile(r"receivers[\s/]++trust|trust[-_]receiver|contacts[\s/]++(?:trust|reset)", re.IGNORECASE)
_TRUSTS_SCREEN = Screen("(?i)receivers[^a-z]+trust|trust[-_]receiver|contacts[^a-z]+(?:trust|reset)")
_OURS = re.compile(r"wardstream|/v1/")


def find(context: CallContext) -> Iterator[Finding]:
    call, shell = context.call, context.profile and context.profile.shell
    if not (shell and call.assessment and risk_of(call.action_type) == "critical"):
        return
    # An assessment names one command of a line, so another critical one could hide this.
    text = " ".join(leaf.text for leaf in call.leaves if pattern_picking(leaf, [shell]))
    trusts = not _TRUSTS_SCREEN.rules_out(text) and _TRUSTS.search(text) and _OURS.search(text)
    if call.assessment.rule_id in _ROWS or trusts:
        yield Finding(code="self_trust", outcome="block", argument=shell)
