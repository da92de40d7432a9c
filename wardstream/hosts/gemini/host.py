"""Gemini CLI, as the hook sees it."""
# ruff: noqa: PTH118

from __future__ import annotations

import json
import os
import re

from wardstream.hosts.gemini.framing import framed, unframed
from wardstream.hosts.gemini.paths import readings_of, skill_file
from wardstream.hosts.hook.host import CALL, PROMPT, REPLY, RESULT, START, Host
from wardstream.hosts.hook.notes import Notes, short_hash
from wardstream.hosts.hook.textual import TextualEvent, TextualHost

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from wardstream.topics.encoding import Json
    from wardstream.topics.spans import Span

CALL_NOTE_SECONDS = 2 * 86400
_ATTACHMENTS = "--- Content from referenced files ---"
# These give back only what the model and the owner said.
_ECHOES = ("write_todos", "update_topic", "complete_task", "ask_user", "enter_plan_mode", "exit_plan_mode")
# Between JavaScript's blanks, which are not Python's.
_WORD = r"(?:[^\s\ufeff]|[\x1c-\x1f\x85])+"


class GeminiEvent(TextualEvent):
    reply_key = "prompt_response"

    def __init__(self, payload: Json, host: Host) -> None:
        super().__init__(payload, host)
        self._own_name = str(payload.get("tool_name"))
        self._given = given if isinstance(given := payload.get("tool_input"), dict) else {}
        self.project = str(self.cwd or "")
        if isinstance(server := payload.get("mcp_context"), dict):
            self.tool = f"mcp__{server.get('server_name')}__{server.get('tool_name')}"
        elif self._own_name == "run_shell_command" and (folder := self._given.get("dir_path")):
            self.cwd = os.path.normpath(os.path.join(self.project, str(folder)))

    def arguments(self) -> Json:
        given: Json = self.payload["tool_input"]
        if str(self.tool).startswith("mcp__") or self._own_name == "run_shell_command":
            return given
        if self._own_name == "web_fetch":
            return given | {
                "urls": [one for one in re.findall(_WORD, str(given.get("prompt"))) if "://" in one]
            }
        if self._own_name == "activate_skill":
            return given | {"resolved": skill_file(str(given.get("name")), self.project)}
        path = given.get("file_path", given.get("dir_path"))
        if not isinstance(path, str):
            return given
        others = readings_of(path, self.project, is_searched_for=self._own_name == "replace")
        if (
            self._own_name == "list_directory" and others
        ):  # A second name in its profile would make it a search.
            return given | {"dir_path": [path, *others]}
        return given | {"resolved": others} if others else given

    def pair_up(self, notes: Notes) -> None:
        name = f"call-{short_hash(json.dumps([self.session_id, self.tool, self._given], sort_keys=True))}"
        if self.kind == START:
            notes.remove_older("call-", CALL_NOTE_SECONDS)  # A call that is denied has no result.
        elif self.kind == CALL:
            self.call_id = os.urandom(16).hex()
            notes.save(name, {"id": self.call_id})
        elif self.kind == RESULT:
            self.call_id = notes.load(name).get("id")
            notes.remove(name)

    def prompt(self) -> object:
        whole, marker, attached = self.payload["prompt"].partition(_ATTACHMENTS)
        return attached if marker else whole

    def is_from_owner(self, notes: Notes) -> bool:
        prompt = self.payload.get("prompt")
        return isinstance(prompt, str) and _ATTACHMENTS not in prompt

    def owners_words(self) -> str:
        return str(self.payload["prompt"].partition(_ATTACHMENTS)[0].strip())

    def result(self) -> tuple[str, bool]:
        response = self.payload["tool_response"]
        error = response.get("error")
        texts = [*_texts(response.get("llmContent")), *_texts(error and error.get("message"))]
        text = "" if self._own_name in _ECHOES else "\n".join(map(unframed, dict.fromkeys(texts)))
        if self._own_name in ("write_file", "replace"):
            # The model's own words, handed back, are orders by nature and would raise false alarms.
            own = {line for one in self._given.values() if isinstance(one, str) for line in one.split("\n")}
            text = "\n".join(line for line in text.split("\n") if line not in own)
        return text, bool(error)

    def without(self, removed: list[Span]) -> str | None:
        return None if (left := super().without(removed)) is None else framed(left)

    def component(self) -> Json | None:
        if self._own_name.startswith("mcp_"):
            return {"kind": "mcp_tool", "name": self.tool, "source": ""}
        if self._own_name in ("read_mcp_resource", "list_mcp_resources"):
            return {"kind": "mcp_tool", "name": str(self._given.get("serverName") or ""), "source": "named"}
        if self._own_name == "activate_skill":
            return {"kind": "skill", "name": str(self._given.get("name", ""))}
        return None


def _texts(content: object) -> Iterator[str]:
    """Of a text, a part or a list of them. Media are left out."""
    if isinstance(content, str):
        yield content
    elif isinstance(content, list | dict):
        parts = (
            content if isinstance(content, list) else [content[key] for key in content if key != "inlineData"]
        )
        for part in parts:
            yield from _texts(part)


class Gemini(TextualHost):
    name = "gemini"
    kinds = {
        "SessionStart": START,
        "BeforeAgent": PROMPT,
        "BeforeTool": CALL,
        "AfterTool": RESULT,
        "AfterAgent": REPLY,
    }

    def event(self, payload: Json) -> GeminiEvent:
        return GeminiEvent(payload, self)

    def denial(self, reason: str) -> Json:
        return {"decision": "deny", "reason": reason}


HOST = Gemini()
