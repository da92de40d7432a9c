"""Which agents a token or a request is limited to."""

import re
from fnmatch import fnmatchcase
from typing import NamedTuple

_FIXED = str.maketrans({"?": "[?]", "[": "[[]"})
_WILDCARD = re.compile(r"[?*]|\[!?+.[^]]*+\]", re.DOTALL)


class Agents(NamedTuple):
    """One exact id, or a glob in which only `*` is special."""

    name: str
    is_glob: bool = False

    def covers(self, agent_id: str) -> bool:
        return fnmatchcase(agent_id, self.name.translate(_FIXED)) if self.is_glob else agent_id == self.name

    def include(self, glob: str) -> bool:
        """Whether no agent outside these is named by `glob`, or matches it by all of fnmatch's signs."""
        if not self.is_glob:
            return glob == self.name and not _WILDCARD.search(glob)
        # Only one of our own stars can match a star, and that takes whatever the wildcard stands for.
        return self.covers(glob) and self.covers(_WILDCARD.sub("*", glob))


def is_among(agent_id: str, agents: Agents | None) -> bool:
    """None stands for every agent."""
    return agents is None or agents.covers(agent_id)
