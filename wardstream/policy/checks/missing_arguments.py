"""The call has no receiver or target where its profile expects one, so it may be under another name."""

from collections.abc import Iterator

from wardstream.policy.checks.check import prompt_for
from wardstream.policy.checks.context import CallContext
from wardstream.policy.provenance.claims import arguments_by_role
from wardstream.topics.verdicts import Finding


def find(context: CallContext) -> Iterator[Finding]:
    if context.checks_origins:
        for role in context.call.roles_lacking:
            yield prompt_for(f"missing_{role}", argument=arguments_by_role(context.profile)[role][0])


def _cause(context: CallContext, finding: Finding) -> str:
    role = finding.code.removeprefix("missing_")
    names = arguments_by_role(context.profile).get(role) or [finding.argument or ""]
    return (
        f"the tool's profile expects its {role} in {' or '.join(f'`{name}`' for name in names)}, "
        f"but the call has no value there, so no {role} could be checked"
    )


CAUSES = dict.fromkeys(("missing_destination", "missing_target"), _cause)
