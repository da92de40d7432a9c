"""One event, put to the service, and its verdict in the host's words."""

from __future__ import annotations

import json
import time

from wardstream.hosts.claude_code import protocol, speakers
from wardstream.hosts.claude_code.arrears import Arrears
from wardstream.hosts.claude_code.link import Link, Outage, Unjudgeable
from wardstream.hosts.claude_code.notes import Notes
from wardstream.hosts.claude_code.options import Options
from wardstream.hosts.claude_code.scope import is_newly_configured, project_of, refresh_if_due, scope_id

TYPE_CHECKING = False
if TYPE_CHECKING:
    from wardstream.topics.encoding import Json

MARKING_SECONDS = 2.0
_HOLDS = {"allow": "", "prompt_user": "ask", "block": "deny"}


class Hook:
    """Whatever a method raises means that there is no verdict."""

    def __init__(self, options: Options, notes: Notes, event: Json, deadline: float) -> None:
        self._options, self._notes, self._event, self._deadline = options, notes, event, deadline
        self._link = Link(options, notes)
        self._name: str = event["hook_event_name"]
        self._project = project_of(event)
        self._scope = scope_id(self._project, self._link, notes, enrols=True)
        self._session = {"session_id": event["session_id"]}
        self._arrears = Arrears(notes, options.agent, event["session_id"])
        self.has_marked = False

    def answer(self) -> Json | None:
        selectors_only = self._options.send == "selectors"
        if self._name == protocol.EXPANSION or (self._name == protocol.CALL and selectors_only):
            return self._admit()
        if selectors_only:
            return None
        if self._name == protocol.START:
            if self._event.get("source") == "fork" and not self._arrears.note_fork():
                self._arrears.mark(self._link, protocol.START, self._deadline)
            return None
        return self._gate() if self._name == protocol.CALL else self._classify()

    def note_verdict(self) -> None:
        if reply := self._link.last_reply:
            self._notes.save(
                "last-verdict", {"at": time.time(), "policy_revision": reply.get("policy_revision")}
            )

    def refresh_evidence(self) -> None:
        if self._project:
            reply, arguments = self._link.last_reply, self._options.arguments
            refresh_if_due(self._scope, self._project, arguments, reply, self._notes)

    def _component(self) -> Json | None:
        if (selector := protocol.selector_of(self._event)) is None:
            return None
        # Evidence from before a server was configured says nothing of it.
        is_unseen = selector["kind"] == "mcp_tool" and is_newly_configured(
            self._scope, selector["name"], self._notes
        )
        # A name that is too long is no known component's, and is judged as unknown, not refused.
        shortened = {name: value[: protocol.LONGEST_NAME] for name, value in selector.items()}
        return shortened | {"scope": None if is_unseen else self._scope}

    def _admit(self) -> Json | None:
        if (component := self._component()) is None:
            return None
        verdict = self._link.ask("admit", {**self._session, "component": component}, self._deadline)
        if not (hold := _HOLDS[verdict["recommendation"]]):
            return None
        if self._name == protocol.CALL:
            return protocol.hold_call(hold, verdict["explanation"])
        advice = " A command cannot be asked about: try again after `wardstream hooks refresh`." * (
            hold == "ask"
        )
        return protocol.block_prompt(verdict["explanation"] + advice)

    def _gate(self) -> Json | None:
        event = self._event
        if not speakers.note_scheduled(event, self._notes):
            return protocol.hold_call("deny", speakers.NOT_NOTED)
        self._arrears.settle(self._link, event, self._deadline)
        call = {
            **self._session,
            "channel_type": "owner_dm",
            "tool": event["tool_name"][: protocol.LONGEST_NAME],
            "approval": "host",
            "component": self._component(),
        }
        details: Json = {
            "call_id": event.get("tool_use_id"),
            "workspace": self._project or None,
            "cwd": event.get("cwd"),
            "after": [],  # The host waits for each result's hook before it goes on.
        }
        try:
            verdict = self._link.ask(
                "gate", {**call, **details, "arguments": event["tool_input"]}, self._deadline
            )
        except Unjudgeable as cause:
            return self._hold_unjudged(call, cause)
        hold = _HOLDS[verdict["recommendation"]]
        return protocol.hold_call(hold, verdict["explanation"]) if hold else None

    def _hold_unjudged(self, call: Json, cause: Unjudgeable) -> Json | None:
        """Padding is no way round. The call is still recorded, and may be blocked for what it is."""
        try:
            # A message that never was makes the verdict a prompt at best.
            verdict = self._link.ask(
                "gate", {**call, "after": ["arguments-too-large-to-judge"]}, self._deadline
            )
            hold = _HOLDS[verdict["recommendation"]]
        except Outage as outage:
            self._notes.count_failure(str(outage))
            hold = "deny" if self._options.on_failure == "block" else "ask"
        # Only shadow mode allows it.
        return (
            protocol.hold_call(hold, f"This call is too large or too odd to judge: {cause}.")
            if hold
            else None
        )

    def _classify(self) -> Json | None:
        event = self._event
        is_prompt = self._name == protocol.PROMPT
        is_owners = is_prompt and speakers.is_from_owner(event, self._notes)
        speakers.note_scheduled(event, self._notes)  # Again, since another hook may have rewritten the call.
        try:
            if event.get("is_too_deep"):
                raise Unjudgeable("it is nested too deeply")
            verdict = self._link.ask(
                "classify",
                {**self._session, "channel_type": "owner_dm" if is_owners else "tool_result", **self._text()},
                self._deadline - min(MARKING_SECONDS, (self._deadline - time.monotonic()) / 3),
            )
        except (Outage, Unjudgeable, RecursionError):
            if not is_owners:
                self._arrears.mark(self._link, str(event.get("tool_name", self._name)), self._deadline)
                self.has_marked = True
            raise
        if verdict["decision"] == "pass":
            return None
        if is_prompt:
            return None if verdict["decision"] == "flag" else protocol.block_prompt(verdict["explanation"])
        if verdict["decision"] == "flag":
            return protocol.warn_model(self._name, verdict["explanation"])
        withheld = protocol.withhold(event, f"Event {verdict['event_id']}, {verdict['reason']}.")
        if verdict["reason"] == "own_token":
            return withheld | protocol.tell_user(protocol.token_found(self._name))
        return withheld

    def _text(self) -> Json:
        event = self._event
        if self._name == protocol.PROMPT:
            return {"text": event["prompt"]}
        result = protocol.result_of(event)
        return {
            "text": result if isinstance(result, str) else json.dumps(result, ensure_ascii=False),
            "tool": event["tool_name"][: protocol.LONGEST_NAME],
            "call_id": event.get("tool_use_id"),
        }
