"""Every check, in the order of its findings. A new check is one module and one row here."""

from collections.abc import Iterable

from wardstream.policy.checks import (
    components,
    discarded_work,
    instruction_files,
    leaking_replies,
    missing_arguments,
    operator_rules,
    outgoing_secrets,
    outside_workspace,
    runs_after_download,
    script_destinations,
    self_trust,
    too_many_addresses,
    too_many_values,
    undecided_messages,
    unstated_asker,
    untrusted_origins,
)
from wardstream.policy.checks.check import Check, argument_named, prompt_for
from wardstream.policy.checks.context import CallContext
from wardstream.topics.encoding import Json
from wardstream.topics.verdicts import Finding

CHECKS = (
    Check(components.find, components.CAUSES, is_judged_afresh=True),
    Check(undecided_messages.find, undecided_messages.CAUSES),
    Check(untrusted_origins.find, untrusted_origins.CAUSES, learnable=untrusted_origins.LEARNABLE),
    Check(too_many_addresses.find, too_many_addresses.CAUSES),
    Check(missing_arguments.find, missing_arguments.CAUSES),
    Check(too_many_values.find, too_many_values.CAUSES),
    Check(outgoing_secrets.find, outgoing_secrets.CAUSES),
    Check(leaking_replies.find, leaking_replies.CAUSES, notes=leaking_replies.notes),
    Check(outside_workspace.find, outside_workspace.CAUSES, notes=outside_workspace.notes),
    Check(runs_after_download.find, runs_after_download.CAUSES),
    Check(script_destinations.find, script_destinations.CAUSES),
    Check(instruction_files.find, instruction_files.CAUSES),
    Check(discarded_work.find, discarded_work.CAUSES),
    Check(unstated_asker.find, unstated_asker.CAUSES),
    Check(self_trust.find, self_trust.CAUSES),
    Check(operator_rules.find, operator_rules.CAUSES, is_judged_afresh=True),
)
_CHECK_OF = {code: check for check in CHECKS for code in check.causes}


def findings_on(context: CallContext) -> list[Finding]:
    if context.has_arguments:
        return [finding for check in CHECKS for finding in check.find(context)]
    afresh = [finding for check in CHECKS if check.is_judged_afresh for finding in check.find(context)]
    standing = [
        prompt_for(str(code), argument=argument, rule_id=rule_id)
        for code, rule_id, argument in (context.hold.findings if context.hold else ())
        if not _CHECK_OF[str(code)].is_judged_afresh
    ]
    return sorted(afresh + standing, key=lambda finding: CHECKS.index(_CHECK_OF[finding.code]))


def cause_of(context: CallContext, finding: Finding) -> str:
    cause = _CHECK_OF[finding.code].causes[finding.code]
    if isinstance(cause, str):
        return cause.format(argument=argument_named(finding), rule_id=finding.rule_id)
    return cause(context, finding)


def are_learnable(findings: Iterable[Finding]) -> bool:
    return all(finding.code in _CHECK_OF[finding.code].learnable for finding in findings)


def notes_of_checks(context: CallContext) -> Json:
    return {name: note for check in CHECKS for name, note in check.notes(context).items()}
