"""The rows of a partition's tables. They are stored by their fields' names."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from wardstream.policy.provenance.origins import Origins
from wardstream.policy.state.knowledge import Facts, History
from wardstream.policy.state.scripts import Scripts
from wardstream.topics.encoding import Json, to_json, utf8
from wardstream.topics.fields import UserDecision
from wardstream.topics.verdicts import ApprovalStatus, Coverage, Risk, Trust

ANY_CALL = "any"
"""In place of a denied call's key once that is erased, so that the denial holds for every call with its id."""

Override = Literal["trusted", "blocked"]

Doubt = Literal["several", "read_others", "spoken_to"]
"""Why an asker whom the request did not name may be another: several strangers have spoken, or since the owner
last did, the agent has read strangers' messages or has been spoken to by one."""


class Contact(NamedTuple):
    messages: int = 0
    passed: int = 0
    first_seen_us: int = 0
    last_seen_us: int = 0
    forfeited: int = 0
    """How many of those that passed came before a blocked message or a reset."""
    override: Override | None = None
    """An approver's."""
    is_just_demoted: bool = False
    """Every message since the one that took its promotion away was blocked too."""

    @property
    def towards_promotion(self) -> int:
        return self.passed - self.forfeited


class Session(NamedTuple):
    elevated_by: str | None = None
    """The event that set the mark."""
    mismatch_by: str | None = None
    lowest_standing: Trust = "high"
    used_tool: bool = False
    asked_at_host: Mapping[str, str] = {}
    """The calls that the host asked its own user about, by `call_id`, with what a yes vouches for."""
    limits_at_host: Mapping[str, Sequence[str]] = {}
    """For those of them that rate limits cover, the rules' ids."""
    customer: str = ""
    """A digest of the sender whose session it is, where the agent serves customers."""
    elevated_again_by: str | None = None
    """The latest event that would have set the mark, had it not been set."""
    mismatch_again_by: str | None = None
    is_customers_flag: bool = False
    """Whether nothing has marked it but flags on its customer's own words."""

    @property
    def marked_by(self) -> str | None:
        return self.elevated_by or self.mismatch_by

    def marked(self, event_id: str, *, elevated: bool, mismatch: bool = False) -> "Session":
        fields: Json = {}
        if elevated:
            fields["elevated_again_by" if self.elevated_by else "elevated_by"] = event_id
        if mismatch:
            fields["mismatch_again_by" if self.mismatch_by else "mismatch_by"] = event_id
        return self._replace(**fields)


class Hold(NamedTuple):
    """What a prompt was raised on. It has no name, and only those arguments that rules count."""

    channel: str
    doubt: Doubt | None
    was_exposed: bool
    checked_origins: bool
    read_only_the_asker: bool
    is_counted: bool
    """Against the rate limits."""
    types: Sequence[str]
    own_type: str | None
    is_bare: bool
    has_claims: bool
    has_component: bool
    findings: Sequence[Sequence[str | None]]
    """The code, rule and argument of each."""
    grounds: Sequence[str]
    trust: Trust
    rule_ids: Sequence[str]
    rules_digest: str
    checks_digest: str
    shown: Sequence[str] = ()
    """The codes of the later changes that whoever answered has been told of."""
    usage: Json = {}


