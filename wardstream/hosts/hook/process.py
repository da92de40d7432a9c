"""`wardstream hook HOST`: one event on stdin, and an answer on stdout if the host has one to be given."""

from __future__ import annotations

import sys
import time

from wardstream.hosts.hook import light
from wardstream.hosts.hook.failure import Failure
from wardstream.hosts.hook.host import CALL, GO_ON, Answer, Host
from wardstream.hosts.hook.judging import Judging
from wardstream.hosts.hook.link import Outage, Unjudgeable
from wardstream.hosts.hook.options import Options
from wardstream.hosts.hook.reading import Payload, outline_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from wardstream.hosts.hook.failure import ReadCheck
    from wardstream.topics.encoding import Json

# With the half second that an event may overrun, these stay within HOST_MARGIN_SECONDS.
FAILURE_SECONDS = 4.0
TIDYING_SECONDS = 0.5


class _Run:
    def __init__(self, host: Host, arguments: list[str]) -> None:
        self._started = time.monotonic()
        self._host, self._options = host, Options(host, arguments)
        self._notes = self._options.notes
        self._data = b""
        self._payload: Payload | None = None
        self._judging: Judging | None = None
        self._cause = ""

    def reply(self, is_plain_read: ReadCheck) -> Json | None:
        try:
            _allow_seconds(self._options.patience(CALL))
            self._data = sys.stdin.buffer.read()
            self._payload = Payload(self._host, self._data)
            return self._host.reply(self._payload.event, self._by_verdict(self._payload))
        except (Outage, Unjudgeable) as error:
            self._cause = str(error)
        except Exception as error:
            self._cause = f"the host's event cannot be handled: {type(error).__name__}: {error}"
        _allow_seconds(FAILURE_SECONDS)
        event = self._payload.event if self._payload else outline_of(self._host, self._data)
        failure = Failure(self._options, event, self._data, self._cause[:500])
        try:
            if self._payload and self._payload.repeated_key is not None:
                return self._host.reply(event, failure.refusal())
            if self._judging is not None and self._judging.is_holding:
                return self._host.reply(event, failure.strictest("The call was held, and not approved."))
            is_marked = self._judging is not None and self._judging.has_marked
            return self._host.reply(event, failure.answer(is_plain_read, is_marked=is_marked))
        except BaseException:  # The rules' compiled parts can panic, which is no Exception.
            return self._host.reply(event, failure.strictest())

    def tidy_up(self) -> None:
        _allow_seconds(TIDYING_SECONDS)
        if self._judging is not None:
            self._judging.note_verdict()
        if self._cause:
            self._notes.count_failure(self._cause)
        try:
            if self._judging is not None:
                self._judging.refresh_evidence()
        except Exception as error:
            self._notes.count_failure(f"evidence cannot be refreshed: {error}")

    def _by_verdict(self, payload: Payload) -> Answer:
        options, event = self._options, payload.event
        if payload.repeated_key is not None:
            raise Unjudgeable(f"the key {payload.repeated_key[:64]!a} is given twice in one object")
        if not event.name:
            raise ValueError("it has no name")
        if event.kind is None:
            return Answer(GO_ON)
        patience = options.patience(event.kind)
        _allow_seconds(patience + options.waiting(event.kind) + 0.5)
        self._notes.save("last-call", {"at": time.time(), "event": event.name})
        self._host.note_launch(self._notes)
        if options.mistake:
            raise Outage(options.mistake)
        event.pair_up(self._notes)
        self._judging = Judging(options, payload, self._started + patience)
        return self._judging.answer()


def _time_is_up(*_: object) -> None:
    raise Outage("no answer in time")


def _ring_again(ignored: sys.UnraisableHookArgs) -> None:
    """Python drops what is raised inside a finalizer, and the hook would then run on with no limit."""
    if isinstance(ignored.exc_value, Outage):
        _allow_seconds(0.01)
    else:
        sys.__unraisablehook__(ignored)


def _allow_seconds(seconds: float) -> None:
    """Sockets have their own timeouts. This is for whatever else may hang, such as stdin or a disk."""
    light.set_alarm(seconds)


def answer_to_stdin(host: Host, arguments: list[str], is_plain_read: ReadCheck) -> str:
    light.on_alarm(_time_is_up)
    sys.unraisablehook = _ring_again
    try:
        _allow_seconds(FAILURE_SECONDS)
        host.clean_environment()
        run = _Run(host, arguments)
        reply = run.reply(is_plain_read)
        try:  # noqa: SIM105
            run.tidy_up()
        except Exception:
            pass  # The answer stands without its notes.
    finally:
        _allow_seconds(0)
    return "" if reply is None else light.dumps(reply)
