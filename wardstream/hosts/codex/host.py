"""Codex, as the hook sees it."""
# ruff: noqa: PTH109, SIM105

from __future__ import annotations

import json
import os
import re

from wardstream.hosts.hook.host import CALL, PROMPT, REPLY, RESULT, START, Host
from wardstream.hosts.hook.notes import Notes
from wardstream.hosts.hook.textual import TextualEvent, TextualHost

TYPE_CHECKING = False
if TYPE_CHECKING:
    from wardstream.topics.encoding import Json

_RESOURCE_TOOLS = ("read_mcp_resource", "list_mcp_resources", "list_mcp_resource_templates")
# Codex wraps what it submits by itself in a tag, such as subagent_notification.
_RELAYED = r"\s*<[a-z]+(?:_[a-z]+)+[\s>]"


class CodexEvent(TextualEvent):
    reply_key = "last_assistant_message"

    def __init__(self, payload: Json, host: Host) -> None:
        super().__init__(payload, host)
        self.call_id, self.is_fork = payload.get("tool_use_id"), payload.get("source") == "fork"
        self._own_name = str(payload.get("tool_name"))
        if self._own_name.startswith("mcp__"):
            self.tool = self._own_name
        # A subagent's task is the model's own words, which are orders by nature and vouch for nothing.
        if self.kind == PROMPT and payload.get("agent_id"):
            self.kind = None
        try:
            self.project = os.getcwd()  # The model chooses a command's `cwd`, but not where hooks start.
        except OSError:
            pass

    def arguments(self) -> Json:
        given: Json = self.payload["tool_input"]
        if self._own_name != "apply_patch":
            return given
        from wardstream.hosts.codex.patches import changes_in

        return given | changes_in(str(given.get("command")))

    def prompt(self) -> object:
        return self.payload["prompt"]

    def is_from_owner(self, notes: Notes) -> bool:
        prompt = self.payload.get("prompt")
        return isinstance(prompt, str) and not re.match(_RELAYED, prompt)

    def result(self) -> tuple[str, bool]:
        response = self.payload["tool_response"]
        if not (isinstance(response, dict) and isinstance(response.get("content"), list)):
            return _as_text(response), False
        texts = [text for block in response["content"] if (text := _text_of(block))]
        # Servers give it as text too, and a single JSON text can vouch by its fields.
        if (structured := response.get("structuredContent")) is not None:
            texts = [_as_text(structured), *(text for text in texts if not _is_copy(text, structured))]
        return "\n".join(texts), response.get("isError") is True

    def component(self) -> Json | None:
        if self._own_name in _RESOURCE_TOOLS:
            return {"kind": "mcp_tool", "name": str(self.arguments().get("server") or ""), "source": "named"}
        return {"kind": "mcp_tool", "name": self.tool, "source": ""} if self.tool == self._own_name else None

    def ancestors(self, deadline: float) -> set[str]:
        from wardstream.hosts.codex.transcripts import ancestors_of

        return ancestors_of(self.payload.get("transcript_path"), deadline)


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _text_of(block: object) -> str:
    """Codex shows the model a block of any other type as JSON."""
    if not isinstance(block, dict):
        return _as_text(block)
    if block.get("type") in ("image", "audio"):
        return ""
    return _as_text(block.get("text", block) if block.get("type") == "text" else block)


def _is_copy(text: str, value: object) -> bool:
    try:
        return bool(
            json.loads(text, object_pairs_hook=list) == json.loads(json.dumps(value), object_pairs_hook=list)
        )
    except ValueError:
        return False


class Codex(TextualHost):
    name = "codex"
    kinds = {
        "SessionStart": START,
        "UserPromptSubmit": PROMPT,
        "PreToolUse": CALL,
        "PostToolUse": RESULT,
        "Stop": REPLY,
    }
    reports_every_result = False  # Not a tool's error, nor the output of a command that is still running.

    def event(self, payload: Json) -> CodexEvent:
        return CodexEvent(payload, self)

    def denial(self, reason: str) -> Json:
        output = {
            "hookEventName": "PreToolUse",
            "permissionDecision": "deny",
            "permissionDecisionReason": reason,
        }
        return {"hookSpecificOutput": output}


HOST = Codex()
