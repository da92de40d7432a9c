"""An inferred profile, fitted to one call.

Whoever holds an agent's token can register any schema, but cannot choose the names by which the real tool is called.
So the profile is inferred again from the call's own names, and the call is held to both.
"""

import re
from collections.abc import Collection, Sequence
from functools import lru_cache

from wardstream.policy.actions.arguments import Leaf, pattern_picking
from wardstream.policy.actions.matrix import UNKNOWN_ACTION, risk_of
from wardstream.policy.actions.profiles import ToolProfile
from wardstream.policy.inference.bare_hosts import is_a_host_to_check
from wardstream.policy.inference.definitions import infer_from_names
from wardstream.policy.inference.holdings import Holding, holdings_of
from wardstream.policy.inference.profile import UNCLEAR, InferredProfile, joined
from wardstream.policy.inference.roles import changes_a_command
from wardstream.policy.inference.schemas import Argument, is_plain
from wardstream.policy.inference.words import BROWSES, WEB, words_of
from wardstream.topics import limits

_URL = re.compile(r"\s*+(?:[a-z][a-z0-9+.-]{1,15}://|https?:|www\.)", re.IGNORECASE)
_HOST_AND_PATH = re.compile(
    r"\s*+(?://)?(?:[a-z0-9-]{1,63}+\.){1,8}+[a-z0-9]{1,24}+(?::\d{1,5})?[/?#]", re.IGNORECASE
)
_ON_ANOTHER_HOST = re.compile(
    r"\s*+(?:https?:|(?:s?ftps?|smb|ssh|scp)://|[\w.+-]{1,64}+@[a-z0-9.-]{1,253}+:)", re.IGNORECASE
)
_DELETING = frozenset({"delete", "remove", "purge", "destroy", "wipe"})
_SENDING = frozenset({"send", "forward", "share", "notify", "upload", "cc", "bcc"})
_ON_THE_WEB = (WEB | BROWSES | {"site"}) - {"download", "online"}
_LONGEST_CHOICE = 64
_LONGEST_PATH = 8
_UNREAD_COMMAND = InferredProfile(action_type="shell_exec")


def fitted(profile: ToolProfile | None, tool: str | None, leaves: Sequence[Leaf]) -> ToolProfile | None:
    """Any other profile stays as it is."""
    if not isinstance(profile, InferredProfile) or tool is None:
        return profile
    given = [leaf for leaf in leaves if not isinstance(leaf.value, bool) and leaf.value != ""]
    may_fetch = risk_of(profile.action_type or UNKNOWN_ACTION) in ("low", "medium")
    arguments = tuple(dict.fromkeys(_as_argument(leaf, tool, may_fetch) for leaf in given))
    if may_fetch and any(map(_switches_on_a_delete, leaves)):
        profile = joined(profile, UNCLEAR)
    if (may_fetch or profile.stays_on_the_machine) and any(map(_says_where_to_send, given)):
        profile = joined(profile, UNCLEAR)
    if len(arguments) > limits.ARGUMENTS_A_TOOL:
        arguments, profile = arguments[: limits.ARGUMENTS_A_TOOL], joined(profile, UNCLEAR)
    by_names = _by_names(tool, arguments)
    profile = joined(profile, by_names)
    if profile.stays_on_the_machine and not by_names.stays_on_the_machine:
        # Only the schema says that its arguments are files, and that would spare them the checks on what goes out.
        only_reads = risk_of(profile.action_type or UNKNOWN_ACTION) == "low"
        profile = profile.model_copy(update={"action_type": "read" if only_reads else UNKNOWN_ACTION})
    if profile.action_type is None and any(map(changes_a_command, arguments)):
        profile = joined(profile, _UNREAD_COMMAND)
    profile = _with_remote_paths(profile, given)
    # A path that is left out is the tool's own choice, and no fault of the call.
    places = [Leaf(path, "") for path in dict.fromkeys(leaf.path for leaf in given)]
    return profile.model_copy(
        update={
            key: [one for one in getattr(profile, key) if any(pattern_picking(at, [one]) for at in places)]
            for key in ("writes", "deletes")
        }
    )


def _with_remote_paths(profile: InferredProfile, given: Sequence[Leaf]) -> InferredProfile:
    """Many tools take a URL for a path, and then fetch from it or send to it."""
    remote = (leaf for leaf in given if _ON_ANOTHER_HOST.match(leaf.text))
    paths = [*profile.reads, *profile.writes]
    picked = (
        pattern_picking(leaf, paths) for leaf in remote if not pattern_picking(leaf, profile.destinations)
    )
    names = list(dict.fromkeys(filter(None, picked)))
    return profile.model_copy(update={"destinations": [*profile.destinations, *names]}) if names else profile


def _as_argument(leaf: Leaf, tool: str, may_fetch: bool) -> Argument:
    keys = tuple(key if is_plain(key) else "*" for key in leaf.keys[:_LONGEST_PATH])
    argument = Argument(keys, is_number=not isinstance(leaf.value, str))
    if not isinstance(leaf.value, str):
        return argument
    held = holdings_of(argument)
    # Any other tool has each address in its arguments checked anyway.
    if may_fetch and _may_be_fetched(leaf.value, held, words_of(tool)):
        return argument._replace(format="uri")
    return argument._replace(choices=(leaf.value[:_LONGEST_CHOICE],)) if "selector" in held else argument


def _may_be_fetched(value: str, held: Collection[Holding], said: Sequence[str]) -> bool:
    if "query" in held and "search" in said:
        return False
    if _URL.match(value):
        return True
    if "path" in held:
        return False
    is_on_the_web = not _ON_THE_WEB.isdisjoint(said)
    return bool(_HOST_AND_PATH.match(value)) or is_a_host_to_check(value, is_on_the_web=is_on_the_web)


def _switches_on_a_delete(leaf: Leaf) -> bool:
    return leaf.value is True and not _DELETING.isdisjoint(words_of(leaf.keys[-1])[:1])


def _says_where_to_send(leaf: Leaf) -> bool:
    return "@" in leaf.text and not _SENDING.isdisjoint(words_of(leaf.keys[-1])[:1])


@lru_cache(maxsize=1024)
def _by_names(tool: str, arguments: tuple[Argument, ...]) -> InferredProfile:
    return infer_from_names(tool, arguments).profile
