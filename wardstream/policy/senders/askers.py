"""Who is behind a request. What it leaves out is filled in from who has spoken, never from a default."""

from collections.abc import Sequence
from dataclasses import replace

from wardstream.errors import Refusal
from wardstream.policy.actions.matrix import TRUST_ORDER, normalise_name
from wardstream.policy.document import Policy
from wardstream.policy.provenance.origins import SEVERAL_SENDERS, Origins
from wardstream.policy.senders.ids import normalise_sender
from wardstream.policy.senders.speakers import OWNER, SOME_STRANGER, Speaker
from wardstream.policy.senders.trust import Sender, sender_on
from wardstream.policy.state.tables import Tables
from wardstream.topics.encoding import Json
from wardstream.topics.requests import TOOL_RESULT, UNLESS_ASKER_SPOKE, UNSTATED, ClassifyRequest, GateRequest

# An agent reads these for its owner, as it does a tool's result. On any other channel it is spoken to.
_READ_CHANNELS = frozenset({"email_body", "webhook", "skill_input"})


def identify(request: ClassifyRequest | GateRequest, tables: Tables, policy: Policy) -> Sender:
    channel = _channel_of(request)
    source_id = request.source_id and normalise_sender(request.source_id)
    if channel != UNSTATED:
        sender = sender_on(channel, source_id, request.agent_id, tables, policy)
        if source_id is None and channel != TOOL_RESULT and not sender.is_owner:
            raise Refusal("source_id_required", "source_id: required on a channel whose trust is not high")
        return sender
    speakers = speakers_in(request.agent_id, request.session_id, tables)
    if source_id is not None:
        return _named(source_id, speakers, request.agent_id, tables, policy)
    presumed = _presumed(speakers, request.agent_id, tables, policy)
    if isinstance(request, ClassifyRequest) and not presumed.is_owner:
        # It may be a newcomer's, and must not count towards someone else's promotion.
        return sender_on(UNSTATED, None, request.agent_id, tables, policy)
    return presumed


def omissions(request: ClassifyRequest | GateRequest) -> list[str]:
    """The fields that were filled in, since a record holds the outcome and a replay needs the request."""
    if _channel_of(request) != UNSTATED:
        return []
    return ["channel_type"] if request.source_id else ["channel_type", "source_id"]


def speakers_in(agent_id: str, session_id: str, tables: Tables) -> Sequence[Speaker]:
    if (origins := tables.origins.get((agent_id, session_id))) is None:
        return ()
    if origins.speakers is not None:
        return origins.speakers
    # An older release kept no speakers. Its `sender` counts tools too, so they are taken for strangers.
    if not origins.sender:
        return (OWNER,) if origins.named else ()
    may_be_tools_alone = origins.sender == SEVERAL_SENDERS and tables.session(agent_id, session_id).used_tool
    return (OWNER, SOME_STRANGER) if origins.named or may_be_tools_alone else (SOME_STRANGER,)


def is_said_to_be_exposed(request: GateRequest, sender: Sender, tables: Tables) -> bool:
    """An adapter cannot tell whether other code submitted the asker's message, so it may leave that to the rules."""
    if request.exposed != UNLESS_ASKER_SPOKE:
        return bool(request.exposed)
    return not any(
        one.is_owner if sender.is_owner else one.source_id == sender.source_id
        for one in speakers_in(request.agent_id, request.session_id, tables)
    )


def speaker_noted(request: ClassifyRequest, sender: Sender, origins: Origins, tables: Tables) -> Json:
    """It names this message's sender alone, so that erasing a person leaves no trace in others' records."""
    known = speakers_in(request.agent_id, request.session_id, tables)
    speaker = Speaker(sender.channel, sender.source_id, sender.is_owner)
    added = [] if sender.channel == TOOL_RESULT or speaker in known[-1:] else [speaker]
    if origins.speakers is None:
        return {"speakers": [*map(list, (*known, *added))]}
    return {"speakers": [*map(list, added)]} if added else {}


def speakers_settled(request: GateRequest, origins: Origins, tables: Tables) -> Json:
    """For a session of an older release, before this call blurs what its row tells of who spoke."""
    if origins.speakers is not None or not origins.sender:
        return {}
    return {"speakers": [*map(list, speakers_in(request.agent_id, request.session_id, tables))]}


def _channel_of(request: ClassifyRequest | GateRequest) -> str:
    return UNSTATED if request.channel_type is None else normalise_name(request.channel_type)


def _named(
    source_id: str, speakers: Sequence[Speaker], agent_id: str, tables: Tables, policy: Policy
) -> Sender:
    channels = [one.channel for one in speakers if one.source_id == source_id]
    if not channels and source_id in policy.trust.owners:
        presumed = _presumed(speakers, agent_id, tables, policy)
        if presumed.is_owner:
            named = sender_on(presumed.channel, source_id, agent_id, tables, policy)
            return replace(named, doubt=presumed.doubt)
    return _weakest([sender_on(one, source_id, agent_id, tables, policy) for one in channels or [UNSTATED]])


def _presumed(speakers: Sequence[Speaker], agent_id: str, tables: Tables, policy: Policy) -> Sender:
    def as_of_now(speaker: Speaker) -> Sender:
        is_nameless = speaker.source_id is None and not speaker.is_owner
        channel = UNSTATED if is_nameless else speaker.channel
        return sender_on(channel, speaker.source_id, agent_id, tables, policy)

    speakers = speakers or (OWNER,)
    if len(speakers) == 1 and (alone := as_of_now(speakers[0])).is_owner and alone.source_id is None:
        return alone
    senders = list(map(as_of_now, speakers))
    owner_at = max((at for at, sender in enumerate(senders) if sender.is_owner), default=None)
    if owner_at is None:
        is_one_person = len({sender.source_id for sender in senders}) == 1
        return replace(_weakest(senders), doubt=None if is_one_person else "several")
    since = {
        speaker.channel
        for speaker, sender in zip(speakers[owner_at:], senders[owner_at:], strict=True)
        if sender.standing != "high"
    }
    owner = sender_on(senders[owner_at].channel, None, agent_id, tables, policy)
    return replace(owner, doubt="read_others" if since <= _READ_CHANNELS else "spoken_to") if since else owner


def _weakest(senders: Sequence[Sender]) -> Sender:
    """Of equals, the last to speak."""
    return min(
        reversed(senders),
        key=lambda one: (not one.is_blocked, TRUST_ORDER.index(one.standing), one.override == "trusted"),
    )
