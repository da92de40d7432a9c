"""What a call is, by its tool's profile and its arguments. Nothing here depends on the session."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Literal

from wardstream.policy.arguments import Leaf, keys_of, leaves_of, pattern_picking
from wardstream.policy.document import Policy
from wardstream.policy.matrix import RISK_OF_ACTION, RISK_ORDER, normalise_name, risk_of
from wardstream.policy.profiles import ToolProfile, profile_of
from wardstream.policy.provenance.addresses import key_of
from wardstream.policy.provenance.claims import CLAIMS_A_CALL, Claim, claims_of
from wardstream.policy.secrets import find_secrets
from wardstream.policy.shell import Assessment, Places, ShellAnalyser
from wardstream.topics.requests import GateRequest

UNKNOWN_ACTION = "unknown"
PATHS_A_CALL = 256

_SENDING = frozenset(
    [
        "send_email",
        "send_message",
        "payment",
        "booking",
        "calendar_modify",
        "contact_modify",
        "form_submit",
        "outbound_network_unknown",
        "curl",
        "wget",
        "fetch",
    ]
)
_BROWSING = frozenset({"web_browse", "web_navigate"})
_UNREADABLE = Assessment(
    "shell_exec", "argument-unreadable", "gives no command or path that can be read", network=True
)


@dataclass(frozen=True, slots=True)
class Call:
    action_type: str
    assessment: Assessment | None
    """The shell or path analysis, where that is what gave the action type."""
    leaves: Sequence[Leaf]
    claims: Sequence[Claim]
    """One more than CLAIMS_A_CALL means that there are too many to check."""
    secrets: Sequence[tuple[str | None, str]]
    """The argument and the kind of each."""
    reaches_network: bool


def examine(request: GateRequest, policy: Policy, own_paths: tuple[str, ...]) -> Call:
    profile = profile_of(request.tool, policy.tools)
    leaves, keys = list(leaves_of(request.arguments)), list(keys_of(request.arguments))
    found = list(_assessments(request, leaves, profile, policy.analyser(own_paths))) if profile else []
    named_types = _named_types(request, profile, is_assessed=bool(found))
    # On a tie the analysis wins, then the tool: a rule for what the agent declares must not cover another act.
    action_type = max([*(one.action_type for one in found), *named_types], key=_rank, default=UNKNOWN_ACTION)
    assessment = next((one for one in found if one.action_type == action_type), None)

    has_destinations = profile is not None and bool(profile.destinations)
    sends = not _SENDING.isdisjoint(named_types) or (
        has_destinations and risk_of(action_type) in ("high", "critical")
    )
    remotes = (
        Claim("destination", profile.shell if profile else None, key_of(remote), remote)
        for one in found
        for remote in one.remotes
    )
    claims = _distinct(chain(claims_of(leaves, keys, profile, sends=sends), remotes))
    is_unknown = profile is None or action_type not in RISK_OF_ACTION
    return Call(
        action_type=action_type,
        assessment=assessment,
        leaves=leaves,
        claims=claims,
        secrets=list(
            dict.fromkeys(
                (leaf.argument, secret.kind)
                for leaf in chain(leaves, keys)
                for secret in find_secrets(leaf.text)
            )
        ),
        reaches_network=sends
        or has_destinations
        or not _BROWSING.isdisjoint(named_types)
        or any(one.network for one in found)
        or is_unknown,
    )


def _rank(action_type: str) -> int:
    return RISK_ORDER.index(risk_of(action_type))


def _distinct(claims: Iterator[Claim]) -> list[Claim]:
    distinct: dict[Claim, None] = {}
    for claim in claims:
        distinct[claim] = None
        if len(distinct) > CLAIMS_A_CALL:
            break
    return list(distinct)


def _named_types(request: GateRequest, profile: ToolProfile | None, *, is_assessed: bool) -> list[str]:
    """What the profile says that the call is, then what the agent says."""
    types = []
    if profile is not None and (profile.action_type or not is_assessed):
        types.append(profile.action_type or UNKNOWN_ACTION)
    elif profile is None and RISK_OF_ACTION.get(normalise_name(request.tool or "")) in ("high", "critical"):
        types.append(normalise_name(request.tool or ""))  # A tool's name may raise its risk, never lower it.
    if request.action_type is not None:
        types.append(normalise_name(request.action_type))
    return types


def _assessments(
    request: GateRequest, leaves: Sequence[Leaf], profile: ToolProfile, analyser: ShellAnalyser
) -> Iterator[Assessment]:
    places = Places(request.workspace, request.cwd)
    if profile.shell is not None:
        yield from _commands(
            [leaf for leaf in leaves if pattern_picking(leaf, [profile.shell])], places, analyser
        )
    accesses: dict[Literal["read", "write", "delete"], list[str]] = {
        "read": profile.reads,
        "write": profile.writes,
        "delete": profile.deletes,
    }
    for access, patterns in accesses.items():
        paths = [
            leaf.text
            for leaf in islice((one for one in leaves if pattern_picking(one, patterns)), PATHS_A_CALL + 1)
        ]
        if len(paths) > PATHS_A_CALL or (patterns and not paths and access != "read"):
            yield _UNREADABLE
        elif patterns:
            # A search with no folder given is of the working one.
            yield from (analyser.path(path, access, places) for path in paths or ["."])


def _commands(picked: Sequence[Leaf], places: Places, analyser: ShellAnalyser) -> Iterator[Assessment]:
    texts = [leaf.text for leaf in picked]
    if not texts or not all(isinstance(leaf.value, str) for leaf in picked):
        yield _UNREADABLE
    elif len(texts) == 1:
        yield analyser.command(texts[0], places)
    else:
        # A list is an argv to some tools and a row of commands to others. Programs' names have no blanks.
        yield analyser.command(texts, places)
        is_argv = len(texts[0].split()) == 1 and all(leaf.path[-1:] != leaf.keys[-1:] for leaf in picked)
        if not is_argv:
            yield analyser.command("\n".join(texts), places)
