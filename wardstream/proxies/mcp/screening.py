"""Scanning what a server says, before the client gets any of it."""

from collections import OrderedDict

from wardstream.client import AsyncClient, ResultBlocked
from wardstream.client.guarding.adapter import aside_of
from wardstream.client.guarding.call import Scanned, scan
from wardstream.client.values.cutting import CannotCut
from wardstream.errors import WardstreamError
from wardstream.proxies.mcp.results import Reading, has_words
from wardstream.topics.encoding import Json, json_digest
from wardstream.topics.requests import TOOL_RESULT
from wardstream.topics.verdicts import ClassifyVerdict

ASIDES_REMEMBERED = 4096


class Screen:
    """Its methods raise `WardstreamError` for what must be withheld.

    `client` must not be the one that gates: no call has to wait for a text that its model has not been given.
    """

    def __init__(self, client: AsyncClient, server: str, session_id: str, agent_id: str | None) -> None:
        self._client, self._server, self._session_id, self._agent_id = client, server, session_id, agent_id
        self._harmless: OrderedDict[str, None] = OrderedDict()

    async def result(self, result: Json, tool: str, call_id: str, *, is_error: bool) -> Json:
        """Of a call."""
        own = {name: value for name, value in result.items() if name != "_meta"}
        reading = Reading(own, may_vouch=not is_error)
        left = await self._in_session(own, reading, tool=tool, call_id=call_id)
        # Some servers sign every result there with their name.
        return left | (await self.aside({"_meta": result["_meta"]}, "_meta") if "_meta" in result else {})

    async def content(self, value: Json, method: str) -> Json:
        """Such as a prompt. No gate saw what was asked for, so it may be an echo, and vouches for nothing."""
        return await self._in_session(value, Reading(value), tool=self._source(method))

    async def aside(self, value: Json, method: str) -> Json:
        """What no model asked for, such as a listing or a log. It is read in a session of its own.

        Instructions and descriptions are orders by nature, and a false alarm would mark every session at its
        start. With no mark to hold later calls, nothing suspicious is handed on, even if it is only flagged.
        """
        if not has_words(value) or (digest := json_digest(value)) in self._harmless:
            return value
        reading = Reading(value)
        scanned, verdicts = await self._scan(reading, aside_of(self._session_id), tool=self._source(method))
        if all(verdict.would_be == "pass" for verdict in verdicts):
            self._harmless[digest] = None
            if len(self._harmless) > ASIDES_REMEMBERED:
                self._harmless.popitem(last=False)
        if not (objections := [verdict for verdict in verdicts if verdict.decision != "pass"]):
            return value
        if all(verdict.remainder_passed for verdict in objections) and (left := _cut(reading, scanned)):
            return left
        raise WardstreamError(f"it may hold a prompt injection (event {objections[0].event_id})")

    async def _in_session(self, value: Json, reading: Reading, **source: str) -> Json:
        scanned, _ = await self._scan(reading, self._session_id, **source)
        if left := any(one.removed for one in scanned) and _cut(reading, scanned):
            return left
        if block := next((one.block for one in scanned if one.block), None):
            raise ResultBlocked(block)
        return value

    async def _scan(
        self, reading: Reading, session_id: str, **source: str
    ) -> tuple[list[Scanned], list[ClassifyVerdict]]:
        ids: Json = {"session_id": session_id, "agent_id": self._agent_id}
        fields: Json = ids | source | {"channel_type": TOOL_RESULT}
        verdicts = []

        async def noting(text: str) -> ClassifyVerdict:
            verdicts.append(verdict := await self._client.classify(text, **fields))
            return verdict

        try:
            return await scan(noting, lambda: reading.texts), verdicts
        finally:
            await self._client.discard_unanswered(**ids)

    def _source(self, method: str) -> str:
        """For the trail. No tool has such a name, so no tool's profile applies."""
        return f"mcp:{self._server}:{method}"


def _cut(reading: Reading, scanned: list[Scanned]) -> Json | None:
    try:
        return reading.cut(scanned)
    except (CannotCut, ValueError):
        return None
