"""The answer to an event that got no verdict, whatever the cause."""

from __future__ import annotations

from wardstream.hosts.hook.arrears import Arrears
from wardstream.hosts.hook.host import (
    ASK,
    CALL,
    COMMAND,
    GO_ON,
    PROMPT,
    REPLY,
    RESULT,
    START,
    STOP,
    Answer,
    Event,
)
from wardstream.hosts.hook.options import Options

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    ReadCheck = Callable[[Event, Options], bool]

NOT_NOTED = "This prompt would come back as the owner's, since the hook cannot save a note of it."


def _holds_a_token(data: bytes) -> bool:
    import re

    return re.search(rb"wst_[\w-]{43}", data) is not None


def token_found(event: Event) -> str:
    if event.can_be_withheld:
        return "This text holds a wardstream token."
    return "An error, which cannot be withheld, holds a wardstream token: see `wardstream token revoke`."


class Failure:
    """An event of no kind is taken for a call, and never for a plain read."""

    def __init__(self, options: Options, event: Event, data: bytes, cause: str) -> None:
        self._options, self._notes, self._event, self._data = options, options.notes, event, data
        self._kind = event.kind
        self._reason = f"There is no verdict ({cause})."
        self._held = "asked about" if options.host.can_ask else "denied"

    def answer(self, is_plain_read: ReadCheck, *, is_marked: bool) -> Answer:
        if self._kind == START:
            return self._of_start()
        if self._kind == REPLY:
            return self._word("This answer was not checked.")
        if self._kind in (PROMPT, RESULT):
            return self._of_text(is_marked)
        if self._kind == COMMAND:
            if self._options.on_failure == "block":
                return self.strictest()
            return self._word("The command goes on unchecked.")
        return self._of_call(is_plain_read)

    def strictest(self, more: str = "") -> Answer:
        """This opens no file, so it is also the answer when working out a better one fails."""
        reason = f"{self._reason} {more}".strip()
        if self._kind in (START, REPLY):
            return Answer(GO_ON, to_user=reason)
        if self._kind == RESULT:
            return Answer(STOP, reason, to_user=reason)
        stops = self._kind in (PROMPT, COMMAND) or self._options.on_failure == "block"
        return Answer(STOP if stops else ASK, reason)

    def refusal(self) -> Answer:
        """For an event that can be read in two ways. It is no outage, so `--on-failure` has no say."""
        if self._kind == START:
            return self._of_start()
        if self._kind == REPLY:
            return self.strictest()
        if self._kind != RESULT:
            return Answer(STOP, self._reason)
        if self._options.send == "selectors":
            return Answer(GO_ON)
        self._noted(lambda arrears: arrears.note_unscanned(str(self._event.tool)))
        return self.strictest()

    def _word(self, more: str) -> Answer:
        return Answer(
            GO_ON, to_user="" if self._options.on_failure == "continue" else f"{self._reason} {more}"
        )

    def _of_start(self) -> Answer:
        if self._event.is_fork and not self._noted(Arrears.note_fork):
            return self.strictest("This fork has lost its session's marks: resume the original instead.")
        return self._word("See `wardstream hooks status`.")

    def _of_call(self, is_plain_read: ReadCheck) -> Answer:
        if self._options.send == "all" and not self._event.note_scheduled(self._notes):
            return Answer(STOP, NOT_NOTED)
        if self._options.on_failure == "continue":
            return Answer(GO_ON)
        if (
            self._options.on_failure == "ask"
            and self._kind == CALL
            and is_plain_read(self._event, self._options)
        ):
            return self._word(f"This plain read goes on; anything else is {self._held}.")
        return self.strictest("See `wardstream hooks status`.")

    def _of_text(self, is_marked: bool) -> Answer:
        if self._options.send == "selectors":
            return Answer(GO_ON)
        blocks = self._options.on_failure == "block"
        # The owner's own words need no mark: unread, they only vouch for nothing.
        if self._kind == PROMPT and self._event.is_from_owner(self._notes):
            calls = "Calls are denied." if blocks else f"Calls other than plain reads are {self._held}."
            return self._word(calls)
        tool = str(self._event.tool or self._event.name)
        is_noted = is_marked or self._noted(lambda arrears: arrears.note_unscanned(tool))
        if _holds_a_token(self._data):
            return self.strictest(token_found(self._event))
        if not is_noted:
            return self.strictest(f"The session's mark cannot be saved in {self._notes.folder}.")
        if blocks:
            return self.strictest()
        return self._word("The session is marked.") if self._kind == PROMPT else Answer(GO_ON)

    def _noted(self, note: Callable[[Arrears], bool]) -> bool:
        session_id = self._event.session_id
        return isinstance(session_id, str) and note(Arrears(self._options, session_id))
