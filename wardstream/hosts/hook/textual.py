"""A host that cannot ask its user, and in which only a text can take a result's place. Codex and Gemini CLI are so."""

from __future__ import annotations

import json
from abc import abstractmethod

from wardstream.hosts.hook.host import CUT, GO_ON, PROMPT, REPLY, RESULT, WARN, Answer, Event, Host

TYPE_CHECKING = False
if TYPE_CHECKING:
    from wardstream.topics.encoding import Json
    from wardstream.topics.spans import Span


class TextualEvent(Event):
    reply_key: str
    """Where a payload has the model's final answer."""

    def __init__(self, payload: Json, host: Host) -> None:
        self.payload = payload
        self.name = name if isinstance(name := payload.get(host.name_key), str) else ""
        self.kind = host.kinds.get(self.name)
        self.session_id, self.cwd = payload.get("session_id"), payload.get("cwd")
        # With the prefix, no other agent's tool of the same name gets a built-in profile.
        if isinstance(tool := payload.get("tool_name"), str):
            self.tool = f"{host.name}__{tool}"

    @abstractmethod
    def prompt(self) -> object: ...

    @abstractmethod
    def result(self) -> tuple[str, bool]:
        """What the model is about to read, and whether the call failed."""

    def content(self) -> object:
        if self.kind == PROMPT:
            return self.prompt()
        if self.kind == REPLY:
            return self.payload.get(self.reply_key)
        text, has_failed = self.result()
        return {"error": text or "The call failed."} if has_failed else text

    def without(self, removed: list[Span]) -> str | None:
        from wardstream.topics.cuts import cuts_in_json, remainder

        text, has_failed = self.result()
        if has_failed:
            removed = cuts_in_json(json.dumps(self.content(), ensure_ascii=False), removed).get(text, [])
        return remainder(text, removed) if removed else None


class TextualHost(Host):
    name_key = "hook_event_name"
    outline_keys = ("session_id", "tool_name")
    can_ask = False

    @abstractmethod
    def denial(self, reason: str) -> Json:
        """Of a call."""

    def reply(self, event: Event, answer: Answer) -> Json | None:
        told = {"systemMessage": f"wardstream: {answer.to_user}"} if answer.to_user else {}
        return (self._acting_on(event, answer) | told) or None

    def _acting_on(self, event: Event, answer: Answer) -> Json:
        reason = f"wardstream: {answer.reason}"
        if answer.action == GO_ON:
            return {}
        if answer.action == WARN:
            return {"hookSpecificOutput": {"hookEventName": event.name, "additionalContext": reason}}
        if answer.action == CUT:
            reason = f"[{reason} The tool did run, and the rest of its result follows.]\n{answer.left}"
        elif event.kind == RESULT:
            reason = f"[wardstream withheld this result. The tool did run. {answer.reason}]"
        return (
            {"decision": "block", "reason": reason} if event.kind in (PROMPT, RESULT) else self.denial(reason)
        )
