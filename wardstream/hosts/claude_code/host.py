"""Claude Code, as the hook sees it."""

from __future__ import annotations

import os

from wardstream.hosts.claude_code.answers import reply_to
from wardstream.hosts.claude_code.environment import config_root, drop_project_variables
from wardstream.hosts.claude_code.events import KINDS, ClaudeCodeEvent
from wardstream.hosts.hook.host import Answer, Event, Host
from wardstream.hosts.hook.notes import Notes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from wardstream.topics.encoding import Json


class ClaudeCode(Host):
    name = "claude-code"
    kinds = KINDS
    name_key = "hook_event_name"
    outline_keys = ("session_id", "tool_name")
    refresher = "wardstream.hosts.claude_code.inventory.refresh"

    def event(self, payload: Json) -> ClaudeCodeEvent:
        return ClaudeCodeEvent(payload)

    def reply(self, event: Event, answer: Answer) -> Json | None:
        assert isinstance(event, ClaudeCodeEvent)
        return reply_to(event, answer)

    def notes_folder(self) -> str:
        return "hook"

    def installation(self) -> str:
        return config_root()

    def clean_environment(self) -> None:
        drop_project_variables()

    def note_launch(self, notes: Notes) -> None:
        if plugin := os.environ.get("CLAUDE_PLUGIN_ROOT"):
            notes.save("plugin", {"folder": plugin})

    def continues_unasked(self, flags: list[str]) -> bool:
        """Version 0.1.0 put `continue` first in its installer's and its plugin's commands, chosen or not."""
        is_installed = flags[2:3] == ["--send"] and "--advisories" in flags and "--home" in flags
        is_plugin = len(flags) == 2 and "CLAUDE_PLUGIN_ROOT" in os.environ
        return flags[:2] == ["--on-failure", "continue"] and (is_installed or is_plugin)


HOST = ClaudeCode()
