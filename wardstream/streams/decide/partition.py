"""All that the decide stage knows of one partition: a fold of its valid records."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

from wardstream.ledger.erasures import Erasure, Handles, session_tag
from wardstream.ledger.merkle import Tree
from wardstream.ledger.records import (
    CHECKPOINT,
    ERASURE,
    FRESH_START,
    GENESIS,
    KEY_CHANGE,
    KEY_REVOCATION,
    POLICY,
    Head,
    Record,
    shown_time,
)
from wardstream.policy.actions.profiles import from_format_1
from wardstream.policy.document import Policy, parse_policy
from wardstream.policy.outcome import clock_of
from wardstream.policy.state.clock_correction import cut_prompts_short, set_times_back
from wardstream.policy.state.forgetting import Forgotten, forget_before, forget_sessions, forget_subjects
from wardstream.policy.state.tables import Subject, Tables
from wardstream.streams.decide.clock import DAY_US, LONGEST_CONFIRMING_GAP_US, SKEW_US, STEP_US, Clock
from wardstream.streams.decide.replay_window import DIGEST_KEPT, KEPT_US, Seen, Window, window_key
from wardstream.topics.encoding import Json, json_digest
from wardstream.topics.names import Topic

REFUSAL = "refusal"
FORMAT_1_RETENTION_DAYS = 365
_ABOUT_THE_PARTITION = frozenset(
    (GENESIS, POLICY, KEY_CHANGE, KEY_REVOCATION, CHECKPOINT, ERASURE, FRESH_START)
)


@dataclass(frozen=True)
class Revision:
    number: int
    digest: str
    """Of the document, as its record has it."""
    document: Json
    is_retention_unsure: bool
    """Format 1 wrote its default into every policy, so such a one does not show that anybody chose it."""

    @classmethod
    def recorded(cls, number: int, digest: str, document: Json, *, is_format_1: bool) -> Self:
        is_unsure = is_format_1 and document["audit"]["retention_days"] == FORMAT_1_RETENTION_DAYS
        return cls(number, digest, from_format_1(document) if is_format_1 else document, is_unsure)

    @classmethod
    def in_record(cls, header: Json, content: Json) -> Self:
        number, digest = header["policy_revision"], header["policy_digest"]
        return cls.recorded(number, digest, content["policy"], is_format_1="v" not in content)

    @cached_property
    def policy(self) -> Policy:
        audit = (
            {"audit": self.document["audit"] | {"retention_days": None}} if self.is_retention_unsure else {}
        )
        return parse_policy(self.document | audit)

    @cached_property
    def meaning(self) -> str:
        return meaning_of(self.policy)


def meaning_of(policy: Policy) -> str:
    """Equal for two policies that decide alike, whichever release recorded them."""
    return json_digest(policy.model_dump())


@dataclass
class ChainStatus:
    """Where the chain stands with its keys, checkpoints and erasures."""

    keys: list[str] = field(default_factory=list)
    successions: list[str] = field(default_factory=list)
    revoked: list[str] = field(default_factory=list)
    checkpoint: str | None = None
    checkpoint_seq: int = 0
    checkpoint_us: int = 0
    """Until there is a checkpoint, the time of the genesis."""
    erasure_seq: int = 0
    retained_from_us: int = 0
    """No content that retention can erase is older."""
    has_expired_any: bool = False
    held_times: list[list[int]] = field(default_factory=list)
    """While headers' times are held ahead by a clock that was wrong: once a day, the real time and the header's."""
    replaced_logs: list[str] = field(default_factory=list)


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
    status: ChainStatus = field(default_factory=ChainStatus)
    clock: Clock = field(default_factory=Clock)

    def fold(self, record: Record, content: Json) -> None:
        header = record.header
        self.head = record.head
        self.tree.add(bytes.fromhex(record.hash))
        if (now_us := clock_of(header, content)) != self.clock.last_us:
            self._read_clock(now_us, header)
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
        if header["kind"] == REFUSAL:
            key, line = input_key(position), REFUSAL
        else:
            key, line = (
                event_key(reply["agent_id"], reply["kind"], header["event_id"]),
                str(position["topic"]),
            )
        if key is not None:
            digest = (reply["request_digest"] or "")[:DIGEST_KEPT]
            _, session, is_open_call = Handles.in_header(header)
            self.window.remember(
                key, Seen(header["at"], content["sent_us"], digest, subject, line, session, is_open_call)
            )

    def _read_clock(self, now_us: int, header: Json) -> None:
        before, status = self.clock, self.status
        clock = self.clock = before.after_reading(now_us)
        if now_us < before.last_us - SKEW_US and self.revision is not None:
            cut_prompts_short(self.tables, self.revision.policy, now_us)
        if clock.at_most_us < before.at_most_us - SKEW_US:
            self.window.set_back(clock.at_most_us)
            set_times_back(self.tables, clock.at_most_us)
            status.retained_from_us = min(status.retained_from_us, clock.at_most_us)
        step_us = now_us - before.last_us
        if step_us > (LONGEST_CONFIRMING_GAP_US if "corrected_us" in header else STEP_US):
            status.held_times = []  # It may be the clock that they were read from that was wrong.
        if (shown_us := shown_time(header)) != header["time_us"] and (
            not status.held_times or shown_us - status.held_times[-1][0] >= DAY_US
        ):
            status.held_times = [*status.held_times, [shown_us, header["time_us"]]]
        # At every record, also a checkpoint, or the window would keep an idle log from being trimmed.
        self.window.drop_before(clock.settled_us - KEPT_US)

    def _fold_own(self, header: Json, content: Json) -> None:
        kind, time_us, status = header["kind"], shown_time(header), self.status
        if kind == GENESIS:
            status.checkpoint_us = status.retained_from_us = time_us
        elif kind == POLICY:
            self.revision = Revision.in_record(header, content)
        elif kind == KEY_CHANGE:
            status.keys, status.successions = [*status.keys, header["key"]], header.get("successions", [])
        elif kind == KEY_REVOCATION:
            status.revoked = [*status.revoked, *header["revoked"]]
        elif kind == FRESH_START:
            status.replaced_logs = [*status.replaced_logs, *header.get("replaces", ())]
        elif kind == CHECKPOINT:
            status.checkpoint, status.checkpoint_seq, status.checkpoint_us = (
                header["checkpoint"],
                header["seq"],
                time_us,
            )
        else:
            self._forget(Erasure.in_header(header), content)

    def _forget(self, erasure: Erasure, content: Json) -> None:
        status = self.status
        status.erasure_seq = erasure.seq
        if not erasure.before_us:
            self._forget_on_request(erasure, frozenset(content.get("results_in", ())))
        else:
            older_than_us = content.get("older_than_us", erasure.before_us)
            forget_before(self.tables, erasure.before_us)
            self.window.drop_before(older_than_us)
            status.retained_from_us, status.has_expired_any = older_than_us, True
            status.held_times = [pair for pair in status.held_times if pair[0] > older_than_us]

    def _forget_on_request(self, erasure: Erasure, results_in: frozenset[str]) -> None:
        def forgotten_of(agent_id: str, session_id: str) -> Forgotten | None:
            tag = session_tag(agent_id, session_id)
            if tag in erasure.sessions:
                return "all"
            return "calls" if tag in erasure.calls_in else "results" if tag in results_in else None

        trust = (self.revision.policy if self.revision else Policy()).trust
        in_policy = {*trust.owners, *trust.contacts}
        if erasure.sessions or erasure.calls_in or results_in:
            forget_sessions(self.tables, forgotten_of, in_policy)
        if erasure.subjects:
            forget_subjects(self.tables, erasure.subjects, in_policy)
        self.window.forget(erasure)
