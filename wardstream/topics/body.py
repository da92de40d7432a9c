"""What a record says: a permanent header, and content that can be erased. Every field of either is named here."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self, TypedDict, cast, dataclass_transform

from wardstream.topics.encoding import Json

BASIS = "facts"
"""The key under which `Content.basis` is stored. It has nothing to do with the facts that a profile remembers."""

_NO_DEFAULT: Any = object()
"""For a field that only some records have. To read it where it is missing is an error."""


@dataclass_transform(kw_only_default=True)
class _Fields:
    """A JSON object with typed attributes, which `vars` gives back.

    Unlike a dataclass it holds only the fields that it was given, in their order, and those that this version does
    not know too. It has no methods for such a field to hide.
    """

    def __init__(self, **fields: Any) -> None:
        if "basis" in fields:
            fields[BASIS] = fields.pop("basis")
        self.__dict__ = fields

    def __init_subclass__(cls) -> None:
        for name in [name for name, default in vars(cls).items() if default is _NO_DEFAULT]:
            delattr(cls, name)

    @classmethod
    def of(cls, stored: Json) -> Self:
        """A view of `stored`, not a copy."""
        view = object.__new__(cls)
        view.__dict__ = stored
        return view


class Related(TypedDict, total=False):
    call_id: str | None
    approval_id: str | None
    event_id: str | None
    rule_id: str | None
    offer_id: str | None
    hold_id: str | None


class Header(_Fields):
    """It is never erased, so nothing personal belongs here."""

    kind: str = ""

    # Its place in the chain, which sealing adds.
    log_id: str = _NO_DEFAULT
    chain: int = _NO_DEFAULT
    seq: int = _NO_DEFAULT
    at: int = _NO_DEFAULT
    prev: str = _NO_DEFAULT
    time_us: int = _NO_DEFAULT

    # From the decide stage.
    event_id: str = ""
    agent_id: str | None = None
    principal: str | None = None
    traceparent: str | None = None
    input: Json = {}
    """The topic and, on Kafka, the `offset` in it and a scored message's `origin` on `messages`."""
    policy_revision: int = 0
    policy_digest: str = ""
    subject: str | None = None
    """A random tag for the content's `source_id`, or for an access or a legal hold itself."""
    corrected_us: int | None = None
    """The real time, while `time_us` is held ahead by a clock that was wrong."""

    # From the rules.
    session_id: str | None = None
    related: Related = {}
    channel: str | None = None
    tool: str | None = None
    decision: str | None = None
    enforced: bool = True
    would_be: str | None = None
    reasons: Sequence[str] = ()
    effects: Sequence[str] = ()
    marks: Sequence[str] = ()
    risk: str | None = None
    trust: str | None = None
    effective_trust: str | None = None
    score_ppm: int | None = None
    model: str | None = None

    # In the records about a chain.
    chains: Sequence[int] = _NO_DEFAULT
    binds_snapshots: bool = False
    """In a genesis: every snapshot of this log has a record."""
    continues: Sequence[Json] = ()
    """In a genesis: the chains that it was migrated from, oldest first, each as its last tree."""
    successor: Json | None = None
    """In a migration: the log that goes on from here."""
    checkpoint: str = _NO_DEFAULT
    snapshot: Json | None = None
    key: str = _NO_DEFAULT
    successions: Sequence[str] = ()
    revoked: Sequence[str] = _NO_DEFAULT
    erases: Json = _NO_DEFAULT
    replaces: Sequence[str] = ()
    archived: Sequence[Json] = ()
    manifest_sha256: str | None = None
    count: int | None = None
    """In an access, the rows that were given out."""


class Content(_Fields):
    # From the decide stage.
    changes: Sequence[Any] = ()
    """To the rules' tables."""
    reply: Json = {}
    sent_us: int = _NO_DEFAULT
    clock_us: int | None = None
    """The clock's reading, where the header has another time."""

    # From the rules.
    source_id: str | None = None
    action_type: str | None = None
    approver: str | None = None
    component: Json | None = None
    text_sha256: str | None = None
    text_length: int | None = None
    snippet: str | None = None
    description: str | None = None
    arguments: Json | None = None
    caller: Json | None = None
    workspace: str | None = None
    cwd: str | None = None
    addresses: str = ""
    """Keyed digests of those in a message that is not the owner's."""
    unknown: Sequence[Json] = ()
    """The values of a held call that have no trusted origin, each with such a digest."""
    basis: Json = cast(Json, property(lambda content: vars(content).get(BASIS, {})))
    """What else a replay needs to decide it again."""

    # In the records about a chain.
    v: int = 1
    """The format of `policy`."""
    policy: Json = _NO_DEFAULT
    results_in: Sequence[str] = ()
    receivers: Sequence[str] = ()
    """In an erasure, the ids of the trusted receivers and the offers that go."""
    older_than_us: int | None = None


class Body(NamedTuple):
    header: Header
    content: Content

    @classmethod
    def of(cls, header: Json, content: Json) -> Self:
        return cls(Header.of(header), Content.of(content))

    @property
    def clock_us(self) -> int:
        """The reading that the record went by. A header's time never follows a clock back."""
        return self.content.clock_us or self.header.time_us
