"""The verdict on a message."""

from contextlib import suppress
from dataclasses import replace

from wardstream.policy.actions.profiles import profile_of
from wardstream.policy.actions.recorded_calls import NotKept, common_fields
from wardstream.policy.document import Policy
from wardstream.policy.kinds.rules import Past, Rules
from wardstream.policy.knowledge.results import facts_learned
from wardstream.policy.messages.reading import reading_of
from wardstream.policy.messages.verdict import OWN_TOKEN, decide_message, vouches, vouching_of
from wardstream.policy.outcome import Outcome, RuntimeInputs, session_origins
from wardstream.policy.replay_doubts import whole_text_in
from wardstream.policy.senders.askers import identify
from wardstream.policy.state.tables import Tables
from wardstream.topics.body import Body
from wardstream.topics.encoding import Json
from wardstream.topics.events import Event
from wardstream.topics.reading import Reading
from wardstream.topics.requests import TOOL_RESULT, ClassifyRequest


def decide(
    request: ClassifyRequest, event: Event, tables: Tables, policy: Policy, runtime: RuntimeInputs
) -> Outcome:
    if event.reading is None:
        raise TypeError("the message has not been through the classify stage")
    sender = identify(request, tables, policy)
    vouching = vouching_of(request, sender, event.reading, tables, policy, runtime)
    wishes = policy.remembered_from(request.tool)
    learned = facts_learned(event.reading.objects, wishes)
    return decide_message(
        request, sender, event.event_id, event.reading, vouching, learned, tables, policy, runtime
    )


def redo(past: Past) -> Outcome:
    """The record's digests are those that its own policy asked for. Under another, a whole text is read again."""
    text = whole_text_in(Body(past.header, past.content)) if past.has_secret else None
    if text is None:
        return _from_digests(past)
    if not past.is_reprofiled:
        with suppress(NotKept):
            return _from_digests(past)
    request = ClassifyRequest.model_construct(
        text=text, **common_fields(vars(past.header), vars(past.content))
    )
    reading = reading_of(request, past.header.model or "", past.content.basis["score"], None)
    event = replace(past.event(request), reading=reading)
    return decide(request, event, past.tables, past.candidate, past.runtime)


def _from_digests(past: Past) -> Outcome:
    header, content, basis = past.header, past.content, past.content.basis
    request = ClassifyRequest.model_construct(text="", **common_fields(vars(header), vars(content)))
    sender = identify(request, past.tables, past.candidate)
    if sender.is_owner and not basis["is_owner"]:
        raise NotKept("its sender has become the owner, and its text is not kept")
    origins, _ = session_origins(request.agent_id, request.session_id, past.tables, past.runtime)
    does_vouch = vouches(request, sender, origins, past.tables, past.candidate)
    did_vouch = basis["is_owner"] or basis.get("is_customer", False)
    if does_vouch and not did_vouch:
        raise NotKept("its sender has become a customer, and its text is not kept")
    profiles = (profile_of(request.tool, one.tools) for one in (past.recorded_policy, past.candidate))
    if len({repr(profile.vouches if profile else False) for profile in profiles}) > 1:
        raise NotKept("its tool's `vouches` changed, and its text is not kept")
    vouching = content.changes[-1]["row"] if basis["vouching"] == "applied" else basis["vouching"]
    reading = replace(
        Reading(header.model or "", basis["score"], None, content.text_sha256 or "", 0, "", 0),
        secrets=[OWN_TOKEN] if basis.get("has_own_token") else [],
        is_failure=basis.get("is_failure", False),
    )
    vouching = {} if did_vouch and not does_vouch else vouching
    return decide_message(
        request,
        sender,
        header.event_id,
        reading,
        vouching,
        _learned_then(past),
        past.tables,
        past.candidate,
        past.runtime,
    )


def _learned_then(past: Past) -> Json:
    """A record has only the facts that its own policy asked for, and only if it passed."""
    header = past.header
    before, now = (one.remembered_from(header.tool) for one in (past.recorded_policy, past.candidate))
    if header.channel != TOOL_RESULT or not now:
        return {}
    if before != now or header.would_be != "pass":
        return {"not_replayed": [wish.name for wish in now]}
    return next((change["row"] for change in past.content.changes if change["table"] == "facts"), {})


RULES = Rules(decide, redo)
