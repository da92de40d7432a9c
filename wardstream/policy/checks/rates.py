"""Rate limits. They count the calls that may run, so a prompt counts only once it is approved."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from itertools import zip_longest

from wardstream.policy.rules.argument_rules import MOST_COUNTED, ArgumentRule, RateLimit
from wardstream.policy.state.rows import Rate
from wardstream.policy.state.tables import Change, Tables, put
from wardstream.topics.encoding import Json, to_json


@dataclass(frozen=True, slots=True)
class Rates:
    """The limits, as one call meets them. What cannot be counted is over the limit."""

    agent_id: str
    session_id: str
    tables: Tables
    now_us: int
    sender: str | None
    """A keyed digest. None where it may be any of several."""
    amounts: Json

    def is_used_up(self, rule_id: str, limit: RateLimit) -> bool:
        if limit.per == "sender" and self.sender is None:
            return True
        counted = self._counted(rule_id, limit)
        if limit.calls is not None and len(counted) >= limit.calls:
            return True
        if limit.sum is None:
            return False
        own = self.amounts.get(limit.sum)
        return own is None or sum((amount for _, amount in counted), Decimal(own)) > limit.most

    def count_call(self, rules: Iterable[ArgumentRule]) -> Iterator[Change]:
        for rule in rules:
            limit = rule.rate_limit
            if limit is not None and limit.calls != 0 and (limit.per == "session" or self.sender is not None):
                yield put(self._key(rule.id, limit), self._with_call(rule.id, limit))

    def _with_call(self, rule_id: str, limit: RateLimit) -> Rate:
        own = Decimal(self.amounts.get(limit.sum or "", limit.most))
        counted = [*self._counted(rule_id, limit), (self.now_us, own)]
        if excess := max(len(counted) - (limit.calls or MOST_COUNTED), 0):
            # The oldest amounts go on counting, for as long as the next one does.
            oldest = counted[: excess + 1]
            counted[: excess + 1] = [(oldest[-1][0], sum((amount for _, amount in oldest), Decimal(0)))]
        lapses = limit.per == "sender" and limit.seconds is not None
        return Rate(
            [at for at, _ in counted],
            [str(amount) for _, amount in counted] if limit.sum else (),
            self.now_us + round((limit.seconds or 0) * 1e6) if lapses else None,
        )

    def _key(self, rule_id: str, limit: RateLimit) -> str:
        whose = self.session_id if limit.per == "session" else [self.sender]
        return to_json([whose, rule_id, *filter(None, [limit.sum])]).decode()

    def _counted(self, rule_id: str, limit: RateLimit) -> list[tuple[int, Decimal]]:
        row = self.tables.rates.get((self.agent_id, self._key(rule_id, limit)), Rate(()))
        return [
            (at, Decimal(amount or 0))
            for at, amount in zip_longest(row.times_us, row.amounts)
            if limit.seconds is None or at > self.now_us - limit.seconds * 1e6
        ]