class Approval(NamedTuple):
    session_id: str
    event_id: str
    request_digest: str
    offset: int
    """Where in the log the call is, for whoever is to approve it."""
    source_id: str | None
    action_type: str
    declared_type: str | None
    tool: str | None
    check: str | None
    risk: Risk
    finding_codes: Sequence[str]
    destinations: Mapping[str, str | None]
    """What "always allow" would learn: fingerprints, each with a label if arguments may be kept."""
    expires_us: int
    status: ApprovalStatus = "pending"
    vouches: str = ""
    """Only in the rows of an older release."""
    hold: Json | None = None
    """Kept while the call may yet run."""
    is_asker_presumed: bool = False
    is_asker_identified: bool = True
    call_id: str | None = None
    call_key: str | None = None
    """A digest of the call and its asker, while the same call may come again."""
    resumable_until_us: int = 0
    candidates: Sequence[Json] = ()
    """What `trust_receiver` would trust, while the prompt is pending."""
    joined_by: str | None = None
    """The latest event that gated the call again while it waited."""
    answer: UserDecision | None = None
    answered_by: str | None = None
    answered_us: int | None = None
    is_relayed: bool = False
    denial_reason: str | None = None

    @property
    def held_on(self) -> Hold | None:
        return None if self.hold is None else Hold(**self.hold)

    @property
    def gate_event_id(self) -> str:
        """Of the try that would run."""
        return self.joined_by or self.event_id

    def expired(self) -> "Approval":
        return self._replace(status="expired", hold=None, call_key=None, candidates=[])

    def blanked(self) -> "Approval":
        """It says how the prompt ended, and nothing of the asker or the arguments."""
        return self._replace(
            source_id=None,
            request_digest="",
            vouches="",
            destinations={},
            hold=None,
            call_key=None,
            denial_reason=None,
        )


class LearnedRule(NamedTuple):
    rule_id: str
    action_type: str
    tool: str | None
    check: str | None
    destination: str | None
    """For display; the rule's key holds the fingerprint. None for a rule on the action itself."""
    source_id: str | None
    every_sender: bool
    created_us: int


class Candidate(NamedTuple):
    """A receiver of a held call, as it would be trusted."""

    action_type: str
    tool: str | None
    argument: str | None
    covers: Coverage
    digest: str
    address: str | None
    """For display, if arguments may be kept."""

    @property
    def key(self) -> str:
        return to_json([self.action_type, self.tool, self.argument, self.covers, self.digest]).decode()


class Receiver(NamedTuple):
    """A `Candidate` that an approver has trusted, under the same key."""

    action_type: str
    tool: str | None
    argument: str | None
    covers: Coverage
    digest: str
    address: str | None
    receiver_id: str
    session_id: str
    """Where it was trusted, so that an erasure finds the records that name it."""
    approver: str | None
    created_us: int


class Offer(NamedTuple):
    """The candidates of a call that a host asked its own user about."""

    session_id: str
    tool: str | None
    source_id: str | None
    candidates: Sequence[Json]
    expires_us: int


class Tally(NamedTuple):
    """Of a set of keys, kept up as they come and go."""

    size: int = 0
    digest: int = 0

    def changed(self, key: str, by: int) -> "Tally":
        hashed = int.from_bytes(hashlib.blake2b(utf8(key), digest_size=12).digest())
        return Tally(self.size + by, self.digest ^ hashed) if by else self


class Evidence(NamedTuple):
    generation: int
    received_us: int
    digest: str
    bundle: Json


class RegisteredTool(NamedTuple):
    profile: Json
    """What all of its definitions add up to."""
    reasons: Sequence[str]
    digests: Sequence[str]
    """Of the latest definitions, so that two versions which run side by side are reported once."""
    score: float | None
    """The highest of any definition. None where a scan failed."""
    registered_us: int
    changed_us: int | None = None


class Rate(NamedTuple):
    times_us: Sequence[int]
    amounts: Sequence[str] = ()
    lapses_us: int | None = None
    """When a sender's row stops counting."""


class Subject(NamedTuple):
    """A sender as a record's permanent header names it. The tag is random, so without this row it means nothing."""

    tag: str
    last_seen_us: int


class LegalHold(NamedTuple):
    """It belongs to no agent, so its key's agent id is empty."""

    hold_id: str
    on: str
    name: str
    reason: str
    placed_at: str
    placed_by: str | None = None
    tags: Sequence[str] = ()
    """A sender's in the archive when it was placed. `subjects` has their later ones."""
    sessions: Sequence[str] = ()
    """Those that then named the sender, and had no record of theirs."""


Row = (
    Subject
    | Contact
    | Session
    | Approval
    | LearnedRule
    | Receiver
    | Offer
    | Rate
    | Origins
    | Scripts
    | Facts
    | History
    | Evidence
    | RegisteredTool
    | LegalHold
)
