"""What a tool does, and which of its arguments matter."""

import difflib
from collections.abc import Collection, Iterator, Mapping
from fnmatch import fnmatchcase
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, model_validator

from wardstream.policy.matrix import RISK_OF_ACTION, normalise_name
from wardstream.topics.encoding import Json
from wardstream.topics.requests import Name
from wardstream.topics.validation import Section


def _known_action_type(action_type: str) -> str:
    # A misspelt critical type would otherwise count as unknown, which is only high.
    if (name := normalise_name(action_type)) not in RISK_OF_ACTION:
        nearest = difflib.get_close_matches(name, RISK_OF_ACTION, n=1, cutoff=0)[0]
        raise ValueError(f"unknown action type; the nearest is {nearest!r}")
    return name


def as_list(given: object) -> object:
    return [given] if isinstance(given, str) else given


def _switch_or_fields(given: object) -> object:
    given = as_list(given)
    if not (
        isinstance(given, bool) or (isinstance(given, list) and all(isinstance(one, str) for one in given))
    ):
        raise ValueError("must be true, false, or a list of result fields")
    return given


KnownActionType = Annotated[str, AfterValidator(_known_action_type)]
Names = Annotated[list[Name], BeforeValidator(as_list)]


class ToolProfile(Section):
    action_type: KnownActionType | None = None
    destinations: Names = []
    targets: Names = []
    vouches: Annotated[bool | list[str], BeforeValidator(_switch_or_fields)] = False
    shell: Name | None = None
    reads: Names = []
    writes: Names = []
    deletes: Names = []
    secret: Names = []
    optional: Names = []

    @model_validator(mode="after")
    def _optional_ones_are_named(self) -> Self:
        if not {*self.optional} <= {*self.destinations, *self.targets}:
            raise ValueError("`optional` may list only names that are in `destinations` or `targets`")
        return self

    @property
    def is_analysed(self) -> bool:
        """Whether a command or a path among its arguments decides a call's type."""
        return bool(self.shell or self.reads or self.writes or self.deletes)

    def named_arguments(self) -> Iterator[tuple[str, str]]:
        """Each with the key that names it."""
        for key in ("destinations", "targets", "reads", "writes", "deletes", "secret"):
            yield from ((key, pattern) for pattern in getattr(self, key))
        if self.shell is not None:
            yield "shell", self.shell


def _each(names: str, profile: ToolProfile) -> dict[str, ToolProfile]:
    return dict.fromkeys(names.split(), profile)


CLAUDE_CODE_PROFILES: Mapping[str, ToolProfile] = {
    **_each("Bash Monitor", ToolProfile(shell="command")),
    # The analyser reads Bash only, so no PowerShell command can be shown to be harmless.
    "PowerShell": ToolProfile(action_type="shell_exec"),
    "Read": ToolProfile(action_type="file_read", reads=["file_path"]),
    "NotebookRead": ToolProfile(action_type="file_read", reads=["notebook_path"]),
    "LS": ToolProfile(action_type="list_directory", reads=["path"]),
    "Glob": ToolProfile(action_type="list_directory", reads=["path", "pattern"]),
    "Grep": ToolProfile(action_type="file_read", reads=["path", "glob"]),
    **_each("Write Edit MultiEdit", ToolProfile(writes=["file_path"])),
    "NotebookEdit": ToolProfile(writes=["notebook_path"]),
    "WebFetch": ToolProfile(action_type="web_browse", destinations=["url"], reads=["url"]),
    "WebSearch": ToolProfile(action_type="web_browse"),
    "CronCreate": ToolProfile(action_type="cron_create"),
    "CronDelete": ToolProfile(action_type="cron_modify"),
    # Its receiver may be a session on another machine.
    "SendMessage": ToolProfile(action_type="send_message"),
    "Workflow": ToolProfile(action_type="workspace_exec", reads=["scriptPath"]),
    # A wake-up only goes on with its own session, under the same marks, and its prompt is not the owner's.
    **_each(
        "KillShell KillBash TaskStop EnterWorktree ExitWorktree ScheduleWakeup",
        ToolProfile(action_type="workspace_exec"),
    ),
    # These only steer the agent. Each call that a subagent or a skill then makes is gated by itself.
    **_each(
        "Task Agent Skill SlashCommand ToolSearch AskUserQuestion EnterPlanMode ExitPlanMode TodoRead TodoWrite "
        "TaskCreate TaskGet TaskList TaskUpdate TaskOutput BashOutput CronList LSP ListMcpResourcesTool "
        "ReadMcpResourceTool ReadMcpResourceDirTool RefreshMcpTools ReadNotifications ListAgents ReportFindings",
        ToolProfile(action_type="read"),
    ),
}


def profile_of(tool: str | None, written: Mapping[str, ToolProfile]) -> ToolProfile | None:
    if tool is None:
        return None
    name = name_covering(tool, written)
    return CLAUDE_CODE_PROFILES.get(tool) if name is None else written[name]


def name_covering(tool: str, names: Collection[str]) -> str | None:
    """An exact name wins, then the longest glob, since it says the most."""
    if tool in names:
        return tool
    globs = (pattern for pattern in names if fnmatchcase(tool, pattern))
    return max(globs, key=lambda pattern: (len(pattern), pattern), default=None)


def from_format_1(document: Json) -> Json:
    """There a built-in profile came before a glob. Naming those profiles keeps the policy's meaning."""
    written = document["tools"]
    kept = {
        tool: profile.model_dump()
        for tool, profile in CLAUDE_CODE_PROFILES.items()
        if name_covering(tool, written) not in (None, tool)
    }
    return document | {"tools": written | kept}
