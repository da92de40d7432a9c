"""Letting an agent that is in shadow mode go on through an outage, and telling the trail afterwards what it missed."""

import asyncio
import logging
import time
import uuid
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING

from wardstream.errors import NoVerdict, Refusal, ShadowOutage, WardstreamError
from wardstream.topics.encoding import Json
from wardstream.topics.events import without_nulls
from wardstream.topics.limits import scan_allowance
from wardstream.topics.requests import ClassifyRequest, GateRequest, ToolsRequest, UnscannedRequest

if TYPE_CHECKING:
    from wardstream.client.asynchronous import Transport

logger = logging.getLogger(__name__)

PATIENCE_SECONDS = 5.0
PROBE_SECONDS = 1.0
SESSIONS_KEPT = 10_000
OTHER_SESSIONS = "(other sessions)"
_REPORTS_AT_ONCE = 16
_KINDS = (ClassifyRequest.kind, GateRequest.kind, ToolsRequest.kind)

_Session = tuple[str | None, str]


@dataclass
class _Gap:
    since: float = field(default_factory=time.time)
    until: float = 0
    calls: int = 0
    messages: int = 0


class ThroughOutages:
    """A transport that raises `ShadowOutage`, in place of `NoVerdict`, for an agent of which nothing is enforced."""

    def __init__(self, inner: "Transport") -> None:
        self._inner = inner
        self._revision = 0
        self._in_shadow: set[str | None] = set()
        self._is_down = False
        self._gaps: dict[_Session, _Gap] = {}
        self._reports: dict[_Session, Json] = {}
        """Sent but not answered, and so to be sent again just as they are."""
        self._recovering: asyncio.Task[None] | None = None

    async def ask(self, kind: str, fields: Json, seconds: float) -> Json:
        agent = fields.get("agent_id")
        if kind in _KINDS and agent in self._in_shadow:
            if self._is_down:
                raise self._missed(kind, fields)
            scanned = str(fields.get("text") or fields.get("tools", ""))
            seconds = min(seconds, PATIENCE_SECONDS + scan_allowance(scanned))
        try:
            # First, so that no verdict in the session is given as if nothing had been missed.
            await self._report((agent, fields.get("session_id", "")), seconds)
            reply = await self._inner.ask(kind, fields, seconds)
        except WardstreamError as error:
            if not (kind in _KINDS and agent in self._in_shadow and _is_outage(error)):
                raise
            if not self._is_down:
                logger.warning(
                    "the agent is in shadow mode, so it goes on unjudged and unrecorded: %s", error
                )
            self._is_down = True
            raise self._missed(kind, fields) from error
        self._note(
            agent, reply, is_news=reply.get("event_id") == fields["event_id"] and not reply.get("replayed")
        )
        return reply

    async def approval(self, approval_id: str, wait: float, seconds: float) -> Json:
        return await self._inner.approval(approval_id, wait, seconds)

    async def health(self, seconds: float) -> Json:
        return await self._inner.health(seconds)

    async def aclose(self) -> None:
        if self._recovering is not None:
            self._recovering.cancel()
        with suppress(WardstreamError, TimeoutError):
            await asyncio.wait_for(self._report_all(), PATIENCE_SECONDS)
        for session in self._unreported():
            gaps = [self._reports[session]["gap"]] if session in self._reports else []
            gaps += [asdict(self._gaps[session])] if session in self._gaps else []
            logger.error("the trail was never told of this gap in the session %a: %s", session[1], gaps)
        await self._inner.aclose()

    def _note(self, agent: str | None, verdict: Json, *, is_news: bool) -> None:
        """What is known holds for one revision, and a late answer under an older one cannot bring it back."""
        revision = verdict.get("policy_revision", 0)
        if revision > self._revision:
            self._revision = revision
            self._in_shadow.clear()
        if verdict.get("enforces_nothing") is True:
            if is_news and revision == self._revision:
                self._in_shadow.add(agent)
        elif "enforced" in verdict:
            self._in_shadow.discard(agent)

    def _missed(self, kind: str, fields: Json) -> ShadowOutage:
        if "session_id" in fields:
            session = (fields.get("agent_id"), fields["session_id"])
            if session not in self._gaps and len(self._gaps) >= SESSIONS_KEPT:
                session = (session[0], OTHER_SESSIONS)
            gap = self._gaps.setdefault(session, _Gap())
            gap.until = time.time()
            gap.calls += kind == GateRequest.kind
            gap.messages += kind == ClassifyRequest.kind
        if self._recovering is None or self._recovering.done():
            self._recovering = asyncio.create_task(self._recover())
        return ShadowOutage("the service gives no verdicts, and its last one said that nothing is enforced")

    async def _recover(self) -> None:
        while self._is_down or self._unreported():
            await asyncio.sleep(PROBE_SECONDS)
            with suppress(WardstreamError):
                await self._inner.health(PATIENCE_SECONDS)
                self._is_down = False
                await self._report_all()
        logger.warning("the service gives verdicts again")

    def _unreported(self) -> list[_Session]:
        return [*{**self._reports, **self._gaps}]

    async def _report_all(self) -> None:
        sessions = self._unreported()
        for start in range(0, len(sessions), _REPORTS_AT_ONCE):
            some = sessions[start : start + _REPORTS_AT_ONCE]
            await asyncio.gather(*(self._report(one, PATIENCE_SECONDS) for one in some))

    async def _report(self, session: _Session, seconds: float) -> None:
        while session in self._reports or session in self._gaps:
            if session not in self._reports:
                ids = {"event_id": uuid.uuid4().hex, "agent_id": session[0], "session_id": session[1]}
                self._reports[session] = without_nulls(ids | {"gap": asdict(self._gaps.pop(session))})
            report = self._reports[session]
            try:
                await self._inner.ask(UnscannedRequest.kind, report, seconds)
            except Refusal as refusal:
                if _is_outage(refusal):
                    raise
                logger.error("the trail was never told of the gap %s: %s", report, refusal)
            if self._reports.get(session) is report:
                del self._reports[session]


def _is_outage(error: WardstreamError) -> bool:
    """A refusal of the token or of the request is an answer, and stands."""
    return isinstance(error, NoVerdict) or (isinstance(error, Refusal) and error.code == "unavailable")
