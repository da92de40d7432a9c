"""One list of tokens for all gateways, by way of the topic `tokens`. It holds hashes, and no worker takes part.

Each home keeps a whole copy and writes whatever the topic lacks, so neither an old backup of a home nor an emptied
topic brings a revoked token back.
"""

import asyncio
import logging
import time
from contextlib import suppress
from typing import Self

import msgspec

from wardstream.errors import WardstreamError
from wardstream.gateway.tokens import Grant, Tokens, merged
from wardstream.ledger.log import LostState
from wardstream.streams.kafka.admin import has_topic
from wardstream.streams.kafka.cluster import Cluster
from wardstream.streams.kafka.reader import PATIENCE_SECONDS, kafka_failures
from wardstream.topics.names import Topic

logger = logging.getLogger(__name__)

ROUND_SECONDS = 1.0
LEAST_PAUSE_SECONDS = 0.05
TRUSTED_SECONDS = 60.0
WAIT_SECONDS = 3.0


class TokenSharing:
    def __init__(self, tokens: Tokens, cluster: Cluster) -> None:
        self._tokens, self._cluster = tokens, cluster
        self._topic = cluster.settings.topic(Topic.TOKENS)
        self._on_topic: dict[str, Grant] = {}
        self._read_to = 0
        self._is_wanted = asyncio.Event()
        self._next_round = asyncio.Event()

    @classmethod
    async def begun(cls, tokens: Tokens, cluster: Cluster) -> Self:
        sharing = cls(tokens, cluster)
        await sharing.share()
        return sharing

    async def learn(self) -> None:
        if not self._read_to and not await has_topic(self._cluster.settings, Topic.TOKENS):
            # To ask for it by name would make it, on a broker that creates topics by itself.
            raise LostState(
                f"Kafka has no topic {self._topic!r} for this user: run `wardstream topics create`"
            )
        asked_at = time.monotonic()
        start, end = await self._cluster.reader.bounds(Topic.TOKENS, 0)
        if end < self._read_to:
            self._forget()
        if end > self._read_to:
            read = [*self._on_topic.values()]
            async for messages in self._cluster.reader.read(Topic.TOKENS, 0, max(start, self._read_to), end):
                for message in messages:
                    try:
                        read.append(msgspec.json.decode(message.value or b"", type=Grant))
                    except (msgspec.DecodeError, UnicodeError):
                        logger.warning(
                            "message %d of %r is no token, and is skipped", message.offset, self._topic
                        )
            self._on_topic, self._read_to = merged(read, time.time()), end
        if news := _lacking(self._tokens.by_digest(), self._on_topic):
            await asyncio.to_thread(self._tokens.learn, news)
        self._tokens.current_until = asked_at + TRUSTED_SECONDS

    async def share(self) -> None:
        await self.learn()
        with kafka_failures(f"writing to {self._topic}"):
            async with asyncio.timeout(PATIENCE_SECONDS):
                send = self._cluster.producer.send
                news = _lacking(self._on_topic, self._tokens.by_digest())
                await asyncio.gather(
                    *[await send(self._topic, msgspec.json.encode(one), partition=0) for one in news]
                )

    async def keep_sharing(self) -> None:
        last_failure = None
        while True:
            await asyncio.sleep(LEAST_PAUSE_SECONDS)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._is_wanted.wait(), ROUND_SECONDS - LEAST_PAUSE_SECONDS)
            self._is_wanted.clear()
            this_round, self._next_round = self._next_round, asyncio.Event()
            try:
                await self.share()
                last_failure = None
            except (WardstreamError, OSError) as error:
                if str(error) != last_failure:
                    logger.error("tokens cannot be shared with the other gateways for now: %s", error)
                last_failure = str(error)
                self._forget()  # The topic may come back as a new one.
            this_round.set()

    async def next_round(self) -> None:
        """Waits a little for one that begins after now. However many wait, Kafka is asked once."""
        self._is_wanted.set()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._next_round.wait(), WAIT_SECONDS)

    def _forget(self) -> None:
        self._on_topic, self._read_to = {}, 0


def _lacking(copy: dict[str, Grant], other: dict[str, Grant]) -> list[Grant]:
    """What `other` would change in `copy`."""
    if copy == other:
        return []
    both = merged([*copy.values(), *other.values()], time.time())
    return [grant for digest, grant in both.items() if grant != copy.get(digest)]
