"""Gating a call, and what a client is told while it waits."""

import asyncio
import itertools
import logging
from collections.abc import Awaitable, Callable

from wardstream.client import AsyncClient
from wardstream.client.guarding.call import GuardedCall, waiting_notice
from wardstream.client.guarding.unfinished import UnfinishedCalls
from wardstream.client.values.plain import arguments_of
from wardstream.proxies.mcp.messages import PROGRESS, as_id, meta_of, notification
from wardstream.topics.encoding import Json
from wardstream.topics.verdicts import GateVerdict

logger = logging.getLogger(__name__)

REMINDER_SECONDS = 5
# Progress must rise, and the server's own has yet to begin.
_PROGRESS_STEP = 1e-6


class ToolCall(GuardedCall[None]):
    """A client gives each try a new id, so one that stopped while it was held lends its own to the next."""

    def __init__(
        self,
        request: Json,
        given: Json,
        fields: Json,
        wait: float,
        unfinished: UnfinishedCalls,
        tell_client: Callable[[Json], Awaitable[None]],
    ) -> None:
        self._request, self._unfinished, self._tell_client = request, unfinished, tell_client
        self.fields, self._given = fields, given
        params = request["params"]
        is_continued = "requestState" in params or "inputResponses" in params
        self._round = [params.get("requestState")] if is_continued else []
        self._reminding: asyncio.Task[None] | None = None
        super().__init__(fields, unfinished.take(self._described), wait, self._announce_hold)

    @property
    def is_held(self) -> bool:
        return self._reminding is not None and not self._reminding.done()

    def arguments(self) -> Json:
        return arguments_of(self._given.items())

    async def gate(self, client: AsyncClient) -> None:
        """Returns only if the call may go to the server."""
        try:
            with self._resumable():
                await self.admit(client)
        finally:
            if self._reminding is not None:
                self._reminding.cancel()

    def set_aside(self) -> None:
        self._unfinished.keep(self._described, self.call_id)

    def continue_with(self, state: object) -> None:
        """The server wants input first. The call that brings it is this one still, and needs no second approval."""
        self._round = [state]
        self.set_aside()

    def _described(self) -> object:
        return [self.fields, self._given, self._round]

    async def _announce_hold(self, verdict: GateVerdict) -> None:
        logger.warning("%s", text := waiting_notice(verdict))
        self._reminding = asyncio.create_task(self._remind(f"wardstream: {text}"))

    async def _remind(self, text: str) -> None:
        """A client may show it, and start its timeout again."""
        token = as_id(meta_of(self._request).get("progressToken"))
        for count in itertools.count():
            if token is not None:
                params = {"progressToken": token, "progress": count * _PROGRESS_STEP, "message": text}
                await self._tell_client(notification(PROGRESS, params))
            await asyncio.sleep(REMINDER_SECONDS)
