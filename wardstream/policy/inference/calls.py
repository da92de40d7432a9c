"""An inferred profile, fitted to one call.

Whoever holds an agent's token can register any schema, but cannot choose the names by which the real tool is called.
So the profile is inferred again from the call's own names, and the call is held to both.
"""

import re
from collections.abc import Sequence
from functools import lru_cache

from wardstream.policy.actions.arguments import Leaf, pattern_picking
from wardstream.policy.actions.profiles import ToolProfile
from wardstream.policy.inference.definitions import infer_from_names
from wardstream.policy.inference.holdings import holdings_of
from wardstream.policy.inference.profile import UNCLEAR, InferredProfile, joined
from wardstream.policy.inference.roles import changes_a_command
from wardstream.policy.inference.schemas import Argument, is_plain
from wardstream.topics import limits

_WHOLE_URL = re.compile(r"\s*+(?:[a-z][a-z0-9+.-]{1,15}://|www\.)\S++\s*+", re.IGNORECASE)
_TEXTS = ("payload", "prose", "command")
_LONGEST_CHOICE = 64
_LONGEST_PATH = 8
_UNREAD_COMMAND = InferredProfile(action_type="shell_exec")


def fitted(profile: ToolProfile | None, tool: str | None, leaves: Sequence[Leaf]) -> ToolProfile | None:
    """Any other profile stays as it is."""
    if not isinstance(profile, InferredProfile) or tool is None:
        return profile
    given = [leaf for leaf in leaves if not isinstance(leaf.value, bool) and leaf.value != ""]
    arguments = tuple(dict.fromkeys(map(_as_argument, given)))
    if len(arguments) > limits.ARGUMENTS_A_TOOL:
        arguments, profile = arguments[: limits.ARGUMENTS_A_TOOL], joined(profile, UNCLEAR)
    profile = joined(profile, _by_names(tool, arguments))
    if profile.action_type is None and any(map(changes_a_command, arguments)):
        profile = joined(profile, _UNREAD_COMMAND)
    # A path that is left out is the tool's own choice, and no fault of the call.
    places = [Leaf(path, "") for path in dict.fromkeys(leaf.path for leaf in given)]
    return profile.model_copy(
        update={
            key: [one for one in getattr(profile, key) if any(pattern_picking(at, [one]) for at in places)]
            for key in ("writes", "deletes")
        }
    )


def _as_argument(leaf: Leaf) -> Argument:
    keys = tuple(key if is_plain(key) else "*" for key in leaf.keys[:_LONGEST_PATH])
    argument = Argument(keys, is_number=not isinstance(leaf.value, str))
    if (
        isinstance(leaf.value, str)
        and _WHOLE_URL.fullmatch(leaf.value)
        and holdings_of(argument).isdisjoint(_TEXTS)
    ):
        return argument._replace(format="uri")
    if isinstance(leaf.value, str) and "selector" in holdings_of(argument):
        return argument._replace(choices=(leaf.value[:_LONGEST_CHOICE],))
    return argument


@lru_cache(maxsize=1024)
def _by_names(tool: str, arguments: tuple[Argument, ...]) -> InferredProfile:
    return infer_from_names(tool, arguments).profile
