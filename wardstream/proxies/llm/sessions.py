"""Which session a turn belongs to, and what the proxy remembers of that session's calls."""

import hashlib
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field

from wardstream.proxies.identity import Identity
from wardstream.proxies.llm.apis.base import Refused
from wardstream.proxies.llm.memory import Memory
from wardstream.proxies.llm.turns import Turn
from wardstream.topics import limits
from wardstream.topics.encoding import Json, to_json_unchecked, utf8


@dataclass
class Session:
    id: str
    who: Identity
    memory: Memory
    opening: str | None = None
    """The digest of how the conversation starts, during its first turn."""
    refused: list[Refused] = field(default_factory=list)
    """Calls in the provider's copy of the last reply, which the client never had."""

    @property
    def ids(self) -> Json:
        return {"session_id": self.id, "agent_id": self.who.agent}

    @property
    def is_exposed(self) -> bool:
        return bool(self.memory.get(("exposed", self.who.agent, self.id)))

    def expose(self) -> None:
        """The model may have read a stranger's words that were never scanned."""
        if not self.is_exposed:
            self.memory.put(("exposed", self.who.agent, self.id), True)

    def note_call(self, call_id: str, tool: str) -> None:
        self.memory.put(("tool", self.who.agent, self.id, call_id), tool)
        if self.opening is not None:
            self.memory.put(("first call", self.opening, call_id), self.id)

    def tool_of(self, call_id: str) -> str | None:
        tool: str | None = self.memory.get(("tool", self.who.agent, self.id, call_id))
        return tool

    def note_stored(self, stored_as: str, refused: Sequence[Refused]) -> None:
        self.memory.put(("stored", self.who.agent, stored_as), [self.id, list(refused)])


def session_of(turn: Turn, who: Identity, memory: Memory) -> Session:
    stored = memory.get(("stored", who.agent, turn.continues)) if turn.continues else None
    stored_in, refused = stored or (None, ())
    if named := who.session or stored_in:
        session = Session(named, who, memory)
    elif turn.has_only_news:
        session = Session(f"llm-{_digest(who.agent, turn.continues)}", who, memory)
    else:
        session = _derived(turn, who, memory)
    if turn.has_only_news:
        memory.put(("continued", session.id), True)
        session.refused = [Refused(*call) for call in refused]
    if turn.provider_tools or turn.has_unread_history or (turn.continues and stored_in != session.id):
        session.expose()
    return session


def recorded_id(call_id: str | None) -> str | None:
    """Some gateways pack a whole signature into a call's id."""
    if call_id and len(call_id) > limits.ID_LENGTH:
        return hashlib.sha256(utf8(call_id)).hexdigest()
    return call_id or None


def _derived(turn: Turn, who: Identity, memory: Memory) -> Session:
    """Conversations that start alike share a session only until one of them takes its second step.

    Otherwise a job that runs each day would inherit every earlier run's marks, and what vouched there.
    Instructions only choose among first turns, since many hold the time.
    """
    first_step = next((one.step for one in turn.passages if one.origin is None), 0)
    first = [one.digest for one in turn.passages if one.step == first_step]
    second = next((one for one in turn.passages if one.step > first_step), None)
    # Keyed, since a session's id is permanent and must not give a message or a sender away.
    start = memory.digest((_digest(who.agent, who.speaker, who.caller, turn.end_user, first),)).hex()
    usual = f"llm-{_digest(start, turn.instructions)}"

    def is_free(session_id: str | None) -> bool:
        return session_id is not None and memory.get(("continued", session_id)) is None

    if second is None:
        free = filter(is_free, (memory.get(("opened", usual)), usual))
        chosen = next(free, None) or f"{usual}-{secrets.token_hex(4)}"
        for name in (usual, start):
            memory.put(("opened", name), chosen)
        return Session(chosen, who, memory, opening=start)
    call_id = second.origin and second.origin.call_id
    step = ("second step", start, call_id or second.digest)
    if (chosen := memory.get(step)) is None:
        earlier = (("first call", start, call_id), ("opened", usual), ("opened", start))
        free = filter(is_free, (*map(memory.get, earlier), usual))
        chosen = next(free, None) or f"{usual}-{_digest(step)[:8]}"
        memory.put(("continued", chosen), True)
        memory.put(step, chosen)
    return Session(chosen, who, memory)


def _digest(*values: object) -> str:
    return hashlib.sha256(to_json_unchecked(values)).hexdigest()[:24]
