"""The server, skill or plugin behind the call is not admitted, or may not be."""

from typing import cast

from wardstream.policy.admission.verdict import admission_cause, admission_findings
from wardstream.policy.checks.context import CallContext
from wardstream.topics.verdicts import AdmissionNote, Finding


def find(context: CallContext) -> list[Finding]:
    return admission_findings(context.admission)


def _cause(context: CallContext, _: Finding) -> str:
    return admission_cause(cast(AdmissionNote, context.admission))


CAUSES = dict.fromkeys(("component_blocked", "component_undecided"), _cause)
