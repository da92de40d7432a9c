"""`facts` and `calls` as a condition sees them. Whatever needs something that is lost raises."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from decimal import Decimal
from fnmatch import fnmatchcase
from typing import Any

from wardstream.policy.knowledge.results import key_text
from wardstream.policy.rules.argument_rules import number_in
from wardstream.policy.rules.conditions import readable
from wardstream.policy.state.knowledge import EVERY_TOOL, Facts
from wardstream.topics.encoding import Json
from wardstream.topics.times import moment_of


@dataclass(frozen=True, slots=True)
class View:
    facts: Facts
    calls: Sequence[Json]
    lost_tools: Collection[str]

    @property
    def functions(self) -> dict[str, Callable[..., object]]:
        """By the names that `expressions.runnable` writes. The rules on one call share what is looked up."""
        return {
            "fact_at": self._fact_at,
            "is_fact": self._is_fact,
            "all_facts": _kept(self._all_facts),
            "calls_to": _kept(self._calls_to),
            "sum": _sum,
            "sum_of_calls": _kept(lambda tools, argument: _sum(self._matching(tools), argument)),
        }

    def _is_fact(self, name: str, key: object) -> bool:
        return self._found(name, key) is not None

    def _fact_at(self, name: str, key: object) -> object:
        if (fields := self._found(name, key)) is None:
            raise LookupError("there is no such fact")
        return readable(_nested(fields))

    def _found(self, name: str, key: object) -> Json | None:
        if (text := key_text(key)) is None:
            raise TypeError("a key is a text or a number")
        if (fields := self.facts.fields(name, text)) is None and name in self.facts.lost:
            raise LookupError("the fact may be lost")
        return fields

    def _all_facts(self, name: str) -> object:
        if name in self.facts.lost:
            raise LookupError("some facts are lost")
        return readable(
            {key: _nested(self.facts.fields(name, key) or {}) for key in self.facts.keys_of(name)}
        )

    def _calls_to(self, tools: str) -> list[Json]:
        return [
            readable({name: call[name] for name in ("tool", "action_type", "args")})
            | {"time": moment_of(call["time_us"])}
            for call in self._matching(tools)
        ]

    def _matching(self, tools: str) -> list[Json]:
        if any(tool == EVERY_TOOL or fnmatchcase(tool, tools) for tool in self.lost_tools):
            raise LookupError("some calls are lost")
        return [call for call in self.calls if fnmatchcase(call["tool"], tools)]


def _kept(look_up: Callable[..., object]) -> Callable[..., object]:
    """`functools.cache` takes longer to set up than most conditions take to run."""
    found: dict[tuple[str, ...], object] = {}
    return lambda *names: found[names] if names in found else found.setdefault(names, look_up(*names))


def _nested(fields: Json) -> Json:
    """The field `customer.id` is read as it is written."""
    if "." not in "".join(fields):
        return fields
    nested: Json = {}
    for path, value in fields.items():
        *outer, last = path.split(".")
        within: Any = nested
        for step in outer:
            within = within.setdefault(step, {})
        within[last] = value
    return nested


def _sum(items: Sequence[Any], argument: str | None = None) -> float:
    if not isinstance(items, list):
        raise TypeError("only a list has a sum")
    total = Decimal(0)
    for item in items:
        if (number := number_in(item if argument is None else item["args"][argument])) is None:
            raise TypeError("it is no plain number")
        # A refund of -500 that the tool turned down must not make room for others.
        total += number if argument is None else max(number, Decimal(0))
    return float(total)
