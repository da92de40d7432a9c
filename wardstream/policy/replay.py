"""What another policy would have said: recorded events, decided again by the same rules."""

from collections.abc import Sequence
from copy import deepcopy
from typing import Literal, NamedTuple

from wardstream.errors import Refusal
from wardstream.policy.actions.profiles import from_format_1
from wardstream.policy.actions.recorded_calls import NotKept, footprint_in
from wardstream.policy.approvals.answers import ABANDONED, decide_expiry
from wardstream.policy.decide import RULES_OF_KIND
from wardstream.policy.document import Policy, as_recorded, parse_policy
from wardstream.policy.kinds.rules import Past
from wardstream.policy.outcome import Outcome, Recorded, RuntimeInputs, unique_after
from wardstream.policy.provenance.keying import secret_id
from wardstream.policy.receivers.trusting import TRUST_EFFECT, first_receiver_id
from wardstream.policy.replay_doubts import Doubts
from wardstream.policy.state.forgetting import forget_receivers
from wardstream.policy.state.tables import Change, Tables, add_origins
from wardstream.topics.body import Body, Header
from wardstream.topics.kinds import ERASURE, KINDS, POLICY

_VERDICT_KINDS = frozenset(kind.name for kind in KINDS if kind.is_verdict)


class Result(NamedTuple):
    status: Literal["same", "changed", "not_replayed"]
    before: str
    after: str | None = None
    why: str | None = None
    outcome: Outcome | None = None
    """Where it is not replayed but has one, it is only the likelier of two."""


