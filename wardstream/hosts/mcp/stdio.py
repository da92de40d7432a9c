"""MCP's stdio transport, less the messages that repeat a key. The SDK would keep the last value in silence."""

import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import anyio
from mcp import types
from mcp.server.stdio import stdio_server
from mcp.shared.message import SessionMessage

from wardstream.topics.encoding import RepeatedKey, refuse_repeated_keys


@asynccontextmanager
async def checked_stdio() -> AsyncIterator[tuple[Any, Any]]:
    async def lines() -> AsyncIterator[str]:
        async for data in anyio.wrap_file(sys.stdin.buffer):
            try:
                refuse_repeated_keys(line := data.decode(errors="replace"))
            except RepeatedKey as refusal:
                await outgoing.send(SessionMessage(_error_for(refusal)))
            else:
                yield line

    stdin: Any = lines()  # The SDK only iterates over it.
    async with stdio_server(stdin) as (incoming, outgoing):
        yield incoming, outgoing


def _error_for(refusal: RepeatedKey) -> types.JSONRPCError:
    given = refusal.sent.get("id")
    error = types.ErrorData(code=types.INVALID_REQUEST, message=f"No verdict: {refusal}.")
    return types.JSONRPCError(jsonrpc="2.0", id=given if type(given) in (int, str) else None, error=error)
