"""`wardstream hook claude-code`: one event on stdin, and an answer on stdout only if there is something to say."""

from __future__ import annotations

import json
import os
import signal
import sys
import time

from wardstream.hosts.claude_code import protocol
from wardstream.hosts.claude_code.environment import drop_project_variables
from wardstream.hosts.claude_code.events import outline_of, read_event
from wardstream.hosts.claude_code.failure import Failure
from wardstream.hosts.claude_code.hook import Hook
from wardstream.hosts.claude_code.link import Outage, Unjudgeable
from wardstream.hosts.claude_code.notes import Notes
from wardstream.hosts.claude_code.options import Options

TYPE_CHECKING = False
if TYPE_CHECKING:
    from wardstream.hosts.claude_code.failure import ReadCheck
    from wardstream.topics.encoding import Json

# With the half second that an event may overrun, these stay within protocol.HOST_MARGIN_SECONDS.
FAILURE_SECONDS = 4.0
TIDYING_SECONDS = 0.5


class _Run:
    def __init__(self, arguments: list[str]) -> None:
        self._started = time.monotonic()
        self._options = Options(arguments)
        self._notes = Notes(self._options.home)
        self._data = b""
        self._event: Json = {}
        self._hook: Hook | None = None
        self._cause = ""
        self._repeated_key: str | None = None

    def answer(self, is_plain_read: ReadCheck) -> Json | None:
        try:
            return self._by_verdict()
        except (Outage, Unjudgeable) as error:
            self._cause = str(error)
        except Exception as error:
            self._cause = f"the host's event cannot be handled: {type(error).__name__}: {error}"
        _allow_seconds(FAILURE_SECONDS)
        event = self._event or outline_of(self._data)
        failure = Failure(self._options, self._notes, event, self._data, self._cause[:500])
        try:
            if self._repeated_key is not None:
                return failure.refusal()
            return failure.answer(is_plain_read, is_marked=self._hook is not None and self._hook.has_marked)
        except Exception:
            return failure.strictest()

    def tidy_up(self) -> None:
        _allow_seconds(TIDYING_SECONDS)
        if self._hook is not None:
            self._hook.note_verdict()
        if self._cause:
            self._notes.count_failure(self._cause)
        try:
            if self._hook is not None:
                self._hook.refresh_evidence()
        except Exception as error:
            self._notes.count_failure(f"evidence cannot be refreshed: {error}")

    def _by_verdict(self) -> Json | None:
        options = self._options
        _allow_seconds(options.patience(protocol.PATIENCE[protocol.CALL]))
        self._data = sys.stdin.buffer.read()
        self._event, self._repeated_key = read_event(self._data)
        if self._repeated_key is not None:
            raise Unjudgeable(f"the key {self._repeated_key[:64]!a} is given twice in one object")
        if (name := self._event["hook_event_name"]) not in protocol.PATIENCE:
            return None
        patience = options.patience(protocol.PATIENCE[name])
        _allow_seconds(patience + 0.5)
        self._notes.save("last-call", {"at": time.time(), "event": name})
        if plugin := os.environ.get("CLAUDE_PLUGIN_ROOT"):
            self._notes.save("plugin", {"folder": plugin})
        if options.mistake:
            raise Outage(options.mistake)
        self._hook = Hook(options, self._notes, self._event, self._started + patience)
        return self._hook.answer()


def _time_is_up(*_: object) -> None:
    raise Outage("no answer in time")


def _allow_seconds(seconds: float) -> None:
    """Sockets have their own timeouts. This is for whatever else may hang, such as stdin or a disk."""
    signal.setitimer(signal.ITIMER_REAL, seconds)


def answer_to_stdin(arguments: list[str], is_plain_read: ReadCheck) -> str:
    signal.signal(signal.SIGALRM, _time_is_up)
    try:
        _allow_seconds(FAILURE_SECONDS)
        drop_project_variables()
        run = _Run(arguments)
        answer = run.answer(is_plain_read)
        try:  # noqa: SIM105
            run.tidy_up()
        except Exception:
            pass  # The answer stands without its notes.
    finally:
        _allow_seconds(0)
    return "" if answer is None else json.dumps(answer)
