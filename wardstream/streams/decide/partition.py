"""All that the decide stage knows of one partition: a fold of its valid records."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

from wardstream.ledger.merkle import Tree
from wardstream.ledger.records import Head
from wardstream.policy.actions.profiles import from_format_1
from wardstream.policy.document import Policy, as_recorded, parse_policy
from wardstream.policy.state.tables import Tables
from wardstream.streams.decide.clock import Clock
from wardstream.streams.decide.endings import Endings
from wardstream.streams.decide.leases import Leases
from wardstream.streams.decide.replay_window import Window
from wardstream.topics.body import Body
from wardstream.topics.encoding import Json, json_digest

FORMAT_1_RETENTION_DAYS = 365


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
    def in_record(cls, body: Body) -> Self:
        header, content = body
        return cls.recorded(
            header.policy_revision, header.policy_digest, content.policy, is_format_1=content.v == 1
        )

    @cached_property
    def policy(self) -> Policy:
        audit = (
            {"audit": self.document["audit"] | {"retention_days": None}} if self.is_retention_unsure else {}
        )
        return parse_policy(as_recorded(self.document) | audit)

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
    continues: list[Json] = field(default_factory=list)
    """As its genesis has it."""
    successor: Json | None = None
    """Once the chain is closed for a migration."""


@dataclass
class Partition:
    head: Head
    partitions: int
    revision: Revision | None = None
    tables: Tables = field(default_factory=Tables)
    window: Window = field(default_factory=Window)
    next_input: dict[str, int] = field(default_factory=dict)
    """For each input topic, an offset before which every event has been decided."""
    tree: Tree = field(default_factory=Tree)
    status: ChainStatus = field(default_factory=ChainStatus)
    clock: Clock = field(default_factory=Clock)
    endings: Endings = field(default_factory=Endings, compare=False)
    """No snapshot has them."""
    leases: Leases = field(default_factory=Leases, compare=False)
    """Nor these."""
