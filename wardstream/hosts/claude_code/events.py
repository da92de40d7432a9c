"""What Claude Code's events mean. Each has a process of its own, which imports only what that event needs."""

from __future__ import annotations

from wardstream.hosts.claude_code.environment import project_of
from wardstream.hosts.hook.host import CALL, COMMAND, PROMPT, REPLY, RESULT, START, Event
from wardstream.hosts.hook.notes import Notes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from wardstream.topics.encoding import Json
    from wardstream.topics.spans import Span

BEFORE_CALL, AFTER_ERROR = "PreToolUse", "PostToolUseFailure"
KINDS = {
    "SessionStart": START,
    "UserPromptSubmit": PROMPT,
    "UserPromptExpansion": COMMAND,
    BEFORE_CALL: CALL,
    "PostToolUse": RESULT,
    AFTER_ERROR: RESULT,
    "Stop": REPLY,
}
_SCHEDULING_TOOLS = ("CronCreate", "ScheduleWakeup")
_RESOURCE_TOOLS = ("ReadMcpResourceTool", "ReadMcpResourceDirTool", "ListMcpResourcesTool")


class ClaudeCodeEvent(Event):
    def __init__(self, payload: Json) -> None:
        self.payload = payload
        self.name = name if isinstance(name := payload.get("hook_event_name"), str) else ""
        self.kind = KINDS.get(self.name)
        self.session_id = payload.get("session_id")
        self.tool, self.call_id = payload.get("tool_name"), payload.get("tool_use_id")
        self.cwd, self.project = payload.get("cwd"), project_of(payload)
        self.is_fork = payload.get("source") == "fork"
        self.can_be_withheld = self.name != AFTER_ERROR  # The host lets no hook replace an error's text.

    def arguments(self) -> Json:
        given: Json = self.payload["tool_input"]
        return given

    def content(self) -> object:
        if self.kind == PROMPT:
            return self.payload["prompt"]
        if self.kind == REPLY:
            return self.payload.get("last_assistant_message")
        from wardstream.hosts.claude_code.results import error_of, result_of

        return error_of(self.payload) if self.name == AFTER_ERROR else result_of(self.payload)

    def without(self, removed: list[Span]) -> object:
        from wardstream.hosts.claude_code.results import response_without

        return response_without(self.payload, removed) if self.can_be_withheld else None

    def is_from_owner(self, notes: Notes) -> bool:
        from wardstream.hosts.claude_code import speakers

        return speakers.is_from_owner(self.payload, notes)

    def component(self) -> Json | None:
        return _selector_of(self.payload, is_command=self.kind == COMMAND)

    def note_scheduled(self, notes: Notes) -> bool:
        given = self.payload.get("tool_input")
        if self.tool not in _SCHEDULING_TOOLS or not isinstance(given, dict):
            return True
        from wardstream.hosts.claude_code import speakers

        return speakers.note_scheduled(str(given.get("prompt") or ""), notes)

    def ancestors(self, deadline: float) -> set[str]:
        from wardstream.hosts.claude_code.transcripts import ancestors_of

        return ancestors_of(self.payload, deadline)


def _selector_of(event: Json, *, is_command: bool) -> Json | None:
    if isinstance(server := event.get("mcp_server"), dict):
        return {
            "kind": "mcp_tool",
            "name": str(server.get("name", "")),
            "source": str(server.get("source", "")),
        }
    if is_command:
        name = str(event["command_name"]).removeprefix("/")
        is_servers = event.get("expansion_type") == "mcp_prompt"
        return (
            {"kind": "mcp_tool", "name": name, "source": "named"}
            if is_servers
            else {"kind": "command", "name": name}
        )
    tool, given = event["tool_name"], event.get("tool_input")
    given = given if isinstance(given, dict) else {}
    if tool in _RESOURCE_TOOLS:
        return {"kind": "mcp_tool", "name": str(given.get("server") or ""), "source": "named"}
    if tool.startswith("mcp__"):
        return {"kind": "mcp_tool", "name": tool, "source": ""}
    if tool == "Skill":
        return {"kind": "skill", "name": str(given.get("skill", "")).strip().removeprefix("/")}
    if tool == "SlashCommand":
        return {
            "kind": "command",
            "name": "".join(str(given.get("command", "")).split()[:1]).removeprefix("/"),
        }
    if tool in ("Agent", "Task") and ":" in (agent := str(given.get("subagent_type", ""))):
        return {"kind": "plugin_agent", "name": agent.strip()}
    return None
