"""mcp and start: the MCP server, on standard input and output."""

import asyncio

import click

from wardstream.cli.options.config import config_option
from wardstream.cli.options.connection import agent_transport
from wardstream.client import AsyncClient
from wardstream.client.http import HttpTransport
from wardstream.errors import Refusal
from wardstream.topics.encoding import Json
from wardstream.topics.requests import ConfirmRequest


class _RelayOnly(HttpTransport):
    """A gateway takes a confirm with an approver's token as the approver's own, so none is sent with one."""

    async def ask(self, kind: str, fields: Json, seconds: float) -> Json:
        if kind == ConfirmRequest.kind and await self._may_approve(seconds):
            raise Refusal(
                "forbidden", "this MCP server has an approver's token and relays nothing; give it an agent's"
            )
        return await super().ask(kind, fields, seconds)

    async def _may_approve(self, seconds: float) -> bool:
        try:
            await self.call("GET", "/v1/approvals?limit=1", seconds=seconds)
        except Refusal as refusal:
            if refusal.code != "forbidden":
                raise
            return False
        return True


def _server_command(name: str, summary: str) -> click.Command:
    @click.command(name, help=summary)
    @click.option("--agent", "agent_id", metavar="ID", help="The agent_id of every call. Default: default.")
    @config_option
    def command(agent_id: str | None) -> None:
        from wardstream.hosts.mcp.server import serve_stdio

        async def run() -> None:
            async with AsyncClient(
                transport=await agent_transport(_RelayOnly()), agent_id=agent_id
            ) as client:
                await serve_stdio(client)

        asyncio.run(run())

    return command


mcp = _server_command("mcp", "Offer classify, gate, confirm and health to a model, over MCP on stdio.")
start = _server_command("start", "The same as `mcp`, under ClawStrike's name for it.")
