"""What this process tells Prometheus. Every label has a bounded set of values."""

import re
import time
from collections import Counter as Tally
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

from prometheus_client import Counter, Gauge, Histogram, disable_created_metrics

from wardstream.ledger.records import Record
from wardstream.topics.encoding import Json

disable_created_metrics()  # type: ignore[no-untyped-call]

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)

AGENTS_NAMED = 100
RULES_NAMED = 200
OTHERS = "(other)"
# No blank, slash or @, and so no sentence, path, link or e-mail address.
_PLAIN_NAME = re.compile(r"[\w.:-]{1,64}", re.ASCII)

VERDICTS = Counter(
    "wardstream_verdicts", "Verdicts recorded by this process.", ("kind", "decision", "would_be", "agent")
)
RULE_VERDICTS = Counter(
    "wardstream_rule_verdicts", "Calls that a rule holds or blocks.", ("rule", "would_be")
)
VERDICT_SECONDS = Histogram(
    "wardstream_verdict_seconds", "From a request's sending until its record is durable.", buckets=_SECONDS
)
REQUESTS = Counter("wardstream_gateway_requests", "Requests that the gateway passed on.", ("kind", "outcome"))
REQUEST_SECONDS = Histogram(
    "wardstream_gateway_request_seconds", "How long the gateway waited for them.", ("kind",), buckets=_SECONDS
)
SHED = Counter("wardstream_gateway_overloads", "Requests turned away with 429.", ("line",))
LAG = Gauge("wardstream_lag_events", "Events that a stage has yet to finish with.", ("stage", "chain"))
CHECKPOINT_AGE = Gauge("wardstream_checkpoint_age_seconds", "Since a chain was last signed.", ("chain",))
UNSIGNED = Gauge("wardstream_unsigned_records", "Records that no checkpoint covers yet.", ("chain",))
UP = Gauge("wardstream_up", "1 if a part answered at this scrape.", ("part",))


class FirstNames:
    """The first names that this process meets get a series each. The rest share one."""

    def __init__(self, room: int) -> None:
        self._room = room
        self._named: set[str] = set()

    def label(self, name: str) -> str:
        if len(self._named) < self._room and _PLAIN_NAME.fullmatch(name):
            self._named.add(name)
        return name if name in self._named else OTHERS


_agents, _rules = FirstNames(AGENTS_NAMED), FirstNames(RULES_NAMED)


def count_records(records: Sequence[Record], sent_us: Sequence[int], now_us: int) -> None:
    tally: Tally[tuple[Any, ...]] = Tally()
    for header in (record.header for record in records if "decision" in record.header):
        decision, would_be = header["decision"], header.get("would_be", header["decision"])
        # A refused request may name any agent at all.
        agent = OTHERS if decision == "refused" else _agents.label(header.get("agent_id") or "")
        tally[VERDICTS, header["kind"], decision, would_be, agent] += 1
        if would_be in ("prompt_user", "block") and (rule := header.get("related", {}).get("rule_id")):
            tally[RULE_VERDICTS, _rules.label(rule), would_be] += 1
    for labels, count in tally.items():
        _labelled(*labels).inc(count)
    for sent in sent_us:
        VERDICT_SECONDS.observe((now_us - sent) / 1e6)


def count_request(kind: str, outcome: str, seconds: float) -> None:
    _labelled(REQUESTS, kind, outcome).inc()
    _labelled(REQUEST_SECONDS, kind).observe(seconds)


@cache
def _labelled(metric: Any, *labels: str) -> Any:
    return metric.labels(*labels)


def show_chains(statuses: Iterable[Json]) -> None:
    """From replies to a `trail_status` query. Chains that are not among them are no longer shown."""
    CHECKPOINT_AGE.clear()
    UNSIGNED.clear()
    for status in statuses:
        checkpoint = status["checkpoint"]
        CHECKPOINT_AGE.labels(status["chain"]).set(max(time.time() - status["signed_us"] / 1e6, 0))
        UNSIGNED.labels(status["chain"]).set(
            status["records"] - (checkpoint["size"] + 1 if checkpoint else 0)
        )
