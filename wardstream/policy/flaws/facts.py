"""Rules that read a fact which nothing remembers."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from wardstream.policy.document import Policy
from wardstream.policy.flaws.flaw import Flaw, Place, meant_by
from wardstream.policy.rules.argument_rules import ArgumentRule
from wardstream.policy.rules.expressions import shape_of

_FIELD = re.compile(r"(?<![\w.])facts\.(\w+)\[[^\[\]]*\]\.(\w++)(?!\s*\()")


def fact_flaws(policy: Policy) -> Iterator[Flaw]:
    levels = [(("agents", name), name, section.rules) for name, section in policy.agents.items()]
    for place, name, rules in [((), "*", policy.rules), *levels]:
        if any(rule.uses.facts for rule in rules):
            remembered = _remembered_for(name, policy)
            for index, rule in enumerate(rules):
                yield from _unknown_facts(rule, remembered, (*place, "rules", index, "when"))


def _remembered_for(name: str, policy: Policy) -> dict[str, set[str]]:
    """The fields by a fact's name, for any agent that this section covers."""
    near = (
        one
        for other, one in policy.agents.items()
        if fnmatchcase(name, other) or fnmatchcase(other, name) or name == other
    )
    remembered: dict[str, set[str]] = {}
    for tools in (policy.tools, *(section.tools for section in near)):
        for wish in filter(None, (profile.remembers for profile in tools.values())):
            remembered.setdefault(wish.name, set()).update(field.partition(".")[0] for field in wish.fields)
    return remembered


def _unknown_facts(rule: ArgumentRule, remembered: dict[str, set[str]], place: Place) -> Iterator[Flaw]:
    for name in sorted(rule.uses.facts - remembered.keys()):
        hint = f"; did you mean {meant!r}?" if (meant := meant_by(name, remembered)) else ""
        yield Flaw.sure(place, f"no profile of these agents remembers the fact {name!r}{hint}")
    for name, field in _FIELD.findall(shape_of(rule.when or "").text):
        if field not in remembered.get(name, [field]):
            yield Flaw.sure(place, f"no profile remembers {field!r} among the `fields` of the fact {name!r}")
