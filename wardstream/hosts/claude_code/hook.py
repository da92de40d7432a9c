"""`wardstream hook claude-code`: one event on stdin, and an answer on stdout only if something is to be held."""

from __future__ import annotations

import json
import os
import signal
import sys
import time

from wardstream.hosts.claude_code import protocol
from wardstream.hosts.claude_code.events import event_name_in, read_event
from wardstream.hosts.claude_code.link import Link, Outage, Unjudgeable
from wardstream.hosts.claude_code.notes import Notes
from wardstream.hosts.claude_code.options import Options
from wardstream.hosts.claude_code.scope import refresh_if_due, scope_id, short_hash

TYPE_CHECKING = False
if TYPE_CHECKING:
    from wardstream.topics.encoding import Json

MARKING_SECONDS = 2.0
_LONGEST_NAME = 512


class Hook:
    def __init__(self, options: Options, notes: Notes, event: Json, deadline: float) -> None:
        self._options, self._notes, self._event, self._deadline = options, notes, event, deadline
        self._link = Link(options, notes)
        self._name: str = event["hook_event_name"]
        self._project: str = os.environ.get("CLAUDE_PROJECT_DIR") or event.get("cwd") or ""
        self._scope = scope_id(self._project, self._link, notes, enrols=True)
        self._session = {"session_id": event["session_id"]}
        self._unscanned_note = f"unscanned-{short_hash(options.agent, event['session_id'])}"

    def answer(self) -> Json | None:
        selectors_only = self._options.send == "selectors"
        if self._name == protocol.EXPANSION or (self._name == protocol.CALL and selectors_only):
            return self._admit()
        if selectors_only or self._name == protocol.START:
            return None
        return self._gate() if self._name == protocol.CALL else self._classify()

    def tidy_up(self) -> None:
        reply = self._link.last_reply
        if reply:
            self._notes.save("last-verdict", {"at": time.time(), "policy_revision": reply["policy_revision"]})
        if self._project:
            refresh_if_due(self._scope, self._project, self._options.arguments, reply, self._notes)

    def _component(self) -> Json | None:
        selector = protocol.selector_of(self._event)
        # A name that is too long is no known component's, and is judged as unknown, not refused.
        return selector and {name: value[:_LONGEST_NAME] for name, value in selector.items()} | {
            "scope": self._scope
        }

    def _admit(self) -> Json | None:
        if (component := self._component()) is None:
            return None
        verdict = self._link.ask("admit", {**self._session, "component": component}, self._deadline)
        if verdict["recommendation"] == "allow":
            return None
        if self._name == protocol.CALL:
            return protocol.hold_call("deny", verdict["explanation"])
        return protocol.block_prompt(verdict["explanation"])

    def _gate(self) -> Json | None:
        event = self._event
        self._report_unscanned(self._deadline)
        call = {
            **self._session,
            "tool": event["tool_name"][:_LONGEST_NAME],
            "approval": "host",
            "component": self._component(),
        }
        details = {
            "call_id": event.get("tool_use_id"),
            "workspace": self._project or None,
            "cwd": event.get("cwd"),
        }
        try:
            verdict = self._link.ask(
                "gate", {**call, **details, "arguments": event["tool_input"]}, self._deadline
            )
        except Unjudgeable as cause:
            return self._hold_unjudged(call, str(cause))
        if verdict["recommendation"] == "allow":
            return None
        return protocol.hold_call(
            "ask" if verdict["recommendation"] == "prompt_user" else "deny", verdict["explanation"]
        )

    def _hold_unjudged(self, call: Json, cause: str) -> Json | None:
        """Padding is no way round. The call is still recorded, and may be blocked for what it is."""
        try:
            # A message that never was makes the verdict a prompt at best.
            verdict = self._link.ask(
                "gate", {**call, "after": ["arguments-too-large-to-judge"]}, self._deadline
            )
        except Outage as outage:
            self._notes.count_failure(str(outage))
            verdict = {"recommendation": "block" if self._options.on_failure == "block" else "prompt_user"}
        if verdict["recommendation"] == "allow":
            return None  # Shadow mode.
        decision = "ask" if verdict["recommendation"] == "prompt_user" else "deny"
        return protocol.hold_call(decision, f"This call is too large or too odd to judge: {cause}.")

    def _classify(self) -> Json | None:
        event = self._event
        is_prompt = self._name == protocol.PROMPT
        try:
            if event.get("is_too_deep"):
                raise Unjudgeable("it is nested too deeply")
            verdict = self._link.ask(
                "classify",
                self._message(),
                self._deadline - min(MARKING_SECONDS, (self._deadline - time.monotonic()) / 3),
            )
        except (Outage, Unjudgeable, RecursionError):
            # The owner's own words need no mark: unread, they only vouch for nothing.
            if not protocol.is_from_owner(event):
                self._notes.save(
                    self._unscanned_note, {"tool": str(event.get("tool_name", self._name))[:_LONGEST_NAME]}
                )
                self._report_unscanned(self._deadline, at_least={"tool": None})
            raise
        if verdict["decision"] == "pass":
            return None
        if is_prompt:
            return protocol.block_prompt(verdict["explanation"]) if verdict["decision"] == "block" else None
        if verdict["decision"] == "flag":
            return protocol.warn_model(self._name, verdict["explanation"])
        return protocol.withhold(event, f"Event {verdict['event_id']}, {verdict['reason']}.")

    def _message(self) -> Json:
        event = self._event
        if self._name == protocol.PROMPT:
            channel = "owner_dm" if protocol.is_from_owner(event) else "tool_result"
            return {**self._session, "channel_type": channel, "text": event["prompt"]}
        result = protocol.result_of(event)
        return {
            **self._session,
            "channel_type": "tool_result",
            "text": result if isinstance(result, str) else json.dumps(result, ensure_ascii=False),
            "tool": event["tool_name"][:_LONGEST_NAME],
            "call_id": event.get("tool_use_id"),
        }

    def _report_unscanned(self, deadline: float, at_least: Json | None = None) -> None:
        """The note stays until the service has marked the session, however long it is away."""
        if unscanned := self._notes.load(self._unscanned_note) or at_least:
            self._link.ask("unscanned", {**self._session, **unscanned}, deadline)
            self._notes.remove(self._unscanned_note)


