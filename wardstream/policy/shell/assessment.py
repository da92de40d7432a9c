"""What the analyser is told and what it answers."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple, get_args

from wardstream.policy.shell.traces import NO_TRACES, Traces

# Mildest first. Within a risk level, a type that the gate checks further comes later, so that it is
# the one reported.
ActionType = Literal[
    "read",
    "file_read",
    "workspace_write",
    "workspace_exec",
    "file_read_sensitive",
    "web_browse",
    "file_write",
    "delete",
    "credential_change",
    "send_message",
    "shell_exec",
    "outbound_network_unknown",
    "cron_modify",
    "skill_modify",
    "system",
]
SEVERITY: dict[str, int] = {name: rank for rank, name in enumerate(get_args(ActionType))}
CRITICAL = frozenset(name for name, rank in SEVERITY.items() if rank >= SEVERITY["shell_exec"])
_RANK = {name: min(rank, SEVERITY["shell_exec"]) for name, rank in SEVERITY.items()}


class Places(NamedTuple):
    """Where the agent works. `cwd` defaults to the workspace."""

    workspace: str | None = None
    cwd: str | None = None


@dataclass(frozen=True, slots=True)
class Assessment:
    """The worst thing found. `rule_id` and `why` quote nothing of the command."""

    action_type: str
    rule_id: str
    why: str
    network: bool = False
    remotes: tuple[str, ...] = ()
    changed: tuple[str, ...] = field(default=(), compare=False, repr=False)
    """The resolved paths that are written to."""
    traces: Traces = field(default=NO_TRACES, compare=False)


def worst(*found: Assessment) -> Assessment:
    """Of several critical findings, the first: later ones often only follow from it."""
    return max(found, key=lambda assessment: _RANK[assessment.action_type])
