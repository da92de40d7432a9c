"""What a session has read that the service has not heard of. A note stays until it has, however long it is away."""

from __future__ import annotations

import time

from wardstream.hosts.hook.host import START, Event
from wardstream.hosts.hook.link import LONGEST_NAME, Link
from wardstream.hosts.hook.notes import short_hash
from wardstream.hosts.hook.options import Options

MOST_ANCESTORS = 32


class Arrears:
    def __init__(self, options: Options, session_id: str) -> None:
        self._options, self._notes = options, options.notes
        self._session = {"session_id": session_id}
        self._unscanned = f"unscanned-{short_hash(options.agent, session_id)}"
        self._forked = f"forked-{short_hash(options.agent, session_id)}"

    def note_unscanned(self, tool: str) -> bool:
        if self._notes.save(self._unscanned, {"tool": tool[:LONGEST_NAME]}):
            return self._notes.sync()
        # An error's text cannot be withheld, so its mark is worth an empty note, which no one should count on.
        self._notes.touch(self._unscanned)
        return False

    def note_fork(self) -> bool:
        return self._notes.touch(self._forked) and self._notes.sync()

    def mark(self, link: Link, tool: str | None, deadline: float) -> None:
        link.ask("unscanned", {**self._session, "tool": tool and tool[:LONGEST_NAME]}, deadline)
        self._notes.remove(self._unscanned)

    def settle(self, link: Link, event: Event, deadline: float) -> None:
        """Before a call is judged."""
        # A damaged note still shows that there was something to note.
        if self._notes.may_exist(self._unscanned):
            tool = self._notes.load(self._unscanned).get("tool")
            self.mark(link, tool if isinstance(tool, str) and tool else None, deadline)
        if self._notes.may_exist(self._forked):
            self._inherit(link, event, deadline)
            self._notes.remove(self._forked)

    def _inherit(self, link: Link, event: Event, deadline: float) -> None:
        """A fork is marked unless every session in its history is shown to be clean."""
        start = next(name for name, kind in self._options.host.kinds.items() if kind == START)
        ancestors = event.ancestors((time.monotonic() + deadline) / 2)
        if 0 < len(ancestors) <= MOST_ANCESTORS and all(
            self._is_clean(one, link, deadline) for one in ancestors
        ):
            # The history holds tools' results, so the fork is exposed from its first call.
            history = {"channel_type": "tool_result", "tool": start, "text": ""}
            link.ask("classify", self._session | history, deadline)
        else:
            self.mark(link, start, deadline)

    def _is_clean(self, session_id: str, link: Link, deadline: float) -> bool:
        if self._notes.may_exist(Arrears(self._options, session_id)._unscanned):
            return False
        # An agent's token cannot look a session up, but every verdict shows its marks.
        read = {"action_type": "read", "action_description": "A fork takes over this session's history."}
        asker = {"session_id": session_id, "channel_type": "owner_dm", "approval": "host"}
        verdict = link.ask("gate", read | asker, deadline)
        return not (verdict["elevated_scrutiny"] or verdict["content_source_mismatch"])
