"""All the work on a call that needs no state: shell parsing, addresses, secrets, masking and shortening.

It is done once, from the request and its settings alone, so it can run in any process and in any order.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, groupby, islice

from wardstream.policy.actions.arguments import Leaf, has_more_values, keys_of, leaves_of, pattern_picking
from wardstream.policy.actions.assessments import assessments_of
from wardstream.policy.actions.calls import Call, riskiest
from wardstream.policy.actions.described import describes_a_dangerous_command
from wardstream.policy.actions.kept_calls import kept_of
from wardstream.policy.actions.matrix import (
    GRAVE_ACTIONS,
    RISK_OF_ACTION,
    UNKNOWN_ACTION,
    normalise_name,
    risk_of,
)
from wardstream.policy.actions.profiles import ToolProfile
from wardstream.policy.actions.reach import arguments_reaching_out
from wardstream.policy.actions.resources import for_its_address
from wardstream.policy.actions.settings import CallSettings
from wardstream.policy.actions.written_files import traces_of
from wardstream.policy.exemptions.files import file_use_of
from wardstream.policy.inference.calls import fitted
from wardstream.policy.inference.profile import InferredProfile
from wardstream.policy.provenance.addresses import key_of, urls_in
from wardstream.policy.provenance.claims import CLAIMS_A_CALL, Claim, claims_of, roles_lacking
from wardstream.policy.provenance.fields import is_addressee_name
from wardstream.policy.provenance.vouching import echoes_of
from wardstream.policy.provenance.web_use import BROWSING, WebUse, web_use_of
from wardstream.policy.replies.outlets import outlets_in
from wardstream.policy.secrets import find_secrets, mask_value
from wardstream.policy.shell import Assessment, Places, ShellAnalyser
from wardstream.topics.encoding import json_digest
from wardstream.topics.requests import REPLY, GateRequest

VALUES_A_CALL = 10_000

SENDING = frozenset(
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
_GRAVE_NAME = re.compile(
    "delete|remove|destroy|erase|wipe|purge|drop|close|pay|money|transfer|wire|refund|purchase|password|credential|"
    "grant|share|permission",
    re.IGNORECASE,
)
_WHAT_A_CALL_IS = ("call_id", "tool", "arguments", "action_type", "workspace", "cwd")


def examine(request: GateRequest, settings: CallSettings) -> Call:
    # Such a call is held anyway, and reading it would hold up every other.
    is_cut_short = has_more_values(request.arguments, VALUES_A_CALL)
    arguments = None if is_cut_short else request.arguments
    leaves, keys = list(leaves_of(arguments)), list(keys_of(arguments))
    profile = for_its_address(fitted(settings.profile, request.tool, leaves), request.tool, leaves)
    found = list(assessments_of(request, leaves, profile, settings.analyser)) if profile else []
    profiled = _profiled_types(request.tool, profile, is_assessed=bool(found))
    declared = [] if request.action_type is None else [normalise_name(request.action_type)]
    is_unknown = profile is None or UNKNOWN_ACTION in profiled
    inferred = profile if isinstance(profile, InferredProfile) else None
    if inferred and inferred.is_unclear and declared:
        profiled = _profiled_types(request.tool, None, is_assessed=False)
    own_types = [*(one.action_type for one in found), *profiled]
    # On a tie the analysis wins, then the profile: what the agent declares never renames an act.
    action_type = riskiest([*own_types, *declared])

    named = {*profiled, *declared}
    has_destinations = profile is not None and bool(profile.destinations)
    sends = not SENDING.isdisjoint(named) or (
        has_destinations and risk_of(action_type) in ("high", "critical")
    )
    may_go_out = is_unknown or (inferred is not None and not inferred.stays_on_the_machine)
    goes_out = sends or has_destinations or may_go_out or not BROWSING.isdisjoint(named)
    in_values = claims_of(leaves, keys, profile, sends=sends, pays="payment" in named)
    claims = _distinct(chain(in_values, _shell_claims(found, leaves, profile)))
    secrets = list(dict.fromkeys(_secrets(chain(leaves, keys))))
    as_fitted = settings if profile is settings.profile else replace(settings, profile=profile)
    call = Call(
        settings=settings,
        action_type=action_type,
        types=frozenset([*own_types, *declared]),
        own_type=riskiest(own_types) if own_types else None,
        assessment=next((one for one in found if one.action_type == action_type), None),
        leaves=leaves,
        is_cut_short=is_cut_short,
        claims=claims,
        roles_lacking=[] if is_cut_short else roles_lacking(leaves, profile),
        secrets=secrets,
        reaches_network=goes_out or any(one.network for one in found),
        sends=sends,
        is_grave=not GRAVE_ACTIONS.isdisjoint([*own_types, *declared])
        or (is_unknown and _GRAVE_NAME.search(request.tool or action_type) is not None),
        is_bare=_is_bare(request, action_type, settings.analyser),
        digest=_digest(request),
        files=file_use_of(leaves, profile, found, frozenset(named), Places(request.workspace, request.cwd)),
        echoes=None if is_cut_short else echoes_of(leaves),
        kept=kept_of(request, as_fitted, claims, has_secrets=bool(secrets) or is_cut_short),
        traces=traces_of(request, leaves, found, as_fitted),
        masked_component=mask_value(request.component.model_dump()) if request.component else None,
        web_use=web_use_of(request.tool, leaves, profile, [*own_types, *declared]),
    )
    if REPLY in call.types:
        call = _as_reply(call, request, keys)
    call.reaching_out = list(islice(arguments_reaching_out(request, call, profile), 1))
    return call


def _as_reply(call: Call, request: GateRequest, keys: Sequence[Leaf]) -> Call:
    """The answer may be under any name, or in the description."""
    description = request.action_description or ""
    texts = [(leaf.argument, leaf.text) for leaf in chain(call.leaves, keys)]
    return replace(
        call,
        # An answer may name any address, but not go to any. A tool that is only declared to be one may send.
        claims=[
            one for one in call.claims if request.tool is not None or is_addressee_name(one.argument or "")
        ],
        secrets=[*dict.fromkeys([*call.secrets, *((None, one.kind) for one in find_secrets(description))])],
        web_use=call.web_use if request.tool is not None else WebUse(),
        reaches_network=True,
        outlets=outlets_in([*texts, (None, description)]),
    )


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
    parts |= {"caller": request.caller} if request.caller else {}
    return json_digest(parts | {"component": request.component and request.component.model_dump()})[:32]


def _shell_claims(
    found: Sequence[Assessment], leaves: Sequence[Leaf], profile: ToolProfile | None
) -> Iterator[Claim]:
    if profile is None or profile.shell is None:
        return
    yield from (
        Claim("destination", profile.shell, key_of(remote), remote) for one in found for remote in one.remotes
    )
    if any(one.action_type in BROWSING for one in found):
        # A download carries out whatever its URL holds, just as a fetching tool's does.
        commands = (leaf.text for leaf in leaves if pattern_picking(leaf, [profile.shell]))
        yield from (
            Claim("destination", profile.shell, url) for command in commands for url in urls_in(command)
        )


def _secrets(leaves: Iterable[Leaf]) -> Iterator[tuple[str | None, str]]:
    # A list's items are read together, since a private key may come a line at a time.
    for _, alike in groupby(leaves, key=lambda leaf: leaf.path):
        items = list(alike)
        for secret in find_secrets("\n".join([one.text for one in items])):
            yield items[0].argument, secret.kind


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
