"""Content is erased, on request or for its age, and the state forgets it."""

from wardstream.errors import Refusal
from wardstream.ledger.erasures import Erasure, id_tag, session_tag
from wardstream.ledger.notes import SigningKey
from wardstream.policy.document import Policy
from wardstream.policy.receivers.erasing import remembered_of
from wardstream.policy.receivers.trusting import is_receiver_id
from wardstream.policy.senders.ids import sender_digest
from wardstream.policy.state.forgetting import (
    Forgotten,
    forget_before,
    forget_receivers,
    forget_sessions,
    forget_subjects,
)
from wardstream.policy.state.holds import Holds, own_tag, refusal_for
from wardstream.streams.decide.bodies import expiry_body
from wardstream.streams.decide.clock import DAY_US
from wardstream.streams.decide.kinds.rules import ChainRules
from wardstream.streams.decide.partition import FORMAT_1_RETENTION_DAYS, Partition
from wardstream.topics.agents import is_among
from wardstream.topics.body import Body, Content, Header
from wardstream.topics.encoding import Json
from wardstream.topics.kinds import ERASURE
from wardstream.topics.requests import EraseRequest


def retention_body(partition: Partition, now_us: int, days_in_file: int | None) -> Body | None:
    """As soon as anything is surely too old, and from then on daily, since each one rewrites part of the archive."""
    revision, status = partition.revision, partition.status
    if revision is None:
        return None
    is_confirmed = revision.is_retention_unsure and days_in_file == FORMAT_1_RETENTION_DAYS
    if (days := days_in_file if is_confirmed else revision.policy.audit.retention_days) is None:
        return None
    older_than_us = partition.clock.after_reading(now_us).at_least_us - days * DAY_US
    if older_than_us <= status.retained_from_us + DAY_US * status.has_expired_any:
        return None
    before_us = max([older_than_us, *(held for real, held in status.held_times if real <= older_than_us)])
    explanation = f"Content older than audit.retention_days ({days}) is erased."
    if held := _held_lists(Holds.in_force([partition.tables])):
        explanation += " What is under legal hold stays."
    return Body(
        Header(kind=ERASURE, reasons=["retention"], erases={"before_us": before_us} | held),
        Content(older_than_us=older_than_us, reply={"explanation": explanation}),
    )


def _held_lists(holds: Holds) -> Json:
    lists = {
        "held_subjects": sorted({*holds.by_tag, *map(own_tag, holds.by_id.values())}),
        "held_agents": [*map(id_tag, holds.named("agent"))],
        "held_sessions": [*map(id_tag, holds.named("session"))],
    }
    return {name: tags for name, tags in lists.items() if tags}


def _answer(request: EraseRequest, partition: Partition, key: SigningKey | None) -> list[Body]:
    """The prompts that it reaches expire first."""
    senders = _senders_to_erase(request, partition)
    remembered = remembered_of(request.as_receiver, request.agents, partition.tables)
    if trusted_in := {session_tag(*session) for session in remembered.sessions}:
        request = request.model_copy(update={"calls_in": sorted({*request.calls_in, *trusted_in})})
    if not any(
        (senders, remembered.ids, request.sessions, request.calls_in, request.results_in, request.naming)
    ):
        return []
    if partition.tables.legal_holds:
        _refuse_if_held(request, senders, partition)
    sessions, calls_in = set(request.sessions), set(request.calls_in)
    expiries = []
    for agent_id, approval_id, approval in partition.tables.pending():
        tag = session_tag(agent_id, approval.session_id)
        is_open_call = approval.source_id is None and tag in calls_in
        if (agent_id, approval.source_id) in senders or tag in sessions or is_open_call:
            expiries.append(expiry_body(agent_id, approval_id, partition.tables))
    body = _requested_body(request, list(senders.values()), remembered.ids)
    if any(partition.tables.override_of(*key) == "blocked" for key in senders):
        body.content.reply |= {"unblocked": True}
    return [*expiries, body]


