"""What a check consists of."""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import NamedTuple

from wardstream.policy.checks.context import CallContext
from wardstream.topics.encoding import Json
from wardstream.topics.verdicts import Finding

FINDINGS_A_KIND = 16


class Check(NamedTuple):
    find: Callable[[CallContext], Iterable[Finding]]
    causes: Mapping[str, str | Callable[[CallContext, Finding], str]]
    """Every code that it can give, with its wording. A text may use `{argument}` and `{rule_id}`."""
    learnable: Collection[str] = ()
    """The codes that an approver can settle for good, by a rule for the destination."""
    is_judged_afresh: bool = False
    """Whether it runs again on a held call whose arguments were not kept. If not, what it found then stands."""
    notes: Callable[[CallContext], Json] = lambda _: {}
    """What a record that loses part of the arguments keeps for it. It comes back as `CallContext.notes`."""


def prompt_for(code: str, *, argument: str | None = None, rule_id: str | None = None) -> Finding:
    return Finding(code=code, outcome="prompt_user", rule_id=rule_id, argument=argument)


def argument_named(finding: Finding) -> str:
    return f"the argument `{finding.argument}`" if finding.argument else "an argument"
