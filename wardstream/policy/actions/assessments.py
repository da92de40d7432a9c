"""The commands and paths among a call's arguments, as the shell analyser judges them."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from wardstream.policy.actions.arguments import Leaf, pattern_picking
from wardstream.policy.actions.profiles import ToolProfile
from wardstream.policy.shell import Assessment, Places, ShellAnalyser
from wardstream.policy.shell.analyser import PathAccess
from wardstream.policy.shell.checks import CALLS_SERVICE
from wardstream.topics.requests import GateRequest

PATHS_A_CALL = 256

_URL = re.compile(r"\s*(?:https?|wss?):", re.IGNORECASE)
_UNREADABLE = Assessment(
    "shell_exec", "argument-unreadable", "gives no command or path that can be read", network=True
)


def assessments_of(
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
    # With a pattern beside the folder, a listing is a search.
    only_lists = profile.action_type == "list_directory" and len(profile.reads) == 1
    accesses: dict[PathAccess, list[str]] = {
        "list" if only_lists else "read": profile.reads,
        "write": profile.writes,
        "delete": profile.deletes,
    }
    changes_any = any(pattern_picking(one, [*profile.writes, *profile.deletes]) for one in leaves)
    for access, patterns in accesses.items():
        paths = [
            leaf.text
            for leaf in islice((one for one in leaves if pattern_picking(one, patterns)), PATHS_A_CALL + 1)
        ]
        # A patch writes or deletes, and need not do both.
        if changes_any and not paths and access in ("write", "delete") and _may_lack(patterns, profile):
            continue
        if len(paths) > PATHS_A_CALL or (patterns and not paths and access in ("write", "delete")):
            yield _UNREADABLE
        elif patterns:
            # A search with no folder given is of the working one.
            yield from (analyser.path(path, access, places) for path in paths or ["."])


def _may_lack(patterns: Sequence[str], profile: ToolProfile) -> bool:
    """A name that is a receiver or a target too is optional only as that."""
    return {*patterns} <= {*profile.optional} - {*profile.destinations, *profile.targets}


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