def _on_failure(options: Options, event: Json, cause: str) -> Json | None:
    name = event.get("hook_event_name", protocol.CALL)
    reason = f"There is no verdict ({cause})."
    if options.on_failure == "continue":
        return None
    if name == protocol.CALL:
        return protocol.hold_call("ask" if options.on_failure == "ask" else "deny", reason)
    # The other events have no way to ask.
    if options.on_failure == "ask" or name == protocol.START:
        return None
    return (
        protocol.withhold(event, reason)
        if name in (protocol.RESULT, protocol.FAILURE)
        else protocol.block_prompt(reason)
    )


def _time_is_up(*_: object) -> None:
    raise Outage("no answer in time")


def main(arguments: list[str]) -> None:
    """Always exits with 0."""
    started = time.monotonic()
    options = Options(arguments)
    notes = Notes(options.home)
    event: Json = {}
    data, hook, answer = b"", None, None
    # Sockets have their own timeouts. This is for whatever else may hang, such as stdin.
    signal.signal(signal.SIGALRM, _time_is_up)
    signal.setitimer(signal.ITIMER_REAL, options.patience(protocol.PATIENCE[protocol.CALL]))
    try:
        data = sys.stdin.buffer.read()
        event = read_event(data)
        if (name := event["hook_event_name"]) in protocol.PATIENCE:
            patience = options.patience(protocol.PATIENCE[name])
            signal.setitimer(signal.ITIMER_REAL, patience + 0.5)
            notes.save("last-call", {"at": time.time(), "event": name})
            if options.mistake:
                raise Outage(options.mistake)
            hook = Hook(options, notes, event, started + patience)
            answer = hook.answer()
    except Exception as error:
        signal.setitimer(signal.ITIMER_REAL, 0)
        is_known = isinstance(error, Outage | Unjudgeable)
        cause = (
            str(error) if is_known else f"the host's event cannot be read: {type(error).__name__}: {error}"
        )
        notes.count_failure(cause)
        answer = _on_failure(options, event or event_name_in(data), cause)
    signal.setitimer(signal.ITIMER_REAL, 0)
    if answer is not None:
        print(json.dumps(answer), flush=True)
    try:
        if hook is not None:
            hook.tidy_up()
    except Exception as error:
        notes.count_failure(f"evidence cannot be refreshed: {error}")
    os._exit(0)  # Taking the interpreter down in order would add a tenth to the whole run.
