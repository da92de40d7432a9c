"""All that the decide stage knows of one partition: a fold of its valid records."""

from dataclasses import dataclass, field
from typing import NamedTuple

from wardstream.ledger.records import Head, Record
from wardstream.policy.document import Policy, parse_policy
from wardstream.policy.state import Tables
from wardstream.streams.window import Window, window_key
from wardstream.topics.encoding import Json
from wardstream.topics.names import Topic

REFUSAL = "refusal"
POLICY = "policy"


class Revision(NamedTuple):
    number: int
    digest: str
    policy: Policy


def event_key(agent_id: str, kind: str, event_id: str) -> str:
    return window_key(agent_id, kind, event_id)


def input_key(position: Json) -> str | None:
    """Names an input by where its sender put it, which stays the same when a stage forwards it twice."""
    if "origin" in position:
        return window_key(Topic.MESSAGES, position["origin"])
    return window_key(position["topic"], position["offset"]) if "offset" in position else None


@dataclass
class Partition:
    head: Head
    partitions: int
    revision: Revision | None = None
    tables: Tables = field(default_factory=Tables)
    window: Window = field(default_factory=Window)
    next_input: dict[str, int] = field(default_factory=dict)
    """For each input topic, the offset after the last one that has a record."""

    def fold(self, record: Record, content: Json) -> None:
        header = record.header
        self.head = record.head
        position = header.get("input", {})
        if "offset" in position:
            self.next_input[position["topic"]] = position["offset"] + 1
        if header["kind"] == POLICY:
            policy = parse_policy(content["policy"])
            self.revision = Revision(header["policy_revision"], header["policy_digest"], policy)
        for change in content.get("changes", ()):
            self.tables.apply(header["agent_id"], change)
        if not position:
            return
        reply = content["reply"]
        # A refusal belongs to its input and not to its id, so that a corrected resend is judged afresh.
        is_refusal = header["kind"] == REFUSAL
        key = (
            input_key(position)
            if is_refusal
            else event_key(header["agent_id"], reply["kind"], header["event_id"])
        )
        if key is not None:
            digest = reply["request_digest"] or ""
            self.window.remember(key, header["at"], digest, content["sent_us"])
