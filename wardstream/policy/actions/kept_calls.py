"""What a record keeps of a call: no secret, and a large value whole only while an approver needs to see it."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import islice
from typing import Any, NamedTuple

from wardstream.policy.actions.arguments import (
    KEY_KEPT,
    Leaf,
    Path,
    leaves_of,
    may_pick_within,
    pattern_picking,
)
from wardstream.policy.actions.profiles import ToolProfile
from wardstream.policy.actions.settings import CallSettings
from wardstream.policy.actions.shortening import TEXT_KEPT, shortened, shortened_arguments
from wardstream.policy.provenance.claims import Claim
from wardstream.policy.secrets import MASK, mask, mask_value
from wardstream.policy.secrets.masking import Role
from wardstream.policy.secrets.passwords import may_hold_a_password
from wardstream.topics.encoding import Json, to_json
from wardstream.topics.requests import GateRequest

LOST_PLACES = 32
_ECHOES_MASKED = 16
_LABEL_LENGTH = 200
_NO_PROFILE = ToolProfile()
_MASKED_RUN = re.compile(f"{MASK}{{4,}}")

Keys = tuple[str, ...]


class Copy(NamedTuple):
    """Of a call's arguments and description, with their secrets masked."""

    arguments: Json | None
    description: str | None
    lost: list[Keys]
    """Where the arguments differ from the call's. No keys at all stand for anywhere."""


class Kept(NamedTuple):
    """Both copies are made beforehand, since only the verdict tells which one the record gets."""

    whole: Copy
    short: Copy
    workspace: str | None
    cwd: str | None
    labels: Mapping[Claim, str]
    """What a rule that is learned for a claim shows of it."""
    caller: Json | None
    caller_lost: list[str]
    """Its fields that are masked."""


def kept_of(
    request: GateRequest, settings: CallSettings, claims: Iterable[Claim], *, has_secrets: bool
) -> Kept | None:
    if settings.snippet_length is None:
        return None
    profile = settings.profile or _NO_PROFILE
    whole = masked_copy(request, profile, has_secrets=has_secrets)
    short = _shortened(request, whole, profile, settings.snippet_length)
    # An address is in another case and form than it was written in, where a mask could no longer find its secret.
    intact = (claim for claim in claims if not (whole.lost and is_lost(claim.argument, whole.lost)))
    labels = {claim: mask(claim.key.partition(":")[2])[:_LABEL_LENGTH] for claim in intact}
    caller = request.caller and mask_value(request.caller)
    masked = [name for name, value in (caller or {}).items() if value != (request.caller or {}).get(name)]
    workspace = request.workspace and mask(request.workspace)
    cwd = workspace if request.cwd == request.workspace else request.cwd and mask(request.cwd)
    return Kept(whole, short, workspace, cwd, labels, caller, masked)


def is_lost(pattern: str | None, lost: Sequence[Keys]) -> bool:
    return pattern is None or any(may_pick_within(pattern, keys) for keys in lost)


def acted_on(profile: ToolProfile) -> list[str]:
    """The arguments that say what is run, which files are touched, and who receives something."""
    return [
        *filter(None, [profile.shell]),
        *profile.reads,
        *profile.writes,
        *profile.deletes,
        *profile.destinations,
    ]


def masked_copy(request: GateRequest, profile: ToolProfile | None, *, has_secrets: bool) -> Copy:
    arguments, profile = request.arguments, profile or _NO_PROFILE
    if has_secrets or profile.secret or may_hold_a_password(to_json(arguments)):
        role_of = cache(partial(_role_of, profile.secret, acted_on(profile)))
        arguments = mask_value(arguments, role_of, has_secrets=has_secrets)
    description = request.action_description and mask(request.action_description)
    if description and arguments != request.arguments:
        for secret in islice(_masked_values(request.arguments, arguments), _ECHOES_MASKED):
            description = description.replace(secret, MASK * len(secret))
    return Copy(arguments, description, _lost(request.arguments, arguments))


def _shortened(request: GateRequest, whole: Copy, profile: ToolProfile, snippet: int) -> Copy:
    if (arguments := whole.arguments) and len(to_json(arguments)) > TEXT_KEPT:
        is_judged = cache(partial(_is_picked, [*acted_on(profile), *profile.targets]))
        arguments = shortened_arguments(arguments, snippet, is_judged)
    lost = whole.lost if arguments is whole.arguments else _lost(request.arguments, arguments)
    return Copy(arguments, whole.description and shortened(whole.description, snippet), lost)


def _is_picked(patterns: list[str], path: Path) -> bool:
    return (
        bool(patterns)
        and pattern_picking(Leaf(tuple(key and key[:KEY_KEPT] for key in path), ""), patterns) is not None
    )


def _role_of(secret: list[str], shown: list[str], path: Path) -> Role:
    if _is_picked(secret, path):
        return "secret"
    return "shown" if _is_picked(shown, path) else None


def _masked_values(arguments: Json | None, masked: Json | None) -> Iterator[str]:
    for leaf, shown in zip(leaves_of(arguments), leaves_of(masked), strict=True):
        if leaf.value != shown.value:
            yield from (
                leaf.text[run.start() : run.end()] or MASK for run in _MASKED_RUN.finditer(shown.text)
            )


def _lost(arguments: Json | None, kept: Json | None) -> list[Keys]:
    if kept is arguments:
        return []
    places = list(dict.fromkeys(_differences(arguments, kept, ())))
    for depth in (4, 1):
        if len(places := list(dict.fromkeys(place[:depth] for place in places))) <= LOST_PLACES:
            return places
    return [()]


def _differences(value: Any, kept: Any, keys: Keys) -> Iterator[Keys]:
    if value == kept:
        return
    if isinstance(value, dict) and isinstance(kept, dict) and value.keys() == kept.keys():
        for key, child in value.items():
            yield from _differences(child, kept[key], (*keys, key[:KEY_KEPT]))
    elif isinstance(value, list) and isinstance(kept, list) and len(value) == len(kept):
        for child, kept_child in zip(value, kept, strict=True):
            yield from _differences(child, kept_child, keys)
    else:
        yield keys