def _refuse_if_held(request: EraseRequest, senders: dict[tuple[str, str], str], partition: Partition) -> None:
    """Whoever asked has searched the archive for what is held. This is for what has happened since."""
    holds, checked = Holds.in_force([partition.tables]), set(request.holds_checked)
    for hold in holds.by_id.values():
        if hold.hold_id not in checked:
            raise Refusal(
                "legal_hold", f"this was not checked against legal hold {hold.hold_id}: erase again"
            )
    recent = {
        (seen.subject or "", seen.session) for seen in partition.window.entries().values() if seen.session
    }
    erased = set(senders.values())
    touched = {*request.sessions, *request.calls_in, *(session for tag, session in recent if tag in erased)}
    in_the_way = [holds.by_tag.get(tag) for tag, session in recent if session in touched]
    for (agent_id, _), tag in senders.items():
        held = [name for name in holds.named("session") if session_tag(agent_id, name) in touched]
        in_the_way.append(holds.on_record(agent_id, held[0] if held else "", tag))
    if found := next(filter(None, in_the_way), None):
        raise refusal_for(found)


def _senders_to_erase(request: EraseRequest, partition: Partition) -> dict[tuple[str, str], str]:
    """The subject's tag for each agent that knows the sender."""
    if request.salt is None:
        return {}
    subjects = partition.tables.subjects
    return {
        key: subjects[key].tag
        for key in subjects
        if sender_digest(request.salt, key[1]) == request.source_digest and is_among(key[0], request.agents)
    }


def _requested_body(request: EraseRequest, tags: list[str], receivers: list[str]) -> Body:
    of_sessions = {"sessions": request.sessions, "calls_in": request.calls_in}
    erases = {"subjects": [*tags, *request.naming]} | {
        name: values for name, values in of_sessions.items() if values
    }
    if tags:
        explanation = "A sender is erased, with the calls and results of their sessions."
    elif receivers:
        explanation = "A receiver is erased."
    elif request.naming:
        explanation = "The accesses and released holds that name a sender are erased."
    else:
        explanation = (
            "A session is erased."
            if request.sessions
            else "Calls and results of a sender's sessions are erased."
        )
    reply = {"explanation": explanation, "subjects": tags}
    content = Content(description=request.reason, results_in=request.results_in, reply=reply)
    if receivers:
        content.receivers = receivers
        content.reply |= {"receivers": sum(map(is_receiver_id, receivers)), "calls_in": request.calls_in}
    return Body(Header(kind=ERASURE, reasons=["request"], erases=erases), content)


def _fold(partition: Partition, body: Body) -> None:
    erasure, content, status = Erasure.in_header(vars(body.header)), body.content, partition.status
    status.erasure_seq = erasure.seq
    if content.receivers:
        forget_receivers(partition.tables, frozenset(content.receivers))
    if not erasure.before_us:
        _forget_on_request(partition, erasure, frozenset(content.results_in))
        return
    older_than_us = content.older_than_us or erasure.before_us
    forget_before(partition.tables, erasure.before_us)
    partition.window.drop_before(older_than_us)
    status.retained_from_us, status.has_expired_any = older_than_us, True
    status.held_times = [pair for pair in status.held_times if pair[0] > older_than_us]


def _forget_on_request(partition: Partition, erasure: Erasure, results_in: frozenset[str]) -> None:
    def forgotten_of(agent_id: str, session_id: str) -> Forgotten | None:
        tag = session_tag(agent_id, session_id)
        if tag in erasure.sessions:
            return "all"
        return "calls" if tag in erasure.calls_in else "results" if tag in results_in else None

    trust = (partition.revision.policy if partition.revision else Policy()).trust
    in_policy = {*trust.owners, *trust.contacts}
    if erasure.sessions or erasure.calls_in or results_in:
        forget_sessions(partition.tables, forgotten_of, in_policy)
    if erasure.subjects:
        forget_subjects(partition.tables, erasure.subjects, in_policy)
    partition.window.forget(erasure)


RULES = ChainRules(_fold, _answer)
