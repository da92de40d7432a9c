"""The gateway's own routes and token checks, called with no socket."""

from urllib.parse import unquote

from starlette.types import ASGIApp, Message

from wardstream.config import Config
from wardstream.errors import raise_if_refused
from wardstream.gateway.app import build_app
from wardstream.gateway.exchange import Service
from wardstream.gateway.tokens import Tokens
from wardstream.home import Home
from wardstream.sinks.clickhouse.archive import Archive
from wardstream.streams.pipeline import Pipeline
from wardstream.topics.encoding import Json, parse_object, to_json
from wardstream.trail.reader import Trail


def gateway_over(pipeline: Pipeline, home: Home, config: Config) -> ASGIApp:
    # Never opened: these requests read the decision log alone.
    archive = Archive(config.clickhouse, home)
    trail = Trail(
        pipeline.logs,
        archive,
        runs_sink=False,
        trim_every=config.storage.snapshot_every,
        failure_note=home.failed_verification,
    )
    return build_app(Service(pipeline, trail, Tokens(home)))


async def call_app(app: ASGIApp, token: str, method: str, target: str, fields: Json | None) -> Json:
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
        "headers": [(b"authorization", f"Bearer {token}".encode())],
    }
    await app(request, receive, send)
    return raise_if_refused(parse_object(bytes(answer)))
