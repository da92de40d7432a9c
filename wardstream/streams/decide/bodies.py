"""The bodies of the records that need no module of their own."""

import os
from typing import cast

from wardstream.ledger.records import Head
from wardstream.policy.approvals.answers import decide_expiry
from wardstream.policy.outcome import Outcome, unique_after
from wardstream.policy.state.tables import Tables
from wardstream.topics.body import Body, Content, Header, Related
from wardstream.topics.encoding import Json
from wardstream.topics.events import BadInput
from wardstream.topics.kinds import KIND_OF_REQUEST, REFUSAL, About


def body_of(outcome: Outcome) -> Body:
    header, content = outcome.header, outcome.content
    if header.related:
        header.related = cast(
            Related, {name: value for name, value in header.related.items() if value is not None}
        )
    if header.decision is not None and header.would_be is None:
        header.enforced, header.would_be = True, header.decision
    content.changes, content.reply = outcome.changes, outcome.answer.model_dump()
    return Body(header, content)


def expiry_body(agent_id: str, approval_id: str, tables: Tables, *, is_abandoned: bool = False) -> Body:
    body = body_of(decide_expiry(agent_id, approval_id, tables, is_abandoned=is_abandoned))
    body.header.event_id, body.header.agent_id = f"expiry-{approval_id}", agent_id
    return body


def refusal_body(bad: BadInput, position: Json, head: Head, now_us: int) -> Body:
    kind = KIND_OF_REQUEST.get(bad.kind or "")
    is_of_no_agent = kind is not None and kind.about in (About.POLICY, About.TRAIL)
    header = Header(
        kind=REFUSAL,
        event_id=bad.event_id or f"refusal-{unique_after(head.hash)}",
        agent_id=None if is_of_no_agent else bad.agent_id,
        principal=bad.principal,
        decision="refused",
        reasons=[bad.code],
        input=position,
    )
    reply = {
        "kind": bad.kind,
        "event_id": bad.event_id,
        "agent_id": bad.agent_id,
        "request_digest": bad.digest,
        "error": {"code": bad.code, "message": bad.message},
    }
    return Body(header, Content(reply=reply, sent_us=now_us))


def log_recovery_body() -> Body:
    return explained(Header(kind="log_recovery"), "The log takes writes again, after a failure.")


def clock_step_body(back_us: int) -> Body:
    explanation = f"The clock is {back_us / 1e6:,.0f} s behind its reading for the record before."
    return explained(Header(kind="clock_step"), explanation)


def new_tag() -> str:
    return os.urandom(12).hex()


def explained(header: Header, explanation: str, **more_of_reply: object) -> Body:
    return Body(header, Content(reply={"explanation": explanation, **more_of_reply}))
