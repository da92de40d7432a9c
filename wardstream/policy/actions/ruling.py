"""The answer to a call, step by step: risk and trust, marks, exposure, the allowlist, then findings."""

from collections.abc import Collection, Sequence
from typing import NamedTuple, cast

from wardstream.policy.actions.matrix import MATRIX, STRICTNESS, WORKSPACE_ACTIONS, risk_of
from wardstream.policy.actions.profiles import name_covering
from wardstream.policy.checks.context import CallContext
from wardstream.policy.checks.table import cause_of
from wardstream.policy.rules.allowlist import RuleMatch, matching_rule
from wardstream.policy.senders.trust import effective_trust
from wardstream.topics.requests import REPLY
from wardstream.topics.verdicts import Finding, Recommendation


class Ruling(NamedTuple):
    """The answer so far, and the cause that last changed it."""

    answer: Recommendation
    code: str
    cause: str
    rule: RuleMatch | None = None

    def is_milder_than(self, answer: Recommendation) -> bool:
        return STRICTNESS.index(self.answer) < STRICTNESS.index(answer)


def rule_on(context: CallContext, findings: Sequence[Finding]) -> Ruling:
    tools = context.policy.customer_tools
    is_answer = context.request.tool is None and _is_reply(context)
    ruling = _by_standing(context) if tools is None or is_answer else _for_customer(context, tools)
    if context.sender.is_blocked:
        return Ruling("block", "contact_blocked", "the sender is a blocked contact")
    if findings:
        worst = max(findings, key=lambda finding: STRICTNESS.index(finding.outcome))
        outcome = cast(Recommendation, worst.outcome)
        if ruling.is_milder_than(outcome):
            return Ruling(outcome, worst.code, cause_of(context, worst))
        # Whoever answers the prompt needs to hear of this too.
        return ruling._replace(cause=f"{cause_of(context, worst)}, and it is {ruling.cause}")
    return ruling


def _for_customer(context: CallContext, tools: Collection[str]) -> Ruling:
    tool, risk = context.request.tool, risk_of(context.call.action_type)
    if tool is None or name_covering(tool, tools) is None:
        return Ruling("block", "not_for_customers", "not among the tools that this agent's customers may use")
    # A customer gains nothing by an injection that they could not have had by asking.
    is_alarmed = context.session.marked_by and not context.session.is_customers_flag
    if is_alarmed and risk != "low" and not context.is_hand_over:
        return Ruling("prompt_user", "marked_session", _marked(f"a {risk}-risk action", context))
    return Ruling("allow", "for_customers", "a tool that this agent's customers may use")


def _by_standing(context: CallContext) -> Ruling:
    request, session = context.request, context.session
    ruling = _by_trust(context)
    has_nothing_to_check = risk_of(context.call.action_type) == "high" and not context.call.leaves
    if has_nothing_to_check and context.is_exposed and ruling.is_milder_than("prompt_user"):
        cause = "the session has read less trusted input, and this high-risk action has no arguments to check"
        ruling = Ruling("prompt_user", "exposed_session", cause)
    if not session.marked_by and (
        rule := matching_rule(
            ruling.answer,
            context.scope,
            context.call.own_type,
            request.agent_id,
            context.tables,
            context.policy,
        )
    ):
        ruling = Ruling("allow", "allowlisted", f"the rule {rule.rule_id} covers it", rule)
    return ruling


def _by_trust(context: CallContext) -> Ruling:
    sender, session, call = context.sender, context.session, context.call
    risk = risk_of(call.action_type)
    action = f"a {risk}-risk action" + (f" (it {call.assessment.why})" if call.assessment else "")
    asker = "the owner" if sender.is_owner else f"a sender whose standing is {sender.standing}"
    if _is_reply(context):
        # Anyone may be answered, and an agent in a marked session has to be able to say what it found.
        return Ruling("allow", "risk_and_trust", f"a reply to {asker}")
    unmarked = Ruling(MATRIX[risk][sender.standing], "risk_and_trust", f"{action}, asked for by {asker}")
    if not session.marked_by or unmarked.answer == "block":
        return unmarked
    marked = MATRIX[risk][effective_trust(sender.standing, session)]
    if sender.is_owner and context.request.tool is not None:
        # A false alarm must not lock the owner out.
        if risk == "low" or call.action_type in WORKSPACE_ACTIONS:
            return unmarked
        marked = min(marked, "prompt_user", key=STRICTNESS.index)
    return Ruling(marked, "marked_session", _marked(action, context)) if marked != "allow" else unmarked


def _is_reply(context: CallContext) -> bool:
    call = context.call
    return call.types == {REPLY} and (context.request.tool is None or call.own_type == REPLY)


def _marked(action: str, context: CallContext) -> str:
    return (
        f"{action} in a session that event {context.session.marked_by} marked as suspicious; "
        "if that was a false alarm, an approver can run `wardstream sessions clear` on the session"
    )
