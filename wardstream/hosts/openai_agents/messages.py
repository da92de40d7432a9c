"""The user's messages in a run's input, which the SDK has joined to its `Session`'s history.

A `Session` stores a message before any guardrail sees it, so one that was blocked comes back in every later run.
An agent cannot reach the `Session`. It knows such a message by the lack of an answer, and hides it from the model.
"""

from collections import OrderedDict
from itertools import pairwise
from typing import Any
from weakref import WeakKeyDictionary

from wardstream.client.asynchronous import AsyncClient
from wardstream.client.guarding.adapter import (
    EARLIER_SPEAKER,
    WITHHELD_MESSAGE,
    aside_of,
    blocked_among,
    expose,
)
from wardstream.topics.encoding import Json, json_digest

OUTCOMES_REMEMBERED = 65_536

_outcomes_of: WeakKeyDictionary[AsyncClient, OrderedDict[str, bool]] = WeakKeyDictionary()


async def is_askers_blocked(items: list[Json], fields: Json, client: AsyncClient) -> bool:
    """Only the last message is the asker's. One before it may be left from a run of someone else's."""
    if not (spoken := _spoken(items)) or items[spoken[-1]].get("role") != "user":
        return False
    text = _text_of(items[spoken[-1]]["content"])
    return _remember(client, _key(text, fields), bool(await blocked_among([text], fields, client)))


async def withhold_unanswered(items: list[Json], fields: Json, client: AsyncClient) -> None:
    """Replaces those that are blocked, in the list that the model is about to read."""
    for place, following in pairwise(_spoken(items)):
        is_unanswered = items[place].get("role") == items[following].get("role") == "user"
        if is_unanswered and await _was_blocked(_text_of(items[place]["content"]), fields, client):
            items[place] = {"role": "user", "content": WITHHELD_MESSAGE}


async def _was_blocked(text: str, fields: Json, client: AsyncClient) -> bool:
    if (known := _outcomes_of.get(client, OrderedDict()).get(key := _key(text, fields))) is not None:
        return known
    await expose(fields, client)
    # Apart, or whoever wrote it would count as the session's latest speaker.
    stranger = fields | EARLIER_SPEAKER | {"session_id": aside_of(fields["session_id"])}
    return _remember(client, key, bool(await blocked_among([text], stranger, client)))


def _remember(client: AsyncClient, key: str, is_blocked: bool) -> bool:
    outcomes = _outcomes_of.setdefault(client, OrderedDict())
    outcomes[key] = is_blocked
    if len(outcomes) > OUTCOMES_REMEMBERED:
        outcomes.popitem(last=False)
    return is_blocked


def _key(text: str, fields: Json) -> str:
    return json_digest([fields["agent_id"], fields["session_id"], text])


def _spoken(items: list[Json]) -> list[int]:
    return [place for place, item in enumerate(items) if item.get("role") not in ("system", "developer")]


def _text_of(content: str | list[Any]) -> str:
    """Text inside its attachments is left there, or it would count as the owner's words."""
    return (
        content if isinstance(content, str) else "\n".join(part["text"] for part in content if "text" in part)
    )
