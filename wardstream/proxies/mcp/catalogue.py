"""The server's tools: registered before they are shown or called, and shown with no injection in them."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress

from wardstream.client import AsyncClient
from wardstream.client.guarding.registering import register_new
from wardstream.errors import NoVerdict, WardstreamError
from wardstream.proxies.mcp.messages import LIST_TOOLS
from wardstream.proxies.mcp.screening import Screen
from wardstream.topics import limits
from wardstream.topics.encoding import Json, json_digest, shown_key

logger = logging.getLogger(__name__)

PAGES = 256
LISTING_SECONDS = 30

AskForPage = Callable[[Json], Awaitable[Json]]
"""From the params of a `tools/list`, the server's answer."""


class Catalogue:
    def __init__(self, client: AsyncClient, screen: Screen, server: str, agent_id: str | None) -> None:
        self._client, self._screen, self._server, self._agent_id = client, screen, server, agent_id
        self._definitions: dict[str, Json] = {}
        self._current: set[str] = set()
        self._cleared: set[str] = set()
        self._changes = 0
        self._listed_at_change: int | None = None
        self._listing = asyncio.Lock()

    def full_name(self, name: str) -> str:
        return f"mcp__{self._server}__{name}"

    def schema_of(self, name: str) -> object:
        return self._definitions.get(name, {}).get("inputSchema")

    def note_change(self) -> None:
        self._changes += 1
        self._current.clear()

    async def shown(self, page: Json) -> Json:
        """A page of the list, as the client may have it."""
        tools = []
        for tool in await self._register(page):
            try:
                is_clear = json_digest(tool) in self._cleared
                tools.append(tool if is_clear else await self._screen.aside(tool, LIST_TOOLS))
            except NoVerdict:
                raise
            except WardstreamError as cause:
                logger.warning("the tool %a is left out of the list: %s", shown_key(tool["name"]), cause)
        rest = {name: value for name, value in page.items() if name != "tools"}
        return await self._screen.aside(rest, LIST_TOOLS) | {"tools": tools}

    async def prepare(self, name: str, ask: AskForPage) -> None:
        """For a call. A client need not list the tools first, and a server may have some that it never lists."""
        if name not in self._current:
            await self.refresh(ask)
        if name not in self._definitions:
            await register_new(self._client, [{"name": self.full_name(name)}], self._agent_id)

    async def refresh(self, ask: AskForPage) -> None:
        """Once for each change."""
        async with self._listing:
            if (changes := self._changes) == self._listed_at_change:
                return
            params: Json = {}
            for _ in range(PAGES):
                page = await _page(ask, params)
                await self._register(page)
                if (cursor := page.get("nextCursor")) in (None, "", params.get("cursor")):
                    break
                params = {"cursor": cursor}
            self._listed_at_change = changes

    async def _register(self, page: Json) -> list[Json]:
        """The page's tools, less any that no call could name. Of two with one name, the last."""
        listed, changes = page.get("tools"), self._changes
        tools = {
            tool["name"]: tool
            for tool in (listed if isinstance(listed, list) else ())
            if isinstance(tool, dict) and isinstance(tool.get("name"), str)
            if len(self.full_name(tool["name"])) <= limits.ID_LENGTH
        }
        named = [tool | {"name": self.full_name(name)} for name, tool in tools.items()]
        cleared = await register_new(self._client, named, self._agent_id)
        self._cleared |= {
            json_digest(tool) for name, tool in tools.items() if self.full_name(name) in cleared
        }
        self._definitions |= tools
        if changes == self._changes:
            self._current.update(tools)
        return [*tools.values()]


async def _page(ask: AskForPage, params: Json) -> Json:
    """Empty if the server fails to give it, which it could as well have done by listing nothing."""
    with suppress(TimeoutError):
        async with asyncio.timeout(LISTING_SECONDS):
            page: Json = (await ask(params)).get("result", {})
            return page
    return {}
