"""What a call is, by its tool's profile and its arguments. Nothing here depends on the session."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, groupby, islice
from typing import Literal

from wardstream.policy.arguments import Leaf, has_more_values, keys_of, leaves_of, pattern_picking
from wardstream.policy.described import describes_a_dangerous_command
from wardstream.policy.document import Policy
from wardstream.policy.matrix import GRAVE_ACTIONS, RISK_OF_ACTION, RISK_ORDER, normalise_name, risk_of
from wardstream.policy.profiles import ToolProfile, profile_of
from wardstream.policy.provenance.addresses import key_of, urls_in
from wardstream.policy.provenance.claims import CLAIMS_A_CALL, Claim, claims_of, roles_lacking
from wardstream.policy.secrets import find_secrets
from wardstream.policy.shell import Assessment, Places, ShellAnalyser
from wardstream.policy.shell.checks import CALLS_SERVICE
from wardstream.topics.encoding import json_digest
from wardstream.topics.footprint import Footprint
from wardstream.topics.requests import GateRequest

_URL = re.compile(r"\s*(?:https?|wss?):", re.IGNORECASE)

UNKNOWN_ACTION = "unknown"
PATHS_A_CALL = 256
VALUES_A_CALL = 10_000

_SENDING = frozenset(
    [
        "send_email",
        "send_message",
        "payment",
        "grant_access",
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
_GRAVE_NAME = re.compile(
    "delete|remove|destroy|erase|wipe|purge|drop|close|pay|money|transfer|wire|refund|purchase|password|credential|"
    "grant|share|permission",
    re.IGNORECASE,
)
_WHAT_A_CALL_IS = ("call_id", "tool", "arguments", "action_type", "workspace", "cwd")
_UNREADABLE = Assessment(
    "shell_exec", "argument-unreadable", "gives no command or path that can be read", network=True
)


@dataclass(frozen=True, slots=True)
class Call:
    action_type: str
    """The riskiest of `types`."""
    types: frozenset[str]
    own_type: str | None
    """By the tool alone, whatever the agent declares."""
    assessment: Assessment | None = None
    """The shell or path analysis, where that is what gave the action type."""
    leaves: Sequence[Leaf] = ()
    is_cut_short: bool = False
    """There are too many values, so none was read."""
    claims: Sequence[Claim] = ()
    """One more than CLAIMS_A_CALL means that there are too many to check."""
    roles_lacking: Sequence[str] = ()
    """`destination` or `target`, where the profile names such arguments and the call gives none of them."""
    secrets: Sequence[tuple[str | None, str]] = ()
    """The argument and the kind of each."""
    reaches_network: bool = False
    is_grave: bool = False
    """It pays, deletes, changes a credential or grants access, by its type or else by its tool's name."""
    is_bare: bool = False
    """An action type alone: no tool, no arguments, and no dangerous command in its description."""
    digest: str | None = None
    """Of a call that has an id, by which it is known when it resumes."""

    @property
    def may_be_grave(self) -> bool:
        return self.is_grave or self.action_type not in RISK_OF_ACTION


