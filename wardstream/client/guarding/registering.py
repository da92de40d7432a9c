"""Registering a guarded tool before its first call, and again when its definition changes."""

import asyncio
import logging
import time
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from weakref import WeakKeyDictionary

from wardstream.client.asynchronous import AsyncClient
from wardstream.errors import Refusal
from wardstream.topics import limits
from wardstream.topics.encoding import Json, json_digest, to_json
from wardstream.topics.requests import ToolsRequest, parse_request

logger = logging.getLogger(__name__)

DEFINITIONS_REMEMBERED = 65_536
SECONDS_BETWEEN_TRIES = 300
# From an older gateway, from older workers, and from a decide worker that is older than the classify worker.
_NOT_KNOWN_THERE = ("not_found", "wrong_topic", "internal_error")


class _Registered:
    def __init__(self) -> None:
        self.digests: OrderedDict[tuple[str | None, str], None] = OrderedDict()
        self.under_way: dict[str | None, asyncio.Event] = {}
        self.next_try = 0.0


_of_client: WeakKeyDictionary[AsyncClient, _Registered] = WeakKeyDictionary()


async def register_new(client: AsyncClient, tools: Sequence[Json], agent_id: str | None) -> set[str]:
    """It raises as a gate does, since a tool's profile may be stricter than none. An older service has none.

    It gives the names of those that were scanned just now, whole, and are not suspicious.
    """
    cleared: set[str] = set()
    known = _of_client.setdefault(client, _Registered())
    given = {_digest(tool): tool for tool in {tool["name"]: tool for tool in tools}.values()}
    while new := {key: tool for key, tool in given.items() if (agent_id, key) not in known.digests}:
        if time.monotonic() < known.next_try:
            return cleared
        if (other := known.under_way.get(agent_id)) is None:
            break
        await other.wait()
    else:
        return cleared
    ended = known.under_way[agent_id] = asyncio.Event()
    try:
        sent = [*map(_within_limits, new.values())]
        whole = {tool["name"] for tool, one in zip(new.values(), sent, strict=True) if one is tool}
        for batch in _batches(sent):
            if (verdict := await client.register_tools(batch, agent_id=agent_id)).findings:
                logger.warning("%s", verdict.explanation)
            cleared |= whole.intersection(tool.name for tool in verdict.tools if not tool.is_suspicious)
        known.digests.update(dict.fromkeys((agent_id, key) for key in new))
        while len(known.digests) > DEFINITIONS_REMEMBERED:
            known.digests.popitem(last=False)
    except Refusal as refusal:
        if refusal.code not in _NOT_KNOWN_THERE:
            raise
        logger.info("the service takes no tool definitions, so it infers no profiles: %s", refusal.message)
        known.next_try = time.monotonic() + SECONDS_BETWEEN_TRIES
    finally:
        del known.under_way[agent_id]
        ended.set()
    return cleared


def _digest(tool: Json) -> str:
    try:
        return json_digest(tool)
    except (TypeError, ValueError, RecursionError):
        return json_digest(str(tool["name"]))


def _within_limits(tool: Json) -> Json:
    """A definition that cannot be sent must neither break its tool nor make it look harmless."""
    try:
        parse_request(ToolsRequest.kind, {"tools": [tool]})
    except (Refusal, TypeError, ValueError, RecursionError):
        logger.warning("the definition of %a cannot be registered, so it stays high-risk", tool["name"])
        return {"name": tool["name"], "annotations": {"destructiveHint": True}}
    return tool


def _batches(tools: Sequence[Json]) -> Iterator[list[Json]]:
    batch: list[Json] = []
    size = 0
    for tool in tools:
        own_size = len(to_json(tool)) + 2
        if batch and (size + own_size > limits.TOOLS_SIZE or len(batch) == limits.TOOLS_A_REQUEST):
            yield batch
            batch, size = [], 0
        batch.append(tool)
        size += own_size
    yield batch
