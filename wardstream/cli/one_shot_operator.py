"""An operator's request with no service: the gateway's own routes and token checks, called in this process."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial
from urllib.parse import unquote

from starlette.types import ASGIApp, Message

from wardstream.cli.one_shot import running_stages
from wardstream.client.http import service_token
from wardstream.config import Config
from wardstream.errors import raise_if_refused
from wardstream.gateway.app import build_app
from wardstream.gateway.exchange import Service
from wardstream.gateway.tokens import Tokens
from wardstream.home import Home
from wardstream.sinks.clickhouse.archive import Archive
from wardstream.topics.encoding import Json, parse_object, to_json
from wardstream.trail.reader import Trail


@asynccontextmanager
async def own_routes(
    home: Home, config: Config
) -> AsyncIterator[Callable[[str, str, Json | None], Awaitable[Json]]]:
    """The caller holds the home's lock."""
    async with running_stages(home, config) as pipeline:
        # Never opened: these requests read the decision log alone.
        archive = Archive(config.clickhouse, home)
        trail = Trail(pipeline.logs, archive, runs_sink=False, trim_every=config.storage.snapshot_every)
        yield partial(_call, build_app(Service(pipeline, trail, Tokens(home))))


async def _call(app: ASGIApp, method: str, target: str, fields: Json | None) -> Json:
    answer = bytearray()

    async def receive() -> Message:
        return {"type": "http.request", "body": b"" if fields is None else to_json(fields)}

    async def send(message: Message) -> None:
        answer.extend(message.get("body", b""))

    path, _, query = target.partition("?")
    request = {
        "type": "http",
        "method": method,
        "path": unquote(path),
        "query_string": query.encode(),
        "headers": [(b"authorization", f"Bearer {service_token(None, 'admin')}".encode())],
    }
    await app(request, receive, send)
    return raise_if_refused(parse_object(bytes(answer)))
