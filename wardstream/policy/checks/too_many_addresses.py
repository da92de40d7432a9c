"""Some addresses went unchecked, where their origin matters."""

from collections.abc import Iterator

from wardstream.policy.checks.check import prompt_for
from wardstream.policy.checks.context import CallContext
from wardstream.policy.provenance.claims import CLAIMS_A_CALL
from wardstream.topics.verdicts import Finding

CAUSES = {"too_many_addresses": "the arguments hold more addresses than can be checked"}


def find(context: CallContext) -> Iterator[Finding]:
    if (context.checks_origins or context.origins.withdrawn) and len(context.call.claims) > CLAIMS_A_CALL:
        yield prompt_for("too_many_addresses")
