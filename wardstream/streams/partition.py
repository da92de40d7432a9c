"""All that the decide stage knows of one partition: a fold of its valid records."""

from dataclasses import dataclass, field
from typing import NamedTuple

from wardstream.ledger.erasures import Erasure
from wardstream.ledger.merkle import Tree
from wardstream.ledger.records import CHECKPOINT, ERASURE, GENESIS, KEY_CHANGE, POLICY, Head, Record
from wardstream.policy.document import Policy, parse_policy
from wardstream.policy.forgetting import forget_before, forget_subjects
from wardstream.policy.state import Subject, Tables
from wardstream.streams.window import CLOCK_SKEW_US, WINDOW_US, Window, window_key
from wardstream.topics.encoding import Json
from wardstream.topics.names import Topic

REFUSAL = "refusal"
_ABOUT_THE_PARTITION = frozenset((GENESIS, POLICY, KEY_CHANGE, CHECKPOINT, ERASURE))


class Revision(NamedTuple):
    number: int
    digest: str
    policy: Policy


@dataclass
class Seals:
    """Where the chain stands with its keys, checkpoints and erasures."""

    keys: list[str] = field(default_factory=list)
    successions: list[str] = field(default_factory=list)
    checkpoint: str | None = None
    checkpoint_seq: int = 0
    checkpoint_us: int = 0
    """Until there is a checkpoint, the time of the genesis."""
    erasure_seq: int = 0
    retained_from_us: int = 0
    """No content that retention can erase is older."""
    has_expired_any: bool = False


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
    tree: Tree = field(default_factory=Tree)
    seals: Seals = field(default_factory=Seals)

    def fold(self, record: Record, content: Json) -> None:
        header = record.header
        self.head = record.head
        self.tree.add(bytes.fromhex(record.hash))
        position = header.get("input", {})
        if "offset" in position:
            self.next_input[position["topic"]] = position["offset"] + 1
        if header["kind"] in _ABOUT_THE_PARTITION:
            self._fold_own(header, content)
        if subject := header.get("subject"):
            self.tables.subjects[header["agent_id"], content["source_id"]] = Subject(
                subject, header["time_us"]
            )
        for change in content.get("changes", ()):
            self.tables.apply(header["agent_id"], change, header["time_us"])
        if not position:
            return
        reply = content["reply"]
        # A refusal belongs to its input and not to its id, so that a corrected resend is judged afresh.
        is_refusal = header["kind"] == REFUSAL
        key = (
            input_key(position)
            if is_refusal
            else event_key(reply["agent_id"], reply["kind"], header["event_id"])
        )
        if key is not None:
            digest = reply["request_digest"] or ""
            self.window.remember(key, header["at"], digest, content["sent_us"], subject)

    def _fold_own(self, header: Json, content: Json) -> None:
        kind, time_us, seals = header["kind"], header["time_us"], self.seals
        if kind == GENESIS:
            seals.checkpoint_us = seals.retained_from_us = time_us
        elif kind == POLICY:
            policy = parse_policy(content["policy"])
            self.revision = Revision(header["policy_revision"], header["policy_digest"], policy)
        elif kind == KEY_CHANGE:
            seals.keys, seals.successions = [*seals.keys, header["key"]], header.get("successions", [])
        elif kind == CHECKPOINT:
            seals.checkpoint, seals.checkpoint_seq, seals.checkpoint_us = (
                header["checkpoint"],
                header["seq"],
                time_us,
            )
            # Also when no event comes, or the window would keep an idle log from being trimmed.
            self.window.expire(content["clock_us"])
        else:
            self._forget(Erasure.in_header(header))

    def _forget(self, erasure: Erasure) -> None:
        self.seals.erasure_seq = erasure.seq
        if erasure.subjects:
            forget_subjects(self.tables, erasure.subjects)
            self.window.forget(erasure.subjects)
        if erasure.before_us:
            forget_before(self.tables, erasure.before_us)
            self.window.expire(erasure.before_us + WINDOW_US + CLOCK_SKEW_US)
            self.seals.retained_from_us, self.seals.has_expired_any = erasure.before_us, True