class Replay:
    """One chain under a candidate policy. Give it every record, in order."""

    def __init__(self, candidate: Policy, secrets: Sequence[str] = ()) -> None:
        self._secrets = {secret_id(secret): secret for secret in secrets}
        self._sessions_without_secret: set[tuple[str | None, str | None]] = set()
        self._candidate = candidate
        self._recorded_policy = Policy()
        self._tables = Tables()
        self._sessions_in_part: set[tuple[str | None, str | None]] = set()
        self._subjects_in_part: set[str] = set()
        self._erased_trust: set[str] = set()
        self._held_calls: dict[int, Recorded] = {}
        self._doubts = Doubts()

    def successor(self) -> "Replay":
        """For a chain that was migrated from this one."""
        shared = (self._candidate, self._recorded_policy)
        return deepcopy(self, {id(policy): policy for policy in shared} | {id(self._held_calls): {}})

    def skip_erased(self, header: Header) -> bool:
        """Whether it was a verdict. What it changed is unknown, so its session and sender cannot be decided again."""
        if header.session_id is not None:
            self._sessions_in_part.add((header.agent_id, header.session_id))
        if header.subject is not None:
            self._subjects_in_part.add(header.subject)
        if TRUST_EFFECT in header.effects:
            self._erased_trust.add(first_receiver_id(unique_after(header.prev)))
        return header.kind in _VERDICT_KINDS

    def follow(self, body: Body) -> None:
        """Take a record as it happened."""
        header, content = body
        self._adopt_secret(body)
        if header.kind == POLICY:
            self._recorded_policy = parse_policy(
                as_recorded(from_format_1(content.policy) if content.v == 1 else content.policy)
            )
        if content.receivers:
            forget_receivers(self._tables, frozenset(content.receivers))
        self._apply(header.agent_id, content.changes, body)

    def redo(self, body: Body) -> Result | None:
        """Decide a record again. None for one that is no verdict."""
        self._adopt_secret(body)
        while overdue := self._tables.next_overdue(body.clock_us):
            self._apply(overdue[0], decide_expiry(*overdue, self._tables).changes, body)
        if ABANDONED in body.header.reasons:
            self._abandon(body)
        result = self._redo(body)
        return result if body.header.kind in _VERDICT_KINDS else None

    def _abandon(self, body: Body) -> None:
        """No policy decides when an agent falls silent, but the candidate may not have held the call."""
        key = (body.header.agent_id or "", body.header.related["approval_id"] or "")
        if (approval := self._tables.approvals.get(key)) and approval.status == "pending":
            self._apply(key[0], decide_expiry(*key, self._tables, is_abandoned=True).changes, body)

    def _redo(self, body: Body) -> Result | None:
        header, before = body.header, _label(body.header)
        rules = RULES_OF_KIND.get(header.kind)
        if rules is None or rules.redo is None:
            if rules is not None or header.kind in (POLICY, ERASURE):
                self.follow(body)
            return None
        try:
            outcome = rules.redo(self._past(body))
        except NotKept as reason:
            self.follow(body)
            return Result("not_replayed", before, why=str(reason))
        except Refusal as refusal:
            # An answer to a prompt that the candidate does not raise changes nothing by itself.
            is_moot = refusal.code == "no_pending_approval" and not self._has_expired(header)
            return (
                Result("same", before) if is_moot else Result("changed", before, "refused", refusal.message)
            )
        self._apply(header.agent_id, outcome.changes, body)
        if doubt := self._doubts.about(outcome):
            return Result("not_replayed", before, why=doubt, outcome=outcome)
        after = _label(outcome.header)
        status: Literal["same", "changed"] = "same" if after == before else "changed"
        return Result(status, before, after, outcome.answer.explanation, outcome)

    def _past(self, body: Body) -> Past:
        header, content = body
        session = (header.agent_id, header.session_id)
        if header.subject in self._subjects_in_part or session in self._sessions_in_part:
            raise NotKept("an earlier record of its session or sender is erased")
        firsts = ("-".join(one.split("-")[:2]) for one in content.basis.get("receivers", ()))
        if not self._erased_trust.isdisjoint(firsts):
            raise NotKept("the answer that trusted its receiver is erased")
        runtime = RuntimeInputs(
            now_us=body.clock_us,
            partition=header.chain,
            unique=unique_after(header.prev),
            offset=header.at,
            salt="",
            footprint=footprint_in(vars(content)),
            undecided_messages=content.basis.get("undecided_messages", False),
            held_calls=self._held_calls,
        )
        self._adopt_salt(body)
        has_secret = session not in self._sessions_without_secret
        candidate, recorded = (
            one.for_agent(header.agent_id or "") for one in (self._candidate, self._recorded_policy)
        )
        self._doubts.note(body, recorded, candidate, self._tables)
        is_reprofiled = self._doubts.is_reprofiled(header)
        return Past(header, content, self._tables, candidate, recorded, runtime, has_secret, is_reprofiled)

    def _adopt_secret(self, body: Body) -> None:
        """From the record on where the chain began to use it."""
        for change in body.content.changes:
            if change["table"] == "origins" and (name := change["row"].get("rekeyed", {}).get("keyed_by")):
                self._tables.secret = self._secrets.get(name, self._tables.secret)
                if name not in self._secrets:
                    self._sessions_without_secret.add((body.header.agent_id, change["key"]))

    def _adopt_salt(self, body: Body) -> None:
        """The recorded digests mean something only under the salt that they were made with."""
        for change in body.content.changes:
            if change["table"] == "origins" and "salt" in change["row"]:
                salt_alone = add_origins(change["key"], {"salt": change["row"]["salt"]})
                self._apply(body.header.agent_id, salt_alone, body)

    def _has_expired(self, header: Header) -> bool:
        approval = self._tables.approvals.get((header.agent_id or "", header.related["approval_id"] or ""))
        return approval is not None and approval.status == "expired"

    def _apply(self, agent_id: str | None, changes: Sequence[Change], body: Body) -> None:
        for change in changes:
            self._tables.apply(agent_id or "", change)
            if change["table"] == "approvals" and (row := change["row"]):
                if row["status"] != "pending":
                    self._held_calls.pop(row["offset"], None)
                elif row["offset"] == body.header.at:
                    self._held_calls[row["offset"]] = Recorded(vars(body.header), vars(body.content))


def _label(header: Header) -> str:
    decision = header.decision or ""
    return decision if header.would_be in (None, decision) else f"{decision} (shadow {header.would_be})"
