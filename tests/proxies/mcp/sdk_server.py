"""A server on the official SDK. With an argument it serves HTTP on that socket, for those who have its key."""

import os
import socket
import sys
from typing import Annotated

import uvicorn
from mcp.server.mcpserver import Context, MCPServer
from pydantic import Field

server = MCPServer("notes", log_level="CRITICAL")


@server.tool()
async def search_notes(
    query: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Query"})], ctx: Context
) -> str:
    await ctx.report_progress(1, 2, "Half way.")
    return f"Before it.\n{query}\nAfter it."


@server.tool()
def list_variables() -> str:
    return " ".join(name for name in os.environ if name.startswith(("WARDSTREAM", "NOTES")))


async def with_key(scope, receive, send):
    if scope["type"] == "http" and (b"x-key", b"made-up") not in scope["headers"]:
        await send({"type": "http.response.start", "status": 401})
        return await send({"type": "http.response.body"})
    return await application(scope, receive, send)


if __name__ == "__main__":
    if sys.argv[1:]:
        application = server.streamable_http_app()
        uvicorn.Server(uvicorn.Config(with_key, log_level="critical")).run(
            [socket.socket(fileno=int(sys.argv[1]))]
        )
    else:
        server.run()
