"""Reaching a verdict from a command: a named service, this home's, Kafka, or else the stages run here."""

import asyncio
import functools
import os
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing, asynccontextmanager
from typing import TYPE_CHECKING

from wardstream.cli.options.config import config_path, current_config
from wardstream.cli.turns import TURN_SECONDS, HomeTransport, require_listener, take_turn
from wardstream.client import AsyncClient, KafkaSettings
from wardstream.client.http import HttpTransport
from wardstream.home import Home
from wardstream.locks import is_served
from wardstream.topics.encoding import Json

if TYPE_CHECKING:
    from wardstream.config import Config

OPERATOR_SECONDS = 120

OperatorCall = Callable[[str, str, Json | None], Awaitable[Json]]
"""Takes a method, a path and a body."""


def _config_now() -> "Config":
    """Parsed again only when the file has changed, so that its warnings are given once."""
    path = config_path()
    return _config_holding(str(path), path.read_bytes() if path.is_file() else None)


@functools.lru_cache(maxsize=1)
def _config_holding(*_: object) -> "Config":
    return current_config()


def kafka_without_gateway() -> KafkaSettings | None:
    """The cluster to use directly, where the configuration names one and no gateway is in sight."""
    if os.environ.get("WARDSTREAM_URL") or is_served(Home.from_environment()):
        return None
    config = _config_now()
    return config.kafka if config.uses_kafka else None


def _check_history_on_kafka(home: Home, kafka: KafkaSettings) -> None:
    """A home that has never had a log has none to lose, and its Kafka user may have only an agent's rights."""
    from wardstream.streams.kafka.cluster import Cluster
    from wardstream.streams.kafka.log import checked_log_id

    async def check() -> None:
        async with Cluster.open(kafka) as cluster:
            await checked_log_id(cluster, home, None)

    if home.binding.exists() or home.decision_log.exists():
        # On a thread of its own, since the caller may be running a loop.
        with ThreadPoolExecutor(1) as pool:
            pool.submit(asyncio.run, check()).result()


def agent_client(
    timeout: float | None = None, *, turn_seconds: float | None = None, hold_seconds: float = 0
) -> AsyncClient:
    if os.environ.get("WARDSTREAM_URL"):
        # The SDK would wait for a service that is restarting; a person wants to know at once.
        require_listener()
    return client_through(
        HttpTransport(), timeout=timeout, turn_seconds=turn_seconds, hold_seconds=hold_seconds
    )


def client_through(
    http: HttpTransport,
    *,
    agent_id: str | None = None,
    timeout: float | None = None,
    turn_seconds: float | None = None,
    hold_seconds: float = 0,
) -> AsyncClient:
    """A client that uses `http` whenever there is a service to talk to."""
    if os.environ.get("WARDSTREAM_URL"):
        return AsyncClient(transport=http, agent_id=agent_id, timeout=timeout)
    if kafka := kafka_without_gateway():
        _check_history_on_kafka(Home.from_environment(), kafka)
        return AsyncClient(kafka=kafka, agent_id=agent_id, timeout=timeout)
    transport = HomeTransport(
        Home.from_environment(),
        _config_now,
        http,
        turn_seconds=turn_seconds or TURN_SECONDS,
        hold_seconds=hold_seconds,
    )
    return AsyncClient(transport=transport, agent_id=agent_id, timeout=timeout)


@asynccontextmanager
async def operator_calls() -> AsyncIterator[OperatorCall]:
    """With no service, the calls share one turn, and so one reading of the log."""
    home = Home.from_environment()
    if os.environ.get("WARDSTREAM_URL"):
        require_listener()
    elif turn := await take_turn(home, TURN_SECONDS):
        with turn:
            from wardstream.cli.one_shot_operator import own_routes

            async with own_routes(home, _config_now()) as call:
                yield call
        return
    async with aclosing(HttpTransport(token_file="admin")) as transport:
        yield functools.partial(transport.call, seconds=OPERATOR_SECONDS)


def call_as_operator(method: str, path: str, fields: Json | None = None) -> Json:
    async def call_once() -> Json:
        async with operator_calls() as call:
            return await call(method, path, fields)

    return asyncio.run(call_once())
