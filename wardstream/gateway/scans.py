"""The messages that this gateway has under way, so that a gate does not overtake one that came before it."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import takewhile

from wardstream.topics.encoding import Json
from wardstream.topics.requests import DEFAULT_AGENT

PATIENCE_SECONDS = 2.0
"""Most scans end within it, and the gate then gets its true verdict and no needless prompt."""

_Session = tuple[str, str]


@dataclass(eq=False)
class Scan:
    principal: str
    began: float
    session: _Session | None = None
    fields: Json = field(default_factory=dict)
    is_read: asyncio.Event = field(default_factory=asyncio.Event)
    has_ended: asyncio.Event = field(default_factory=asyncio.Event)


def _session_in(fields: Json) -> _Session:
    """The fields are not yet validated, and anything but text is about to be refused."""
    agent_id, session_id = fields.get("agent_id", DEFAULT_AGENT), fields.get("session_id")
    return (agent_id, session_id) if isinstance(agent_id, str) and isinstance(session_id, str) else ("", "")


class Scans:
    def __init__(self) -> None:
        self._arriving: dict[Scan, None] = {}
        """The oldest first."""
        self._by_session: defaultdict[_Session, set[Scan]] = defaultdict(set)

    @contextmanager
    def under_way(self, principal: str) -> Iterator[Scan]:
        """From a message's first byte, since a long one may still be arriving when its gate has."""
        scan = Scan(principal, asyncio.get_running_loop().time())
        self._arriving[scan] = None
        try:
            yield scan
        finally:
            self._arriving.pop(scan, None)
            if scan.session is not None:
                self._by_session[scan.session].remove(scan)
                if not self._by_session[scan.session]:
                    del self._by_session[scan.session]
            scan.is_read.set()
            scan.has_ended.set()

    def note_read(self, scan: Scan, fields: Json) -> None:
        scan.session, scan.fields = _session_in(fields), fields
        del self._arriving[scan]
        self._by_session[scan.session].add(scan)
        scan.is_read.set()

    def was_sent_again(self, scan: Scan) -> bool:
        others = self._by_session[_session_in(scan.fields)] - {scan}
        return any(other.fields == scan.fields for other in others)

    async def outlast(self, gate: Json, principal: str) -> bool:
        """Whether a scan of the gate's session is still running, after a short wait for each."""
        session, now = _session_in(gate), asyncio.get_running_loop().time()
        earlier = [*self._by_session.get(session, ())]
        recent = takewhile(lambda one: one.began + PATIENCE_SECONDS > now, reversed(self._arriving))
        for scan in [one for one in recent if one.principal == principal]:
            if await _is_set_by(scan.is_read, scan.began + PATIENCE_SECONDS) and scan.session == session:
                earlier.append(scan)
        # The caller knows of those that it lists, and has chosen a prompt over a wait.
        listed = gate["after"] if isinstance(gate.get("after"), list) else ()
        for scan in earlier:
            is_listed = scan.fields["event_id"] in listed
            if not is_listed and not await _is_set_by(scan.has_ended, now + PATIENCE_SECONDS):
                return True
        return False


async def _is_set_by(event: asyncio.Event, deadline: float) -> bool:
    try:
        async with asyncio.timeout_at(deadline):
            return await event.wait()
    except TimeoutError:
        return False
