"""The chain rule, which every reader of a decision log applies.

A writer puts in each record the offset at which it expects it to land. If another writer got there first,
the record lands elsewhere and is void for every reader, so a chain cannot fork.
"""

from wardstream.errors import WardstreamError
from wardstream.ledger.records import NO_HASH, Head, MalformedRecord, Record
from wardstream.topics.kinds import GENESIS


class BrokenChain(WardstreamError):
    """Names the first record that is not as it was written."""

    def __init__(self, log_id: str, chain: int, seq: int, cause: str, event_id: str | None = None) -> None:
        event = f" (event {event_id!a})" if event_id else ""
        super().__init__(f"record {seq} of chain {chain} in log {log_id}{event}: {cause}")
        self.log_id, self.chain, self.seq, self.cause, self.event_id = log_id, chain, seq, cause, event_id


def link_fault(head: Head | None, record: Record) -> str | None:
    """Why `record` does not follow `head`, which is None at the start of a chain."""
    header = record.header
    if head is None:
        opens_chain = header["seq"] == 0 and header["prev"] == NO_HASH and header.get("kind") == GENESIS
        return None if opens_chain else "it is not a genesis record"
    if (header["log_id"], header["chain"]) != (head.log_id, head.chain):
        return "it belongs to another chain"
    if header["seq"] != head.seq + 1:
        return f"its header says that it is record {header['seq']}"
    if header["prev"] != head.hash:
        return f"it does not link to record {head.seq}, so one of the two was changed"
    return None


def placed_record(offset: int, stored: bytes) -> Record | None:
    """The record at an offset, if it is one and landed where its writer expected."""
    try:
        record = Record.decode(stored)
    except MalformedRecord:
        return None
    return record if record.header["at"] == offset else None


def next_record(head: Head | None, offset: int, stored: bytes) -> Record | None:
    """The log entry as the chain's next record, or None if it is void."""
    record = placed_record(offset, stored)
    return record if record is not None and link_fault(head, record) is None else None
