"""A reply is kept in its record, so that a repeated request gets the same one."""

import logging
from collections.abc import Collection
from typing import NamedTuple

from wardstream.ledger.log import DecisionLog
from wardstream.ledger.records import MalformedRecord, Record
from wardstream.topics.body import Content
from wardstream.topics.encoding import Json
from wardstream.topics.events import Event

logger = logging.getLogger(__name__)

READ_THROUGH = 64
"""Stored replies that lie this close together are fetched in one read."""


class StoredReply(NamedTuple):
    """The reply is in the record at this offset."""

    offset: int


def ids_of(event: Event) -> Json:
    request = event.request
    return {
        "kind": request.kind,
        "event_id": event.event_id,
        "agent_id": request.agent_id,
        "request_digest": event.digest,
    }


def reply_from(record: Record, content: Content, *, replayed: bool) -> Json:
    header = record.header
    place = {"log_id": header["log_id"], "chain": header["chain"], "seq": header["seq"], "hash": record.hash}
    return {**content.reply, "record": place, "replayed": replayed}


async def stored_replies(log: DecisionLog, offsets: Collection[int]) -> dict[int, Json]:
    ranges: list[list[int]] = []
    first_kept, _ = await log.bounds()
    if min(offsets) < first_kept:
        logger.error("chain %d has lost records whose verdicts are asked for again", log.chain)
    for offset in sorted(one for one in offsets if one >= first_kept):
        if ranges and offset - ranges[-1][1] < READ_THROUGH:
            ranges[-1][1] = offset + 1
        else:
            ranges.append([offset, offset + 1])
    replies = {}
    for start, end in ranges:
        async for entries in log.read(start, end):
            replies.update(
                {offset: _stored_reply(offset, value) for offset, value in entries if offset in offsets}
            )
    return {offset: reply for offset, reply in replies.items() if reply is not None}


def _stored_reply(offset: int, value: bytes) -> Json | None:
    try:
        record = Record.decode(value)
        return None if record.is_erased else reply_from(record, record.body().content, replayed=True)
    except MalformedRecord as error:
        logger.error("the record at offset %d is damaged, so its verdict is not repeated: %s", offset, error)
        return None
