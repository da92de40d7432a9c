"""A receiver, a link or a target has no trusted origin, or the owner said not to use it."""

from collections.abc import Iterator
from itertools import islice

from wardstream.policy.checks.check import FINDINGS_A_KIND, argument_named, prompt_for
from wardstream.policy.checks.context import CallContext
from wardstream.policy.provenance.claims import is_withdrawn
from wardstream.topics.verdicts import Finding

LEARNABLE = ("untrusted_destination", "untrusted_link")

_AFTER_A_MARK = " (the session is marked, so no other link or site counts)"
_FAULTS = {
    "untrusted_destination": "names a receiver that neither the owner nor a trusted tool gave",
    "untrusted_link": "holds a link or an address that neither the owner nor a trusted tool gave",
    "untrusted_target": "is not something that the owner named",
}


def find(context: CallContext) -> Iterator[Finding]:
    places = dict.fromkeys((claim.role, claim.argument) for claim in context.unvouched)
    for role, argument in islice(places, FINDINGS_A_KIND):
        yield prompt_for(f"untrusted_{role}", argument=argument)


def _cause(context: CallContext, finding: Finding) -> str:
    claims = (claim for claim in context.unvouched if claim.argument == finding.argument)
    if any(is_withdrawn(claim, context.origins) for claim in claims):
        return f"{argument_named(finding)} holds something that the owner said not to use"
    if context.leeway.is_used_up and finding.code == "untrusted_destination":
        return "so many links were followed since the owner last spoke that the choice of more could leak a secret"
    is_strict_by_mark = context.session.marked_by and context.call.web_use.kind is not None
    return f"{argument_named(finding)} {_FAULTS[finding.code]}" + _AFTER_A_MARK * bool(is_strict_by_mark)


CAUSES = dict.fromkeys(_FAULTS, _cause)
