"""Whose part of the policy a publication replaces: a team's own sections, or all but the teams'."""

from typing import NamedTuple

from wardstream.errors import Refusal
from wardstream.policy.document import AgentSection, Policy, parse_policy
from wardstream.policy.flaws import Flaw, Place, flaws_of
from wardstream.topics.agents import Agents
from wardstream.topics.encoding import Json
from wardstream.topics.validation import dotted


class Combined(NamedTuple):
    document: Json
    notes: list[str]
    """What the publisher might not expect."""


def combined(document: Json, in_force: Policy, team: Agents | None, principal: str | None) -> Combined:
    if team is None:
        return _beside_the_teams(document, in_force)
    return _by_a_team(document, in_force, team, principal or team.name)


def flaws_of_team(document: Json, in_force: Policy, team: Agents) -> list[Flaw]:
    """Those in the sections that it gives. The others are not its to mend, nor to see."""
    whole = parse_policy(combined(document, in_force, team, None).document)
    own = {("agents", name) for name in document["agents"] if team.include(name)}
    return [flaw for flaw in flaws_of(whole) if not flaw.place or flaw.place[:2] in own]


def without_teams(policy: Policy) -> Policy:
    sections = {name: one for name, one in policy.agents.items() if one.published_by is None}
    return policy if sections == policy.agents else parse_policy(dict(policy) | {"agents": sections})


def _beside_the_teams(document: Json, in_force: Policy) -> Combined:
    """An operator's file does not hold the teams' sections, and publishing it must not drop their rules."""
    given, kept, notes = document.get("agents") or {}, {}, []
    for name, section in in_force.agents.items():
        if section.published_by is None:
            continue
        fate = "is replaced" if name in given else "stays; to remove it, give it as {}"
        notes.append(f"{dotted(('agents', name))}: the section that {section.published_by} published {fate}")
        kept[name] = section.model_dump()
    return Combined(document | {"agents": kept | given} if kept else document, notes)


def _by_a_team(document: Json, in_force: Policy, team: Agents, principal: str) -> Combined:
    """What else the document holds must be as it is in force, so that teams can share one file."""
    given, whole = parse_policy(document), in_force.model_dump()
    changed: list[Place] = [
        (key,) for key in document if key != "agents" and getattr(given, key) != getattr(in_force, key)
    ]
    own = {name: section for name, section in given.agents.items() if team.include(name)}
    for name in given.agents.keys() - own.keys():
        if name not in in_force.agents or _unsigned(given.agents[name]) != _unsigned(in_force.agents[name]):
            changed.append(("agents", name))
    if changed or not own:
        fault = f"{dotted(min(changed))} is not its to change" if changed else "the policy has none"
        raise Refusal(
            "forbidden", f"this token may publish only `agents:` sections within {team.name}: {fault}"
        )
    for name, section in own.items():
        whole["agents"][name] = section.model_dump() | {"published_by": principal}
        if _unsigned(section) == AgentSection():
            del whole["agents"][name]
    # Globs overlap, so a section that is not in this file may well be another team's.
    others = (name for name in in_force.agents if name not in own and team.include(name))
    return Combined(
        whole, [f"{dotted(('agents', name))}: it stays; to remove it, give it as {{}}" for name in others]
    )


def _unsigned(section: AgentSection) -> AgentSection:
    return section.model_copy(update={"published_by": None})
