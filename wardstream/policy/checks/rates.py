"""Rate limits. They count the calls that may run, so a prompt counts only once it is approved."""

from collections.abc import Iterable
from dataclasses import dataclass

from wardstream.policy.rules.argument_rules import ArgumentRule
from wardstream.policy.state.tables import Change, Rate, Tables, put
from wardstream.topics.encoding import to_json


@dataclass(frozen=True, slots=True)
class SessionRates:
    agent_id: str
    session_id: str
    tables: Tables
    now_us: int

    def is_used_up(self, rule: ArgumentRule) -> bool:
        return rule.rate_limit is not None and len(self._counted(rule)) >= rule.rate_limit.calls

    def count_call(self, rules: Iterable[ArgumentRule]) -> list[Change]:
        return [
            put(self._key(rule), Rate([*self._counted(rule), self.now_us][-rule.rate_limit.calls :]))
            for rule in rules
            if rule.rate_limit is not None and rule.rate_limit.calls
        ]

    def _key(self, rule: ArgumentRule) -> str:
        return to_json([self.session_id, rule.id]).decode()

    def _counted(self, rule: ArgumentRule) -> list[int]:
        times = self.tables.rates.get((self.agent_id, self._key(rule)), Rate(())).times_us
        seconds = rule.rate_limit.seconds if rule.rate_limit else None
        return [at for at in times if seconds is None or at > self.now_us - seconds * 1e6]
