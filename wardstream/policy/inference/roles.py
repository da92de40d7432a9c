"""Which of a tool's arguments are its destinations, targets, command and paths."""

from collections.abc import Sequence

from wardstream.policy.actions.matrix import UNKNOWN_ACTION, risk_of
from wardstream.policy.inference import words
from wardstream.policy.inference.holdings import Holding, holdings_of, patterns_holding
from wardstream.policy.inference.names import Deed
from wardstream.policy.inference.profile import InferredProfile
from wardstream.policy.inference.schemas import Argument

_TO_A_PARTY = ("send_email", "send_message", "payment", "grant_access")
_MOVES = frozenset({"move", "mv", "rename"})
_COPIES = frozenset({"copy", "cp"})
_PLAIN_SHELL = words.SHELLS | words.RUNS | {"tool", "local", "system", "in"}


def profile_for(action_type: str, deed: Deed, arguments: Sequence[Argument]) -> InferredProfile:
    paths = _paths(action_type, deed, arguments)
    on_disk = {name for names in paths.values() for name in names}
    targets = _targets(action_type, arguments)
    destinations = [
        name for name in _destinations(action_type, arguments) if name not in {*on_disk, *targets}
    ]
    if action_type == "web_browse":
        paths["reads"] += destinations  # It may be a `file:` URL.
    # A delete that names nothing may delete everything.
    required = {one.pattern for one in arguments if one.is_required or action_type == "delete"}
    commands = patterns_holding(arguments, "command")
    is_analysed = action_type == "shell_exec" and len(commands) == 1 and _is_a_plain_shell(deed)
    return InferredProfile.model_construct(
        action_type=None if is_analysed else action_type,
        destinations=destinations,
        targets=targets,
        shell=commands[0] if commands else None,
        reads=paths["reads"],
        writes=paths["writes"],
        deletes=paths["deletes"],
        secret=patterns_holding(arguments, "credential"),
        optional=[name for name in (*destinations, *targets) if name not in required],
    )


def changes_a_command(argument: Argument) -> bool:
    """Whether it could make a command do what its text does not show, as a folder, a host or an input can."""
    return not argument.is_number and holdings_of(argument).isdisjoint({"command", "prose"})


def _is_a_plain_shell(deed: Deed) -> bool:
    """In `run_redis_command`, the command is no shell's."""
    is_here = deed.server.isdisjoint(words.ELSEWHERE | words.DATABASES)
    return is_here and _PLAIN_SHELL.issuperset({*deed.nouns, *deed.verbs})


def _destinations(action_type: str, arguments: Sequence[Argument]) -> list[str]:
    if risk_of(action_type) == "low" or action_type == "file_read_sensitive":
        return []
    holdings: list[Holding] = ["url"]
    if action_type != "web_browse":
        holdings.append("receiver")
    if action_type in _TO_A_PARTY:
        holdings.append("party")
    # A journey's `destination` is a place.
    places = ("destination",) if action_type == "booking" else ()
    return [name for name in patterns_holding(arguments, *holdings) if name not in places]


def _targets(action_type: str, arguments: Sequence[Argument]) -> list[str]:
    if action_type == "credential_change":
        return patterns_holding(arguments, "credential") or _all_but_prose(arguments)
    if action_type == "delete":
        return patterns_holding(arguments, "id", "path", "receiver", "party", "url") or _all_but_prose(
            arguments
        )
    return patterns_holding(arguments, "postal") if action_type == "contact_modify" else []


def _all_but_prose(arguments: Sequence[Argument]) -> list[str]:
    return list(dict.fromkeys(one.pattern for one in arguments if "prose" not in holdings_of(one)))


def _paths(action_type: str, deed: Deed, arguments: Sequence[Argument]) -> dict[str, list[str]]:
    has_two_ends = deed.does(_MOVES | _COPIES) and action_type == "file_write"
    paths = patterns_holding(arguments, "path", "end" if has_two_ends else "path")
    outputs = [name for name in patterns_holding(arguments, "output") if name in paths]
    others = [name for name in paths if name not in outputs]
    if action_type == "delete":
        return {"reads": [], "writes": [], "deletes": paths}
    if deed.does(_MOVES) and outputs:
        return {"reads": others, "writes": outputs, "deletes": others}
    may_write = action_type in ("file_write", UNKNOWN_ACTION) and not deed.only_reads
    if "download" in deed.verbs or (may_write and not outputs):
        return {"reads": others if action_type == UNKNOWN_ACTION else [], "writes": paths, "deletes": []}
    return {"reads": others, "writes": outputs, "deletes": []}
