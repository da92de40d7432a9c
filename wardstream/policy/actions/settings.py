"""All that examining a call needs besides the request."""

import json
from dataclasses import dataclass
from functools import lru_cache

from wardstream.policy.actions.profiles import ToolProfile
from wardstream.policy.shell import ShellAnalyser, ShellPolicy
from wardstream.topics.footprint import Footprint


@dataclass(frozen=True, slots=True)
class CallSettings:
    """Under equal settings a request is examined alike, in any process and at any time."""

    profile: ToolProfile | None
    shell_json: str
    """The policy's `shell` section. As text it is quick to compare, and finds its analyser in any process."""
    footprint: Footprint
    snippet_length: int | None
    """What a record keeps of a long text. None where it keeps no raw input."""

    @property
    def analyser(self) -> ShellAnalyser:
        return _analyser(self.shell_json, self.footprint)


@lru_cache(maxsize=64)
def _analyser(shell_json: str, footprint: Footprint) -> ShellAnalyser:
    return ShellAnalyser(ShellPolicy.model_validate(json.loads(shell_json)), footprint)
