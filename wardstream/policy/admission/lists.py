"""The `admission` section: a default for each category, and the targets that differ from it."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal, Self

from pydantic import model_validator

from wardstream.policy.admission.targets import PluginTarget, ServerTarget
from wardstream.topics.validation import Section, Strict

State = Literal["allowed", "blocked"]
CategoryName = Literal["mcps", "plugins", "skills"]


# Not a Section, which would read `blocked: null` as an empty list; OpenACA refuses it.
class Category(Strict):
    default: State

    def _targets(self) -> dict[State, Sequence[ServerTarget | PluginTarget]]:
        return {}

    @cached_property
    def _places(self) -> dict[str, tuple[State, int]]:
        places: dict[str, tuple[State, int]] = {}
        for state, targets in self._targets().items():
            for position, target in enumerate(targets):
                first = places.setdefault(target.key, (state, position))
                if first != (state, position):
                    raise ValueError(f"{state}[{position}] is the same target as {first[0]}[{first[1]}]")
        return places

    @model_validator(mode="after")
    def _lists_each_target_once(self) -> Self:
        _ = self._places
        return self

    @property
    def blocks_by_name(self) -> bool:
        return bool(self._targets().get("blocked"))

    def match(self, keys: Sequence[str | None]) -> tuple[State, int] | None:
        """The first blocked target with one of these keys, or else the first allowed one."""
        places = (self._places[key] for key in keys if key in self._places and key is not None)
        return min(places, key=lambda place: (place[0] == "allowed", place[1]), default=None)


class Servers(Category):
    allowed: list[ServerTarget] = []
    blocked: list[ServerTarget] = []

    def _targets(self) -> dict[State, Sequence[ServerTarget | PluginTarget]]:
        return {"allowed": self.allowed, "blocked": self.blocked}


class Plugins(Category):
    allowed: list[PluginTarget] = []
    blocked: list[PluginTarget] = []

    def _targets(self) -> dict[State, Sequence[ServerTarget | PluginTarget]]:
        return {"allowed": self.allowed, "blocked": self.blocked}


class AdmissionPolicy(Section):
    mcps: Servers
    plugins: Plugins
    skills: Category

    def category(self, name: CategoryName) -> Category:
        return {"mcps": self.mcps, "plugins": self.plugins, "skills": self.skills}[name]
