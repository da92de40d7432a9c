"""The checks, section by section."""

from collections.abc import Iterator, Mapping

from wardstream.errors import Refusal
from wardstream.policy.actions.matrix import RISK_OF_ACTION, RISK_ORDER, risk_of
from wardstream.policy.actions.profiles import HOSTS, HostTools, ToolProfile, name_covering
from wardstream.policy.document import EVERY_SENDER, GatingPolicy, Policy, TrustPolicy
from wardstream.policy.flaws import names
from wardstream.policy.flaws.exemptions import exemption_flaws
from wardstream.policy.flaws.facts import fact_flaws
from wardstream.policy.flaws.flaw import Flaw, Sign, first_sign
from wardstream.policy.flaws.rules import rule_flaws
from wardstream.policy.shell import ShellPolicy
from wardstream.topics import limits
from wardstream.topics.requests import PolicyRequest, parse_request

_FOR_EVERYONE = f"for every sender, write {EVERY_SENDER}"
_SCOPE_SIGNS = (
    Sign(r"\A\.?\*\Z", f"* is no wildcard here; {_FOR_EVERYONE}"),
    Sign(r"\A(?:all|any|anyone|everyone)\Z", f"this is one sender's id; {_FOR_EVERYONE}", False),
)
_LISTED = Sign(r"[,;|]\s*\S*[@*]", "this is one destination; give each by itself", False)
_SWITCH = Sign(r"(?i)\A(?:yes|no|on|off)\Z", "this key takes an argument's name, and is no switch", False)
_PATH_SIGNS = (
    Sign(r"[,;|]\s*(?:[/~$]|\*\*/)", "this is one path; give each by itself", False),
    Sign(r"\{[^}]*,[^}]*\}", "a path has no alternatives; give each by itself", False),
)
_PROGRAM_SIGNS = (
    Sign(r"[,;|]", "this is one program; write several as a list"),
    Sign(r"\*(?!\Z)|(?<!\.)\*|\?", "a program is one exact name, and the only pattern is NAME.*"),
)


def flaws_of(policy: Policy) -> list[Flaw]:
    try:
        parse_request(PolicyRequest.kind, {"revision": 1, "document": policy.model_dump()})
    except Refusal:
        limit = f"{limits.POLICY_SIZE:,} bytes of JSON, with its defaults filled in"
        return [Flaw.sure((), f"the policy is over the limit of {limit}")]
    flaws = [*_trust(policy.trust), *_gating(policy.action_gating), *_tools(policy.tools)]
    flaws += _shell(policy.shell)
    flaws += exemption_flaws(policy)
    flaws += fact_flaws(policy)
    for index, rule in enumerate(policy.rules):
        flaws += rule_flaws(rule, policy.tools, ("rules", index))
    for name in policy.agents:
        flaws += names.agent(name, ("agents", name))
        flaws += (flaw._replace(place=("agents", name, *flaw.place)) for flaw in _section(name, policy))
    return list(dict.fromkeys(flaws))


def _section(name: str, policy: Policy) -> Iterator[Flaw]:
    section, combined = policy.agents[name], policy.under(policy.sections_over(name))
    yield from _gating(GatingPolicy(**section.action_gating.model_dump(exclude_none=True)))
    yield from _tools(section.tools)
    for index, rule in enumerate(section.rules):
        yield from rule_flaws(rule, combined.tools, ("rules", index))
    if policy.for_agent(name).classifier.threshold != combined.classifier.threshold:
        cause = "it counts only up to the top level's, where a block rule goes by marks or trust"
        yield Flaw.likely(("classifier", "threshold"), cause)
    if combined.customer_tools is not None and not combined.customer_tools:
        yield Flaw.likely(
            ("tools",), "customers may use only the tools that are listed here, and there are none"
        )


def _trust(trust: TrustPolicy) -> Iterator[Flaw]:
    built_in = TrustPolicy().channel_defaults
    for channel in trust.channel_defaults:
        yield from names.one_of(channel, built_in, ("trust", "channel_defaults", channel))
    for index, owner in enumerate(trust.owners):
        yield from names.sender(owner, ("trust", "owners", index))
    for contact in trust.contacts:
        yield from names.sender(contact, ("trust", "contacts", contact))


def _gating(gating: GatingPolicy) -> Iterator[Flaw]:
    for index, rule in enumerate(gating.static_rules):
        place = ("action_gating", "static_rules", index)
        yield from names.one_of(rule.action_type, RISK_OF_ACTION, (*place, "action_type"))
        scope = (*place, "source_scope")
        yield from list(first_sign(rule.source_scope, _SCOPE_SIGNS, scope)) or names.sender(
            rule.source_scope, scope
        )
    for index, pattern in enumerate(gating.allowed_destinations):
        yield from first_sign(pattern, [_LISTED], ("action_gating", "allowed_destinations", index))


def _shell(shell: ShellPolicy) -> Iterator[Flaw]:
    for index, path in enumerate(shell.protected_paths):
        yield from first_sign(path, _PATH_SIGNS, ("shell", "protected_paths", index))
    for index, row in enumerate(shell.commands):
        for program in row.programs:
            yield from first_sign(program, _PROGRAM_SIGNS, ("shell", "commands", index, "programs"))


def _tools(tools: Mapping[str, ToolProfile]) -> Iterator[Flaw]:
    for name, profile in tools.items():
        yield from names.tool_spelling(name, ("tools", name))
        for key, pattern in profile.named_arguments():
            yield from names.argument(pattern, ("tools", name, key))
            yield from first_sign(pattern, [_SWITCH], ("tools", name, key))
    for host in HOSTS.values():
        yield from _weakened_profiles(host, tools)


def _weakened_profiles(host: HostTools, tools: Mapping[str, ToolProfile]) -> Iterator[Flaw]:
    weakened: dict[str, list[str]] = {}
    for tool, built_in in host.profiles.items():
        glob = name_covering(tool, tools)
        # Most policies are not for a host whose tools carry its name, so only a glob that has it is meant for them.
        prefix, has_prefix, _ = tool.partition("__")
        if glob is None or (has_prefix and not glob.startswith(prefix)):
            continue
        if glob != tool and _is_weaker(tools[glob], built_in):
            weakened.setdefault(glob, []).append(tool)
    for glob, covered in weakened.items():
        cause = f"it replaces the built-in profiles of {', '.join(covered)}, and checks less than they do"
        yield Flaw.likely(("tools", glob), f"{cause}; with {host.name}, use a narrower glob")


def _is_weaker(profile: ToolProfile, built_in: ToolProfile) -> bool:
    risk, built_in_risk = (RISK_ORDER.index(risk_of(one.action_type or "")) for one in (profile, built_in))
    return (built_in.is_analysed and not profile.is_analysed) or (
        not built_in.is_analysed and risk < built_in_risk
    )
