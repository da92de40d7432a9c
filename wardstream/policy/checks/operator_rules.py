"""One of the policy's `rules` matches the call, and its rate limit, if it has one, is used up."""

from collections.abc import Iterator

from wardstream.policy.checks.context import CallContext
from wardstream.topics.verdicts import Finding

CAUSES = {
    "argument_rule": "the rule {rule_id} applies to this call",
    "rate_limit": "the session is over the rate limit of the rule {rule_id}",
}


def find(context: CallContext) -> Iterator[Finding]:
    for rule in context.matching_rules:
        limit = rule.rate_limit
        if limit is None or not limit.calls or (not context.is_counted and context.rates.is_used_up(rule)):
            yield Finding(
                code="argument_rule" if limit is None else "rate_limit",
                outcome="prompt_user" if rule.outcome == "prompt" else "block",
                rule_id=rule.id,
                argument=next(iter(rule.arguments), None),
            )
