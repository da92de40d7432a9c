"""A scan whose client has left. The agent may have read the text all the same, so its session is marked instead."""

import asyncio
from contextlib import suppress
from typing import Any

from fastapi import Request

from wardstream.errors import WardstreamError
from wardstream.gateway.scans import Scan
from wardstream.streams.pipeline import Pipeline
from wardstream.topics.names import Topic
from wardstream.topics.requests import UnscannedRequest

GRACE_SECONDS = 2.0
"""Most scans end within it and need no mark, and a client that only timed out sends the message again."""


async def is_abandoned(asking: asyncio.Task[Any], request: Request) -> bool:
    """Returns when `asking` is done, or a little after the client has left. The request's body has been read."""
    leaving = asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait([asking, leaving], return_when=asyncio.FIRST_COMPLETED)
    finally:
        leaving.cancel()
    if not asking.done():
        await asyncio.wait([asking], timeout=GRACE_SECONDS)
    return not asking.done()


async def drop_scan(asking: asyncio.Task[Any], pipeline: Pipeline, scan: Scan) -> bool:
    """False where the mark cannot be recorded, and so the scan goes on."""
    names = ("event_id", "agent_id", "session_id", "tool")
    mark = {name: scan.fields[name] for name in names if name in scan.fields}
    try:
        reply = await pipeline.ask(Topic.ACTIONS, UnscannedRequest.kind, mark, principal=scan.principal)
    except WardstreamError:
        return False
    if reply["replayed"]:
        return False  # An earlier mark under this id may have been cleared since.
    asking.cancel()
    scan.has_ended.set()
    # The same event on the message's own road stops a worker's scan, and makes no second record.
    with suppress(WardstreamError):
        await pipeline.ask(Topic.MESSAGES, UnscannedRequest.kind, mark, principal=scan.principal)
    return True
