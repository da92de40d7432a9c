"""What an erasure record permits. Content that is missing without such a record is a failure."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache
from hashlib import sha256
from typing import NamedTuple, Self

from wardstream.topics.encoding import Json
from wardstream.topics.kinds import MESSAGE, POLICY, About, kinds_about
from wardstream.topics.requests import TOOL_RESULT

CALL_KINDS = kinds_about(About.CALL)
SESSION_KINDS = kinds_about(About.MESSAGE, About.CALL, About.SESSION)
_PAST_ALL = 2**62


@lru_cache(maxsize=4096)
def session_tag(agent_id: str, session_id: str) -> str:
    """A lone surrogate is spelt out as in the archive's columns, so that SQL comes to the same tag."""
    agent, session = (name.encode("utf-8", "backslashreplace") for name in (agent_id, session_id))
    return sha256(sha256(agent).digest() + session).hexdigest()[:32]


def id_tag(name: str) -> str:
    return sha256(name.encode("utf-8", "backslashreplace")).hexdigest()[:32]


class Held(NamedTuple):
    """What a retention leaves, for legal holds. Agents and sessions are listed by `id_tag`."""

    subjects: frozenset[str] = frozenset()
    agents: frozenset[str] = frozenset()
    sessions: frozenset[str] = frozenset()
    listed_after: str = ""
    """The `prev` of the record that lists them."""
    shared: frozenset[str] = frozenset()
    """The `session_tag`s of the subjects' sessions. No record lists them, so a verifier cannot insist on these."""

    def keeps(self, handles: "Handles", place: "_Place") -> bool:
        return (
            handles.subject in self.subjects
            or handles.session in self.shared
            or (bool(self.agents) and id_tag(place.agent_id) in self.agents)
            or (bool(self.sessions) and id_tag(place.session_id) in self.sessions)
        )


class Handles(NamedTuple):
    """All that a requested erasure can name a record by."""

    subject: str | None
    session: str | None
    is_open_call: bool
    """It is a call, the end of a prompt or a result, and names no sender."""

    @classmethod
    def in_header(cls, header: Json) -> Self:
        kind, subject = header.get("kind"), header.get("subject")
        if kind not in SESSION_KINDS:
            return cls(subject, None, False)
        is_call = kind in CALL_KINDS or (kind == MESSAGE and header.get("channel") == TOOL_RESULT)
        session = session_tag(header.get("agent_id", ""), header.get("session_id", ""))
        return cls(subject, session, is_call and not subject)


class Erasure(NamedTuple):
    """It covers only records that come before its own."""

    seq: int
    subjects: frozenset[str]
    before_us: int
    sessions: Mapping[str, int]
    """Each with the `seq` of its latest erasure, since a session may go on."""
    calls_in: Mapping[str, int]
    held: Held

    @classmethod
    def in_header(cls, header: Json) -> Self:
        erases, seq = header["erases"], int(header["seq"])
        return cls(
            seq,
            frozenset(erases.get("subjects", ())),
            int(erases.get("before_us", 0)),
            dict.fromkeys(erases.get("sessions", ()), seq),
            dict.fromkeys(erases.get("calls_in", ()), seq),
            Held(
                frozenset(erases.get("held_subjects", ())),
                frozenset(erases.get("held_agents", ())),
                frozenset(erases.get("held_sessions", ())),
                header.get("prev", ""),
            ),
        )

    @classmethod
    def union(cls, erasures: Iterable["Erasure"]) -> Self:
        """Of one chain, where a subject is never used again once it is erased."""
        in_order = sorted(erasures, key=lambda one: one.seq)
        retention = max(reversed(in_order), key=lambda one: one.before_us)
        return cls(
            in_order[-1].seq,
            frozenset().union(*(one.subjects for one in in_order)),
            retention.before_us,
            {tag: seq for one in in_order for tag, seq in one.sessions.items()},
            {tag: seq for one in in_order for tag, seq in one.calls_in.items()},
            retention.held,
        )

    def over_earlier_log(self) -> Self:
        """As it applies to a chain that its own was migrated from, whose every record came before it."""
        return self._replace(
            seq=_PAST_ALL,
            sessions=dict.fromkeys(self.sessions, _PAST_ALL),
            calls_in=dict.fromkeys(self.calls_in, _PAST_ALL),
        )

    def covers(self, header: Json) -> bool:
        return self.reaches(Handles.in_header(header), _Place.in_header(header))

    def reaches(self, handles: Handles, place: "_Place") -> bool:
        # A policy is kept, since the verdicts that follow it cannot be explained without it.
        has_expired = place.time_us < self.before_us and not (
            place.is_policy or self.held.keeps(handles, place)
        )
        return place.seq < self.seq and (has_expired or self.names(handles, place.seq))

    def names(self, handles: Handles, seq: int = 0) -> bool:
        session = handles.session or ""
        return (
            handles.subject in self.subjects
            or seq < self.sessions.get(session, 0)
            or (handles.is_open_call and seq < self.calls_in.get(session, 0))
        )


class _Place(NamedTuple):
    seq: int
    time_us: int
    is_policy: bool
    agent_id: str
    session_id: str

    @classmethod
    def in_header(cls, header: Json) -> Self:
        ids = str(header.get("agent_id", "")), str(header.get("session_id", ""))
        return cls(header["seq"], header["time_us"], header.get("kind") == POLICY, *ids)


_Group = tuple[Handles, bool, str, str]


class Unexplained:
    """The blank records of a chain that no erasure covers so far.

    Time never runs backwards, so whatever covers a record covers the earlier ones with the same handles. Only
    the latest of them is kept.
    """

    def __init__(self) -> None:
        self.earlier: list[Unexplained] = []
        """Of the chains that this one was migrated from."""
        self._latest: dict[_Group, _Place] = {}
        self._by_tag: defaultdict[str, set[_Group]] = defaultdict(set)

    def add(self, header: Json) -> None:
        handles, place = Handles.in_header(header), _Place.in_header(header)
        group = (handles, place.is_policy, place.agent_id, place.session_id)
        self._latest[group] = place
        for tag in filter(None, (handles.subject, handles.session)):
            self._by_tag[tag].add(group)

    def explain(self, erasure: Erasure) -> bool:
        """Whether it covered any, here or in an earlier log."""
        in_earlier = [one._remove_covered(erasure.over_earlier_log()) for one in self.earlier]
        return self._remove_covered(erasure) or any(in_earlier)

    def _remove_covered(self, erasure: Erasure) -> bool:
        tags = (*erasure.subjects, *erasure.sessions, *erasure.calls_in)
        named = {group for tag in tags for group in self._by_tag.get(tag, ())}
        suspects = self._latest if erasure.before_us else named
        covered = [group for group in suspects if erasure.reaches(group[0], self._latest[group])]
        for group in covered:
            del self._latest[group]
            for tag in {*filter(None, (group[0].subject, group[0].session))}:
                self._by_tag[tag].remove(group)
                if not self._by_tag[tag]:
                    del self._by_tag[tag]
        return bool(covered)

    def first_seq(self) -> int | None:
        return min((place.seq for place in self._latest.values()), default=None)
