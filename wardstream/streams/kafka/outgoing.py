"""A gateway checks a request and encodes it for its topic. The pool does that for a large one."""

import asyncio
from functools import partial
from weakref import WeakValueDictionary

from wardstream.streams.pool.processes import Pool
from wardstream.streams.pool.sizes import READ_INLINE, is_larger
from wardstream.topics.encoding import Json
from wardstream.topics.events import Gateway, as_id
from wardstream.topics.names import Topic
from wardstream.topics.requester import Encoded, encode
from wardstream.topics.requests import DEFAULT_AGENT, parse_request


class Encoder:
    def __init__(self, pool: Pool, inbox: int) -> None:
        self._pool = pool
        self._inbox = inbox
        self._turns: WeakValueDictionary[tuple[Topic, str], asyncio.Lock] = WeakValueDictionary()
        """For each agent with a request in the pool, so that its later ones do not go past it."""

    async def encode(
        self, topic: Topic, kind: str, fields: Json, principal: str | None, gateway: Gateway | None
    ) -> Encoded:
        job = partial(_check_and_encode, kind, fields, self._inbox, principal, gateway)
        line = (topic, as_id(fields.get("agent_id")) or DEFAULT_AGENT)
        is_large = topic != Topic.CONTROL and is_larger(READ_INLINE, fields)
        if not (is_large or line in self._turns):
            return job()
        async with self._turns.setdefault(line, asyncio.Lock()):
            return await self._pool.run_anywhere(job) if is_large else job()


def _check_and_encode(
    kind: str, fields: Json, inbox: int, principal: str | None, gateway: Gateway | None
) -> Encoded:
    parse_request(kind, fields)
    return encode(kind, fields, inbox, principal, gateway)
