"""Rules whose parts cannot all match one call."""

from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase

from wardstream.policy.actions.profiles import ToolProfile, name_covering, profile_of
from wardstream.policy.flaws import conditions, names, values
from wardstream.policy.flaws.flaw import Flaw, Place, meant_by
from wardstream.policy.rules.argument_rules import ArgumentRule

_EDIT = "file_path old_string new_string replace_all"
_CLAUDE_CODE_ARGUMENTS = {
    "Bash": "command description timeout run_in_background dangerouslydisablesandbox",
    "Read": "file_path offset limit pages",
    "Write": "file_path content",
    "Edit": _EDIT,
    "MultiEdit": f"{_EDIT} edits",
    "Glob": "pattern path",
    "WebFetch": "url prompt",
    "WebSearch": "query allowed_domains blocked_domains",
}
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
    if rule.tool and all(
        tool in _CLAUDE_CODE_ARGUMENTS and not name_covering(tool, tools) for tool in rule.tool
    ):
        known = dict.fromkeys(name for tool in rule.tool for name in _CLAUDE_CODE_ARGUMENTS[tool].split())
        if not any(fnmatchcase(name, first) for name in known):
            yield Flaw.likely(place, f"Claude Code gives this tool no such argument, but {', '.join(known)}")
        return
    profiles = [tools[tool] for tool in rule.tool if tool in tools]
    named = [name.lower() for profile in profiles for _, name in profile.named_arguments()]
    if meant := meant_by(pattern.lower(), named):
        yield Flaw.likely(place, f"the tool's profile calls an argument {meant!r}")
