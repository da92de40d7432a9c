"""The verdict on a message."""

from contextlib import suppress
from dataclasses import replace

from wardstream.policy.actions.profiles import profile_of
from wardstream.policy.actions.recorded_calls import NotKept, common_fields
from wardstream.policy.document import Policy
from wardstream.policy.kinds.rules import Past, Rules
from wardstream.policy.messages.reading import reading_of
from wardstream.policy.messages.verdict import OWN_TOKEN, decide_message, vouching_of
from wardstream.policy.outcome import Outcome, RuntimeInputs
from wardstream.policy.replay_doubts import whole_text_in
from wardstream.policy.senders.askers import identify
from wardstream.policy.state.tables import Tables
from wardstream.topics.body import Body
from wardstream.topics.events import Event
from wardstream.topics.reading import Reading
from wardstream.topics.requests import ClassifyRequest


def decide(
    request: ClassifyRequest, event: Event, tables: Tables, policy: Policy, runtime: RuntimeInputs
) -> Outcome:
    if event.reading is None:
        raise TypeError("the message has not been through the classify stage")
    sender = identify(request, tables, policy)
    vouching = vouching_of(request, sender, event.reading, tables, policy, runtime)
    return decide_message(request, sender, event.event_id, event.reading, vouching, tables, policy, runtime)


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
    profiles = (profile_of(request.tool, one.tools) for one in (past.recorded_policy, past.candidate))
    if len({repr(profile.vouches if profile else False) for profile in profiles}) > 1:
        raise NotKept("its tool's `vouches` changed, and its text is not kept")
    vouching = content.changes[-1]["row"] if basis["vouching"] == "applied" else basis["vouching"]
    reading = replace(
        Reading(header.model or "", basis["score"], None, content.text_sha256 or "", 0, "", 0),
        secrets=[OWN_TOKEN] if basis.get("has_own_token") else [],
        is_failure=basis.get("is_failure", False),
    )
    vouching = {} if basis["is_owner"] and not sender.is_owner else vouching
    return decide_message(
        request, sender, header.event_id, reading, vouching, past.tables, past.candidate, past.runtime
    )


RULES = Rules(decide, redo)
