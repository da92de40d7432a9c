"""Rules whose parts cannot all match one call."""

import re
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase

from wardstream.policy.actions.profiles import HOSTS, ToolProfile, name_covering, profile_of
from wardstream.policy.flaws import conditions, names, values
from wardstream.policy.flaws.flaw import Flaw, Place, meant_by
from wardstream.policy.rules.argument_rules import ArgumentRule

_ARGUMENT_IN_CEL = re.compile(r"""(?<![\w."'])args\.(\w++)(?!\s*\()""")
_TRUST_UNDER = {"elevated": {"medium", "low", "untrusted"}, "mismatch": {"low", "untrusted"}}


def rule_flaws(rule: ArgumentRule, tools: Mapping[str, ToolProfile], place: Place) -> Iterator[Flaw]:
    for pattern in rule.agent:
        yield from names.agent(pattern, (*place, "agent"))
    for pattern in rule.tool:
        yield from names.rule_tool(pattern, tools, (*place, "tool"))
    for pattern, test in rule.arguments.items():
        here = (*place, "arguments", pattern)
        yield from list(names.argument(pattern, here)) or _unknown_argument(pattern, rule, tools, here)
        yield from values.value_test(test, here)
    if rule.when is not None:
        yield from conditions.condition(rule.when, tools, (*place, "when"))
        for name in _ARGUMENT_IN_CEL.findall(rule.when):
            yield from _unknown_argument(name, rule, tools, (*place, "when"))
    if rule.rate_limit is not None and rule.rate_limit.sum is not None:
        yield from names.argument(rule.rate_limit.sum, (*place, "rate_limit", "sum"))
    if rule.trust and rule.marks and all(_excludes(mark, rule) for mark in rule.marks):
        yield Flaw.sure((*place, "trust"), "these marks lower the asker's trust, so it is never this high")
    if rule.action_type and rule.tool and all(_is_of_another_type(tool, rule, tools) for tool in rule.tool):
        yield Flaw.likely(
            (*place, "action_type"), "it must match as well as `tool`, whose profile has another"
        )


def _excludes(mark: str, rule: ArgumentRule) -> bool:
    return mark in _TRUST_UNDER and _TRUST_UNDER[mark].isdisjoint(rule.trust)


def _is_of_another_type(tool: str, rule: ArgumentRule, tools: Mapping[str, ToolProfile]) -> bool:
    profile = None if "*" in tool else profile_of(tool, tools)
    if profile is None or profile.is_analysed:
        return False
    return profile.action_type not in (None, *rule.action_type)


def _unknown_argument(
    pattern: str, rule: ArgumentRule, tools: Mapping[str, ToolProfile], place: Place
) -> Iterator[Flaw]:
    first = pattern.split(".")[0].removesuffix("[]").removesuffix("[*]").lower()
    for host in HOSTS.values():
        if rule.tool and all(tool in host.arguments and not name_covering(tool, tools) for tool in rule.tool):
            known = dict.fromkeys(name for tool in rule.tool for name in host.arguments[tool])
            if not any(fnmatchcase(name, first) for name in known):
                yield Flaw.likely(
                    place, f"{host.name} gives this tool no such argument, but {', '.join(known)}"
                )
            return
    profiles = [tools[tool] for tool in rule.tool if tool in tools]
    named = [name.lower() for profile in profiles for _, name in profile.named_arguments()]
    if meant := meant_by(pattern.lower(), named):
        yield Flaw.likely(place, f"the tool's profile calls an argument {meant!r}")
