"""One of the policy's `rules` matches the call, and its rate limit, if it has one, is used up."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice

from wardstream.policy.checks.check import FINDINGS_A_KIND
from wardstream.policy.checks.context import CallContext
from wardstream.topics.verdicts import Finding


def _applies(context: CallContext, finding: Finding) -> str:
    why = ", since its condition fails on a value that is missing, lost or of another type"
    return f"the rule {finding.rule_id} applies to this call{why * (finding.rule_id in context.failed_rules)}"


def _over_limit(context: CallContext, finding: Finding) -> str:
    limit = next(rule.rate_limit for rule in context.rules if rule.id == finding.rule_id and rule.rate_limit)
    if limit.sum is not None and limit.sum not in context.usage.amounts:
        return f"the rule {finding.rule_id} limits the sum of `{limit.sum}`, which is no plain amount here"
    return f"the {limit.per} is over the rate limit of the rule {finding.rule_id}"


CAUSES: Mapping[str, str | Callable[[CallContext, Finding], str]] = {
    "argument_rule": _applies,
    "rate_limit": _over_limit,
}


def advice_on(context: CallContext, findings: Iterable[Finding], answer: str) -> str | None:
    """From the rules that gave this answer."""
    ids = {one.rule_id for one in findings if one.code in CAUSES and one.outcome == answer != "allow"}
    if not ids:
        return None
    advice = dict.fromkeys(rule.advice for rule in context.rules if rule.id in ids and rule.advice)
    return " ".join(islice(advice, FINDINGS_A_KIND)) or None


def find(context: CallContext) -> Iterator[Finding]:
    for rule in context.matching_rules:
        limit = rule.rate_limit
        if (
            limit is None
            or limit.calls == 0
            or (not context.is_counted and context.rates.is_used_up(rule.id, limit))
        ):
            yield Finding(
                code="argument_rule" if limit is None else "rate_limit",
                outcome="prompt_user" if rule.outcome == "prompt" else "block",
                rule_id=rule.id,
                argument=next(iter(rule.arguments), None),
            )
