"""The rows for a session's facts and earlier calls. A change is merged in, so that a record holds only what is new."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from wardstream.topics import limits
from wardstream.topics.encoding import Json, to_json

EVERY_TOOL = "*"
_LOST_TOOLS_NAMED = 64


def fact_id(name: str, key: str) -> str:
    return f"{name} {key}"


class Facts(NamedTuple):
    entries: Mapping[str, str] = {}
    """By `fact_id`, oldest first. The fields are in JSON, which is small and shows its size."""
    lost: Sequence[str] = ()
    """The names of which a key that is absent may yet have been seen."""
    not_replayed: Sequence[str] = ()
    """Only in a replay: the names that the records hold too little of."""

    def fields(self, name: str, key: str) -> Json | None:
        stored = self.entries.get(fact_id(name, key))
        return None if stored is None else json.loads(stored)

    def keys_of(self, name: str) -> list[str]:
        prefix = fact_id(name, "")
        return [one.removeprefix(prefix) for one in self.entries if one.startswith(prefix)]

    def merged(self, addition: Json) -> "Facts":
        """It `learns` fields, `drops` entries and `forgets` names. A snapshot gives the row's own keys."""
        kept = self._without(
            fact_id(name, key) for name in addition.get("forgets", ()) for key in self.keys_of(name)
        )
        entries = {**kept.entries, **addition.get("entries", {})}
        for name, replaced, found in addition.get("learns", ()):
            for key, fields in found.items():
                before = json.loads(entries.pop(fact_id(name, key), "{}"))
                others = {field: value for field, value in before.items() if field not in replaced}
                entries[fact_id(name, key)] = to_json(others | fields).decode()
        lost = sorted({*kept.lost, *addition.get("lost", ()), *addition.get("forgets", ())})
        whole = Facts(entries, lost, sorted({*self.not_replayed, *addition.get("not_replayed", ())}))
        return whole._without(addition.get("drops", ()))._within_room()

    def emptied(self) -> "Facts":
        return self._without(self.entries)

    def _within_room(self) -> "Facts":
        size = sum(map(len, self.entries)) + sum(map(len, self.entries.values()))
        leaving: list[str] = []
        for one, fields in self.entries.items():
            if size <= limits.FACTS_SIZE and len(self.entries) - len(leaving) <= limits.FACTS_A_SESSION:
                break
            leaving.append(one)
            size -= len(one) + len(fields)
        return self._without(leaving)

    def _without(self, ids: Iterable[str]) -> "Facts":
        if not (leaving := set(ids)):
            return self
        return self._replace(
            entries={one: fields for one, fields in self.entries.items() if one not in leaving},
            lost=sorted({*self.lost, *(one.partition(" ")[0] for one in leaving)}),
        )


class History(NamedTuple):
    calls: Sequence[Json] = ()
    """Oldest first: `tool`, `action_type`, `time_us`, `digest`, and the `args` that the rules read."""
    lost: Sequence[str] = ()
    """The tools of which a call is missing."""
    at_host: Mapping[str, Json] = {}
    """By `call_id`, what a call adds if a host's own user lets it run."""

    def merged(self, addition: Json) -> "History":
        calls, lost = [*self.calls, *addition.get("calls", ())], [*addition.get("lost", ())]
        while len(calls) > limits.CALLS_A_SESSION:
            # So that many look-ups never push out a refund.
            ((tool, _),) = Counter(call["tool"] for call in calls).most_common(1)
            del calls[next(at for at, call in enumerate(calls) if call["tool"] == tool)]
            lost.append(tool)
        asked = [(key, one) for key, one in {**self.at_host, **addition.get("at_host", {})}.items() if one]
        return History(calls, self._lost_with(lost), dict(asked[-limits.HOST_PROMPTS_KEPT :]))

    def emptied(self) -> "History":
        """A call that a host is asking about may have run."""
        calls = [*self.calls, *(one["call"] for one in self.at_host.values() if "call" in one)]
        return History(lost=self._lost_with(call["tool"] for call in calls))

    def _lost_with(self, tools: Iterable[str]) -> list[str]:
        lost = {*self.lost, *tools}
        return [EVERY_TOOL] if EVERY_TOOL in lost or len(lost) > _LOST_TOOLS_NAMED else sorted(lost)