def examine(request: GateRequest, policy: Policy, footprint: Footprint) -> Call:
    profile = profile_of(request.tool, policy.tools)
    # Such a call is held anyway, and reading it would hold up every other.
    is_cut_short = has_more_values(request.arguments, VALUES_A_CALL)
    arguments = None if is_cut_short else request.arguments
    leaves, keys = list(leaves_of(arguments)), list(keys_of(arguments))
    found = list(_assessments(request, leaves, profile, policy.analyser(footprint))) if profile else []
    profiled = _profiled_types(request.tool, profile, is_assessed=bool(found))
    declared = [] if request.action_type is None else [normalise_name(request.action_type)]
    own_types = [*(one.action_type for one in found), *profiled]
    # On a tie the analysis wins, then the profile: what the agent declares never renames an act.
    action_type = riskiest([*own_types, *declared])

    named = {*profiled, *declared}
    has_destinations = profile is not None and bool(profile.destinations)
    sends = not _SENDING.isdisjoint(named) or (
        has_destinations and risk_of(action_type) in ("high", "critical")
    )
    is_unknown = profile is None or UNKNOWN_ACTION in profiled
    goes_out = sends or has_destinations or is_unknown or not _BROWSING.isdisjoint(named)
    claims = claims_of(leaves, keys, profile, sends=sends, pays="payment" in named)
    return Call(
        action_type=action_type,
        types=frozenset([*own_types, *declared]),
        own_type=max(own_types, key=_rank, default=None),
        assessment=next((one for one in found if one.action_type == action_type), None),
        leaves=leaves,
        is_cut_short=is_cut_short,
        claims=_distinct(chain(claims, _shell_claims(found, leaves, profile))),
        roles_lacking=[] if is_cut_short else roles_lacking(leaves, profile),
        secrets=list(dict.fromkeys(_secrets(chain(leaves, keys)))),
        reaches_network=goes_out or any(one.network for one in found),
        is_grave=not GRAVE_ACTIONS.isdisjoint([*own_types, *declared])
        or (is_unknown and _GRAVE_NAME.search(request.tool or action_type) is not None),
        is_bare=_is_bare(request, action_type, policy.analyser(footprint)),
        digest=_digest(request),
    )


def riskiest(action_types: Iterable[str]) -> str:
    return max(action_types, key=_rank, default=UNKNOWN_ACTION)


def _is_bare(request: GateRequest, action_type: str, analyser: ShellAnalyser) -> bool:
    if request.tool is not None or request.arguments:
        return False
    places = Places(request.workspace, request.cwd)
    return risk_of(action_type) != "critical" or not describes_a_dangerous_command(
        request.action_description or "", places, analyser
    )


def _digest(request: GateRequest) -> str | None:
    if not request.call_id:
        return None
    parts = {name: getattr(request, name) for name in _WHAT_A_CALL_IS}
    # With no tool and no arguments, the description is all that an approver is shown.
    parts["description"] = None if request.tool and request.arguments else request.action_description
    return json_digest(parts | {"component": request.component and request.component.model_dump()})[:32]


def _shell_claims(
    found: Sequence[Assessment], leaves: Sequence[Leaf], profile: ToolProfile | None
) -> Iterator[Claim]:
    if profile is None or profile.shell is None:
        return
    yield from (
        Claim("destination", profile.shell, key_of(remote), remote) for one in found for remote in one.remotes
    )
    if any(one.action_type in _BROWSING for one in found):
        # A download carries out whatever its URL holds, just as a fetching tool's does.
        commands = (leaf.text for leaf in leaves if pattern_picking(leaf, [profile.shell]))
        yield from (
            Claim("destination", profile.shell, url) for command in commands for url in urls_in(command)
        )


def _secrets(leaves: Iterable[Leaf]) -> Iterator[tuple[str | None, str]]:
    # A list's items are read together, since a private key may come a line at a time.
    for _, alike in groupby(leaves, key=lambda leaf: leaf.path):
        items = list(alike)
        yield from (
            (items[0].argument, secret.kind) for secret in find_secrets("\n".join(one.text for one in items))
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


def _profiled_types(tool: str | None, profile: ToolProfile | None, *, is_assessed: bool) -> list[str]:
    if profile is not None:
        return [profile.action_type or UNKNOWN_ACTION] if profile.action_type or not is_assessed else []
    # With no profile, a tool's name may raise its risk, but never lower it.
    name = normalise_name(tool or "")
    return [name] if RISK_OF_ACTION.get(name) in ("high", "critical") else []


def _assessments(
    request: GateRequest, leaves: Sequence[Leaf], profile: ToolProfile, analyser: ShellAnalyser
) -> Iterator[Assessment]:
    places = Places(request.workspace, request.cwd)
    if profile.shell is not None:
        yield from _commands(
            [leaf for leaf in leaves if pattern_picking(leaf, [profile.shell])], places, analyser
        )
    # Any tool that fetches a URL can reach the service's own port.
    urls = (
        leaf.text for leaf in leaves if pattern_picking(leaf, profile.destinations) and _URL.match(leaf.text)
    )
    fetches = (analyser.path(url, "read", places) for url in islice(urls, PATHS_A_CALL))
    yield from (one for one in fetches if one == CALLS_SERVICE)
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
