"""What a record keeps of a call: no secret, and a large value whole only while an approver needs to see it."""

import re
from collections.abc import Iterator
from functools import cache, partial
from itertools import islice
from typing import Any, NamedTuple

from wardstream.policy.arguments import KEY_KEPT, Leaf, Path, leaves_of, pattern_picking
from wardstream.policy.findings import Case
from wardstream.policy.profiles import ToolProfile
from wardstream.policy.secrets import MASK, mask, mask_value
from wardstream.policy.secrets.masking import Role
from wardstream.policy.secrets.passwords import may_hold_a_password
from wardstream.policy.shortening import shortened, shortened_arguments
from wardstream.topics.encoding import Json, to_json

LOST_PLACES = 32
_ECHOES_MASKED = 16
_NO_PROFILE = ToolProfile()
_MASKED_RUN = re.compile(f"{MASK}{{4,}}")

Keys = tuple[str, ...]


class Kept(NamedTuple):
    arguments: Json | None
    description: str | None
    lost: list[Keys]
    """Where the arguments differ from the call's. No keys at all stand for anywhere."""


def kept_of(case: Case, *, is_pending: bool) -> Kept:
    request, call, profile = case.request, case.call, case.profile or _NO_PROFILE
    has_secrets = bool(call.secrets) or call.is_cut_short
    arguments = request.arguments
    if has_secrets or profile.secret or may_hold_a_password(to_json(arguments)):
        role_of = cache(partial(_role_of, profile.secret, acted_on(profile)))
        arguments = mask_value(arguments, role_of, has_secrets=has_secrets)
    description = request.action_description and mask(request.action_description)
    if description and arguments != request.arguments:
        for secret in islice(_masked_values(request.arguments, arguments), _ECHOES_MASKED):
            description = description.replace(secret, MASK * len(secret))
    if not is_pending:
        snippet = case.policy.audit.raw_input_max_chars
        judged = [*acted_on(profile), *profile.targets]
        arguments = arguments and shortened_arguments(arguments, snippet, cache(partial(_is_picked, judged)))
        description = description and shortened(description, snippet)
    return Kept(arguments, description, _lost(request.arguments, arguments))


def acted_on(profile: ToolProfile) -> list[str]:
    """The arguments that say what is run, which files are touched, and who receives something."""
    return [
        *filter(None, [profile.shell]),
        *profile.reads,
        *profile.writes,
        *profile.deletes,
        *profile.destinations,
    ]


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
