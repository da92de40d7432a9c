"""Reaching the running service from a command."""

import asyncio
import os
import socket
from contextlib import aclosing
from urllib.parse import urlsplit

from wardstream.cli.common import current_config
from wardstream.client import AsyncClient, KafkaSettings
from wardstream.client.http import HttpTransport, service_url
from wardstream.errors import NoVerdict
from wardstream.home import Home
from wardstream.locks import is_served
from wardstream.topics.encoding import Json

OPERATOR_SECONDS = 120


def require_service() -> None:
    """The SDK would wait for a service that is restarting; a person wants to know at once."""
    url = service_url()
    parts = urlsplit(url)
    if not os.environ.get("WARDSTREAM_URL") and not is_served(Home.from_environment()):
        raise NoVerdict("no service is running: start `wardstream serve`, or set WARDSTREAM_URL")
    try:
        socket.create_connection(
            (parts.hostname, parts.port or (443 if parts.scheme == "https" else 80)), 5
        ).close()
    except OSError as error:
        raise NoVerdict(f"cannot reach the service at {url}: {error.strerror or error}") from None


def kafka_without_gateway() -> KafkaSettings | None:
    """The cluster to use directly, where the configuration names one and no gateway is in sight."""
    if os.environ.get("WARDSTREAM_URL") or is_served(Home.from_environment()):
        return None
    config = current_config()
    return config.kafka if config.uses_kafka else None


def agent_client(timeout: float | None = None) -> AsyncClient:
    kafka = kafka_without_gateway()
    if kafka is None:
        require_service()
    return AsyncClient(kafka=kafka, timeout=timeout)


def call_as_operator(method: str, path: str, fields: Json | None = None) -> Json:
    async def call() -> Json:
        async with aclosing(HttpTransport(token_file="admin")) as transport:
            return await transport.call(method, path, fields, seconds=OPERATOR_SECONDS)

    require_service()
    return asyncio.run(call())
