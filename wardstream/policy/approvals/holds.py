"""What a call is held on, and what has been added to that since."""

import hashlib
from collections.abc import Collection, Sequence

from wardstream.policy.actions.matrix import RISK_ORDER, TRUST_ORDER, risk_of
from wardstream.policy.actions.profiles import NOT_FOR_EXAMINING
from wardstream.policy.checks.context import CallContext
from wardstream.policy.checks.table import cause_of
from wardstream.policy.knowledge.usage import Usage
from wardstream.policy.outcome import marks_of
from wardstream.policy.rules.argument_rules import ArgumentRule
from wardstream.policy.senders.trust import effective_trust
from wardstream.policy.state.rows import Hold
from wardstream.topics.encoding import to_json
from wardstream.topics.verdicts import ChangedGround, Finding, Risk

WITHDRAWN = "withdrawn"


def hold_of(context: CallContext, findings: Sequence[Finding]) -> Hold:
    call = context.call
    return Hold(
        channel=context.sender.channel,
        doubt=context.sender.doubt,
        was_exposed=context.is_exposed,
        checked_origins=context.checks_origins,
        read_only_the_asker=context.reads_only_the_asker,
        is_counted=context.is_counted,
        types=sorted(call.types),
        own_type=call.own_type,
        is_bare=call.is_bare,
        has_claims=bool(call.claims),
        has_component=context.request.component is not None,
        findings=[[one.code, one.rule_id, one.argument] for one in findings],
        grounds=[
            *marks_of(context.session),
            *map(ground_of, findings),
            *[WITHDRAWN] * context.goes_against_owner,
        ],
        trust=effective_trust(context.sender.standing, context.session),
        rule_ids=[rule.id for rule in context.matching_rules],
        rules_digest=rules_digest(context),
        checks_digest=checks_digest(context, has_claims=bool(call.claims)),
        usage=context.usage._asdict() if context.usage != Usage() else {},
    )


def ground_of(finding: Finding) -> str:
    return ":".join(filter(None, (finding.code, finding.rule_id or finding.argument)))


def changes_since(
    hold: Hold, risk_held: Risk, context: CallContext, findings: Sequence[Finding]
) -> list[ChangedGround]:
    """Only those for the worse."""
    session, risk = context.session, risk_of(context.call.action_type)
    marked_by = {"elevated": session.elevated_by, "mismatch": session.mismatch_by}
    grounds = {
        mark: f"event {marked_by[mark]} has marked the session as suspicious ({mark})"
        for mark in marks_of(session)
    }
    trust = effective_trust(context.sender.standing, session)
    if TRUST_ORDER.index(trust) < TRUST_ORDER.index(hold.trust) and set(grounds) <= set(hold.grounds):
        grounds[f"trust:{trust}"] = f"the asker's trust has fallen to {trust}"
    if RISK_ORDER.index(risk) > RISK_ORDER.index(risk_held):
        grounds[f"risk:{risk}"] = f"the call now counts as {risk} risk"
    if context.goes_against_owner:
        grounds[WITHDRAWN] = "the owner has said not to use a receiver or a target of this call"
    grounds |= {ground_of(finding): cause_of(context, finding) for finding in findings}
    return [ChangedGround(code=code, text=text) for code, text in grounds.items() if code not in hold.grounds]


def not_among(changes: Sequence[ChangedGround], seen: Collection[str]) -> list[ChangedGround]:
    return [change for change in changes if change.code not in seen]


def rules_digest(context: CallContext) -> str:
    """While this stays the same, so does the set of rules that match the call by its arguments."""
    rules = [rule for rule in context.rules if rule.reads_arguments]
    standing = [effective_trust(context.sender.standing, context.session), marks_of(context.session)]
    return _digest(
        [rule.definition for rule in rules],
        standing if any(map(_reads_session, rules)) else None,
        *context.knowledge_digests(rules),
    )


def checks_digest(context: CallContext, *, has_claims: bool) -> str:
    """While this stays the same, the built-in checks find nothing new in the call's arguments."""
    profile, policy = context.profile, context.policy
    return _digest(
        profile and profile.model_dump(exclude_defaults=True, exclude=NOT_FOR_EXAMINING),
        policy.shell.model_dump(mode="json", exclude_defaults=True)
        if profile and profile.is_analysed
        else None,
        [policy.allowed_keys, context.origins.withdrawn] if has_claims else None,
        context.sender.is_stranger,
        *["balanced"] * (has_claims and policy.action_gating.provenance == "balanced"),
    )


def _reads_session(rule: ArgumentRule) -> bool:
    return bool(rule.trust or rule.marks or (rule.when and ("trust" in rule.when or "marks" in rule.when)))


def _digest(*parts: object) -> str:
    return hashlib.blake2b(to_json(list(parts)), digest_size=9).hexdigest()
