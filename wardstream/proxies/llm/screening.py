"""Before a turn is forwarded: scan what is new in it, and take out what is blocked, whether new or not."""

import asyncio
from collections.abc import Iterator
from functools import partial
from itertools import groupby, islice

from wardstream.client import AsyncClient, ResultBlocked
from wardstream.client.guarding.adapter import EARLIER_SPEAKER, WITHHELD_MESSAGE
from wardstream.client.guarding.call import scan
from wardstream.proxies.llm.memory import Key
from wardstream.proxies.llm.sessions import Session, recorded_id
from wardstream.proxies.llm.turns import Passage, Turn
from wardstream.topics.encoding import Json, json_digest
from wardstream.topics.requests import TOOL_RESULT

SCANS_AT_ONCE = 8


async def screen(turn: Turn, session: Session, client: AsyncClient, text_type: str) -> bool:
    """Edits the request in place, and returns whether it has changed."""
    who, memory = session.who, session.memory
    speaker = json_digest(who.speaker)
    latest = max((one.step for one in turn.passages if one.origin is None), default=0)
    repeats: dict[Key, int] = {}
    outcomes: dict[Key, Json] = {}
    passages: dict[Key, Passage] = {}
    for passage in turn.passages:
        # The same words said again, such as "yes", are another message.
        words = (passage.digest, passage.origin and (recorded_id(passage.origin.call_id) or ""))
        repeats[words] = count = repeats.get(words, 0) + 1
        passages[key := ("judged", who.agent, session.id, *words, count)] = passage
        outcome = None if turn.has_only_news else memory.get(key)
        is_unanswered = passage.origin is None and passage.step == turn.steps
        if outcome is not None and not (is_unanswered and outcome["speaker"] != speaker):
            outcomes[key] = outcome

    async def judge(key: Key) -> None:
        # Headers name only the latest speaker, who must not be taken to have said what others did.
        is_unnamed = who.is_speaker_from_headers and passages[key].step < latest
        sender = _sender_of(passages[key], session, EARLIER_SPEAKER if is_unnamed else who.speaker)
        outcomes[key] = await _outcome(passages[key], client, sender | session.ids) | {"speaker": speaker}
        memory.put(key, outcomes[key])

    for keys in _side_by_side({key: one for key, one in passages.items() if key not in outcomes}):
        # Each to its end, so that none is still under way when the turn is given up.
        for error in await asyncio.gather(*map(judge, keys), return_exceptions=True):
            if error is not None:
                raise error
    stopped = {key: outcome for key, outcome in outcomes.items() if outcome["removed"] or outcome["notice"]}
    edited = [_edit(passages[key], outcome, text_type) for key, outcome in stopped.items()]
    return any(edited)


def _side_by_side(new: dict[Key, Passage]) -> Iterator[list[Key]]:
    """The results of one reply's calls have no order. Messages have."""
    for _, alike in groupby(new, lambda key: key if new[key].origin is None else new[key].step):
        while keys := [*islice(alike, SCANS_AT_ONCE)]:
            yield keys


def _edit(passage: Passage, outcome: Json, text_type: str) -> bool:
    if outcome["removed"] and passage.cut([(start, end) for start, end in outcome["removed"]]):
        return True
    if outcome["notice"]:
        passage.withhold(outcome["notice"], text_type)
    return bool(outcome["notice"])


def _sender_of(passage: Passage, session: Session, speaker: Json) -> Json:
    if passage.origin is None:
        return speaker
    call_id, tool, _ = passage.origin
    tool = tool or (session.tool_of(call_id) if call_id else None)
    return {"channel_type": TOOL_RESULT, "tool": tool, "call_id": recorded_id(call_id)}


async def _outcome(passage: Passage, client: AsyncClient, sender: Json) -> Json:
    """What to cut out of it, and the notice that stands for all of it where no cut can be made."""

    def notice(cause: object) -> str:
        return WITHHELD_MESSAGE if passage.origin is None else f"wardstream withheld this result: {cause}"

    try:
        ((_, removed, block),) = await scan(partial(client.classify, **sender), lambda: [passage.text()])
    except ResultBlocked as blocked:
        return {"removed": [], "notice": notice(blocked)}
    if block is None:
        return {"removed": [] if passage.origin is None else removed, "notice": None}
    return {"removed": removed, "notice": notice(block.explanation)}
