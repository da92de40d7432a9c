"""Sealing bodies into a chain's next records. It folds each at once, so that the next input sees it."""

import os

from wardstream.ledger.records import SALT_SIZE, Record, seal
from wardstream.policy.outcome import unique_after
from wardstream.streams.decide.bodies import new_tag
from wardstream.streams.decide.clock import SKEW_US
from wardstream.streams.decide.folding import fold
from wardstream.streams.decide.partition import Partition
from wardstream.topics.body import Body
from wardstream.topics.events import without_nulls
from wardstream.topics.kinds import POLICY

_BLANK: tuple[object, ...] = (None, [], {})


class Writer:
    def __init__(self, partition: Partition, at: int, now_us: int) -> None:
        self.records: list[Record] = []
        self.next_offset = at
        self._partition = partition
        self._now_us = now_us
        self._shown_us = partition.clock.after_reading(now_us).at_most_us

    def append(self, body: Body) -> Body:
        """The body as it is stored. The one that is given is used up."""
        partition, (header, content) = self._partition, body
        if not header.event_id:
            header.event_id = f"{header.kind}-{unique_after(partition.head.hash)}"
        if (revision := partition.revision) is not None and header.kind != POLICY:
            header.policy_revision, header.policy_digest = revision.number, revision.digest
        if content.source_id:
            known = partition.tables.subjects.get((header.agent_id or "", content.source_id))
            header.subject = known.tag if known else new_tag()
        time_us = max(self._now_us, partition.head.time_us)
        if time_us - self._shown_us > SKEW_US:
            # It still has to grow, or retention could not tell the older of these records from the newer.
            time_us, header.corrected_us = time_us + 1, self._shown_us
        if time_us != self._now_us:
            content.clock_us = self._now_us
        kept = without_nulls(vars(content))
        record = seal(
            partition.head,
            at=self.next_offset,
            time_us=time_us,
            fields={name: value for name, value in vars(header).items() if value or value not in _BLANK},
            content=kept,
            salt=os.urandom(SALT_SIZE),
        )
        self.records.append(record)
        self.next_offset += 1
        stored = Body.of(record.header, kept)
        fold(partition, record, stored)
        return stored
