"""The answer to an event that got no verdict, whatever the cause."""

from __future__ import annotations

import re

from wardstream.hosts.claude_code import protocol, speakers
from wardstream.hosts.claude_code.arrears import Arrears
from wardstream.hosts.claude_code.notes import Notes
from wardstream.hosts.claude_code.options import Options

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from wardstream.topics.encoding import Json

    ReadCheck = Callable[[Json, Options], bool]

_OWN_TOKEN = rb"wst_[\w-]{43}"


class Failure:
    def __init__(self, options: Options, notes: Notes, event: Json, data: bytes, cause: str) -> None:
        self._options, self._notes, self._event, self._data = options, notes, event, data
        self._name = event.get("hook_event_name")
        self._reason = f"There is no verdict ({cause})."
        self._tells = options.on_failure != "continue"

    def answer(self, is_plain_read: ReadCheck, *, is_marked: bool) -> Json | None:
        if self._name == protocol.START:
            return self._of_start()
        if self._name in (protocol.PROMPT, protocol.RESULT, protocol.FAILURE):
            return self._of_text(is_marked)
        if self._name == protocol.EXPANSION:
            if self._options.on_failure == "block":
                return self.strictest()
            return self._word("The command goes on unchecked.")
        return self._of_call(is_plain_read)

    def strictest(self, more: str = "") -> Json | None:
        """This opens no file, so it is also the answer when working out a better one fails."""
        reason = f"{self._reason} {more}".strip()
        if self._name == protocol.START:
            return protocol.tell_user(reason)
        if self._name in (protocol.RESULT, protocol.FAILURE):
            return protocol.withhold(self._event, reason) | protocol.tell_user(reason)
        if self._name in (protocol.PROMPT, protocol.EXPANSION):
            return protocol.block_prompt(reason)
        return protocol.hold_call("deny" if self._options.on_failure == "block" else "ask", reason)

    def refusal(self) -> Json | None:
        """For an event that can be read in two ways. It is no outage, so `--on-failure` has no say."""
        if self._name == protocol.START:
            return self._of_start()
        if self._name in (protocol.RESULT, protocol.FAILURE):
            if self._options.send == "selectors":
                return None
            self._noted(lambda arrears: arrears.note_unscanned(str(self._event.get("tool_name"))))
        elif self._name not in (protocol.PROMPT, protocol.EXPANSION):
            return protocol.hold_call("deny", self._reason)
        return self.strictest()

    def _word(self, more: str) -> Json | None:
        return protocol.tell_user(f"{self._reason} {more}") if self._tells else None

    def _of_start(self) -> Json | None:
        if self._event.get("source") == "fork" and not self._noted(Arrears.note_fork):
            return self.strictest("This fork has lost its session's marks: resume the original instead.")
        return self._word("See `wardstream hooks status`.")

    def _of_call(self, is_plain_read: ReadCheck) -> Json | None:
        if self._options.send == "all" and not speakers.note_scheduled(self._event, self._notes):
            return protocol.hold_call("deny", speakers.NOT_NOTED)
        if self._options.on_failure == "continue":
            return None
        if self._options.on_failure == "ask" and is_plain_read(self._event, self._options):
            return self._word("This plain read goes on; anything else is asked about.")
        return self.strictest("See `wardstream hooks status`.")

    def _of_text(self, is_marked: bool) -> Json | None:
        if self._options.send == "selectors":
            return None
        blocks = self._options.on_failure == "block"
        # The owner's own words need no mark: unread, they only vouch for nothing.
        if self._name == protocol.PROMPT and speakers.is_from_owner(self._event, self._notes):
            return self.strictest() if blocks else self._word("Calls other than plain reads are asked about.")
        tool = str(self._event.get("tool_name") or self._name)
        is_noted = is_marked or self._noted(lambda arrears: arrears.note_unscanned(tool))
        if re.search(_OWN_TOKEN, self._data):
            return self.strictest(protocol.token_found(self._name))
        if not is_noted:
            return self.strictest(f"The session's mark cannot be saved in {self._notes.folder}.")
        if blocks:
            return self.strictest()
        return self._word("The session is marked.") if self._name == protocol.PROMPT else None

    def _noted(self, note: Callable[[Arrears], bool]) -> bool:
        session_id = self._event.get("session_id")
        return isinstance(session_id, str) and note(Arrears(self._notes, self._options.agent, session_id))
