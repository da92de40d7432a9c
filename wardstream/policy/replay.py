"""What another policy would have said: recorded events, decided again by the same rules."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

from wardstream.errors import Refusal
from wardstream.policy.actions.partial_calls import recorded_call, with_recorded_digests
from wardstream.policy.actions.profiles import from_format_1, profile_of
from wardstream.policy.actions.recorded_calls import NotKept, common_fields, footprint_in, gate_request_in
from wardstream.policy.actions.verdict import decide_action
from wardstream.policy.admission.verdict import decide_admission, mark_unscanned
from wardstream.policy.approvals.answers import decide_confirm, decide_expiry
from wardstream.policy.document import Policy, parse_policy
from wardstream.policy.messages.verdict import OWN_TOKEN, decide_message
from wardstream.policy.outcome import Outcome, Recorded, RuntimeFacts, clock_of, unique_after
from wardstream.policy.provenance.keying import secret_id
from wardstream.policy.senders.askers import identify
from wardstream.policy.state.edits import clear_session, revoke_rule
from wardstream.policy.state.tables import Change, Tables, add_origins
from wardstream.topics.components import Selector
from wardstream.topics.encoding import Json
from wardstream.topics.events import Event
from wardstream.topics.names import Topic
from wardstream.topics.reading import Reading
from wardstream.topics.requests import (
    AdmitRequest,
    ClassifyRequest,
    ClearSessionRequest,
    ConfirmRequest,
    GateRequest,
    Request,
    RevokeRuleRequest,
    UnscannedRequest,
)

VERDICT_KINDS = ("classify", "action_gate", "action_confirm", "admission")


class Result(NamedTuple):
    status: Literal["same", "changed", "not_replayed"]
    before: str
    after: str | None = None
    why: str | None = None


class Replay:
    """One chain under a candidate policy. Give it every record, in order."""

    def __init__(self, candidate: Policy, secrets: Sequence[str] = ()) -> None:
        self._secrets = {secret_id(secret): secret for secret in secrets}
        self._sessions_without_secret: set[tuple[str, str | None]] = set()
        self._candidate = candidate
        self._recorded_policy = Policy()
        self._tables = Tables()
        self._sessions_in_part: set[tuple[str, str | None]] = set()
        self._subjects_in_part: set[str] = set()
        self._held_calls: dict[int, Recorded] = {}

    def skip_erased(self, header: Json) -> bool:
        """Whether it was a verdict. What it changed is unknown, so its session and sender cannot be decided again."""
        if "session_id" in header:
            self._sessions_in_part.add((header["agent_id"], header["session_id"]))
        if "subject" in header:
            self._subjects_in_part.add(header["subject"])
        return header["kind"] in VERDICT_KINDS

    def follow(self, header: Json, content: Json) -> None:
        """Take a record as it happened."""
        self._adopt_secret(header, content)
        if header["kind"] == "policy":
            document = content["policy"]
            self._recorded_policy = parse_policy(document if "v" in content else from_format_1(document))
        self._apply(header.get("agent_id", ""), content.get("changes", ()), Recorded(header, content))

    def redo(self, header: Json, content: Json) -> Result | None:
        """Decide a record again. None for one that is no verdict."""
        kind = header["kind"]
        self._adopt_secret(header, content)
        while overdue := self._tables.next_overdue(clock_of(header, content)):
            self._apply(overdue[0], decide_expiry(*overdue, self._tables).changes, Recorded(header, content))
        if kind in ("policy", "evidence"):
            self.follow(header, content)
        if kind not in (*VERDICT_KINDS, "session_clear", "rule_revoke", "unscanned"):
            return None
        before = _label(header)
        try:
            outcome = self._decide(header, content)
        except NotKept as reason:
            self.follow(header, content)
            return Result("not_replayed", before, why=str(reason)) if kind in VERDICT_KINDS else None
        except Refusal as refusal:
            if kind not in VERDICT_KINDS:
                return None
            # An answer to a prompt that the candidate does not raise changes nothing by itself.
            is_moot = refusal.code == "no_pending_approval" and not self._has_expired(header)
            return (
                Result("same", before) if is_moot else Result("changed", before, "refused", refusal.message)
            )
        self._apply(header["agent_id"], outcome.changes, Recorded(header, content))
        if kind not in VERDICT_KINDS:
            return None
        after = _label(dict(outcome.summary))
        return Result("same" if after == before else "changed", before, after, outcome.answer.explanation)

    def _decide(self, header: Json, content: Json) -> Outcome:
        if (
            header.get("subject") in self._subjects_in_part
            or (header["agent_id"], header.get("session_id")) in self._sessions_in_part
        ):
            raise NotKept("an earlier record of its session or sender is erased")
        related, facts = header.get("related", {}), content.get("facts", {})
        ids = {"agent_id": header["agent_id"], "session_id": header.get("session_id")}
        runtime = RuntimeFacts(
            now_us=clock_of(header, content),
            partition=header["chain"],
            unique=unique_after(header["prev"]),
            offset=header["at"],
            salt="",
            footprint=footprint_in(content),
            undecided_messages=facts.get("undecided_messages", False),
            held_calls=self._held_calls,
        )
        self._adopt_salt(header, content)
        match header["kind"]:
            case "classify":
                message = ClassifyRequest.model_construct(text="", **common_fields(header, content))
                return self._message(message, header, content, runtime)
            case "action_gate":
                return self._action(gate_request_in(header, content), header, content, runtime)
            case "action_confirm":
                self._require_secret(header)
                confirm = ConfirmRequest.model_construct(
                    **ids,
                    decision=facts["decision"],
                    approval_id=related["approval_id"],
                    seen=facts.get("seen"),
                )
                return decide_confirm(
                    confirm, _event(confirm, header, content), self._tables, self._candidate, runtime
                )
            case "admission":
                asked = AdmitRequest.model_construct(**ids, component=Selector(**content["component"]))
                return decide_admission(asked, self._tables, self._candidate)
            case "unscanned":
                return mark_unscanned(
                    UnscannedRequest.model_construct(**ids), header["event_id"], self._tables
                )
            case "session_clear":
                return clear_session(ClearSessionRequest.model_construct(**ids), self._tables)
        return revoke_rule(RevokeRuleRequest.model_construct(**ids, rule_id=related["rule_id"]), self._tables)

    def _message(
        self, request: ClassifyRequest, header: Json, content: Json, runtime: RuntimeFacts
    ) -> Outcome:
        facts = content["facts"]
        is_owner = identify(request, self._tables, self._candidate).is_owner
        if is_owner and not facts["is_owner"]:
            raise NotKept("its sender has become the owner, and its text is not kept")
        profiles = (
            profile_of(request.tool, policy.tools) for policy in (self._recorded_policy, self._candidate)
        )
        if len({repr(profile.vouches if profile else False) for profile in profiles}) > 1:
            raise NotKept("its tool's `vouches` changed, and its text is not kept")
        vouching = content["changes"][-1]["row"] if facts["vouching"] == "applied" else facts["vouching"]
        reading = replace(
            Reading(header.get("model", ""), facts["score"], None, "", 0, "", 0),
            secrets=[OWN_TOKEN] if facts.get("has_own_token") else [],
            is_failure=facts.get("is_failure", False),
        )
        vouching = {} if facts["is_owner"] and not is_owner else vouching
        return decide_message(
            request, header["event_id"], reading, vouching, self._tables, self._candidate, runtime
        )

    def _action(self, request: GateRequest, header: Json, content: Json, runtime: RuntimeFacts) -> Outcome:
        if "partial" not in content["facts"]:
            self._check_is_whole(request, content)
        call, context_of = recorded_call(request, content, self._candidate)
        if call.claims:
            self._require_secret(header)
        event = _event(request, header, content)
        outcome = decide_action(request, event, call, self._tables, self._candidate, runtime, context_of)
        return replace(outcome, changes=with_recorded_digests(outcome.changes, content, request.call_id))

    def _check_is_whole(self, request: GateRequest, content: Json) -> None:
        """An older release masked secrets without a note of what it had made of them."""
        facts = content["facts"]
        if not facts["replayable"]:
            raise NotKept(
                "a masked secret mattered to it" if "arguments" in content else "its arguments were not kept"
            )
        before, now = (
            profile_of(request.tool, policy.tools) for policy in (self._recorded_policy, self._candidate)
        )
        if facts["secrets"] and before != now:
            raise NotKept("its tool's profile changed, and its arguments are masked")

    def _adopt_secret(self, header: Json, content: Json) -> None:
        """From the record on where the chain began to use it."""
        for change in content.get("changes", ()):
            if change["table"] == "origins" and (name := change["row"].get("rekeyed", {}).get("keyed_by")):
                self._tables.secret = self._secrets.get(name, self._tables.secret)
                if name not in self._secrets:
                    self._sessions_without_secret.add((header["agent_id"], change["key"]))

    def _require_secret(self, header: Json) -> None:
        if (header["agent_id"], header.get("session_id")) in self._sessions_without_secret:
            raise NotKept("its session's digests are keyed with the secret of a lost log")

    def _adopt_salt(self, header: Json, content: Json) -> None:
        """The recorded digests mean something only under the salt that they were made with."""
        for change in content.get("changes", ()):
            if change["table"] == "origins" and "salt" in change["row"]:
                (salt_alone,) = add_origins(change["key"], {"salt": change["row"]["salt"]})
                self._tables.apply(header["agent_id"], salt_alone)

    def _has_expired(self, header: Json) -> bool:
        approval = self._tables.approvals.get((header["agent_id"], header["related"]["approval_id"]))
        return approval is not None and approval.status == "expired"

    def _apply(self, agent_id: str, changes: Sequence[Change], record: Recorded) -> None:
        for change in changes:
            self._tables.apply(agent_id, change)
            if change["table"] == "approvals" and (row := change["row"]):
                if row["status"] != "pending":
                    self._held_calls.pop(row["offset"], None)
                elif row["offset"] == record.header["at"]:
                    self._held_calls[row["offset"]] = record


def _event(request: Request, header: Json, content: Json) -> Event:
    topic, digest = Topic(header["input"]["topic"]), content["reply"]["request_digest"]
    return Event(topic, request, header["event_id"], digest, sent_at=0, principal=header.get("principal"))


def _label(summary: Json) -> str:
    decision = summary.get("decision", "")
    would_be = summary.get("would_be", decision)
    return str(decision if would_be == decision else f"{decision} (shadow {would_be})")
