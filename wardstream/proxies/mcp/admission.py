"""Whether the policy admits this server. Its inventory has one component, which is read as the hook reads it."""

import math
import time
import uuid
from functools import partial
from pathlib import Path

from wardstream.client.asynchronous import DEFAULT_TIMEOUT_SECONDS
from wardstream.client.http import HttpTransport
from wardstream.errors import Refusal, WardstreamError
from wardstream.hosts.claude_code.inventory.origins import scopes_in_npmrc
from wardstream.hosts.claude_code.inventory.servers import read_server
from wardstream.hosts.claude_code.inventory.survey import Survey
from wardstream.hosts.claude_code.inventory.worker import bundles_of
from wardstream.hosts.hook.refresh import PAUSE_SECONDS
from wardstream.hosts.hook.scope import REFRESH_SECONDS
from wardstream.hosts.osv.source import AdvisorySource
from wardstream.proxies.mcp.streams import in_background
from wardstream.topics.components import Bundle, Source
from wardstream.topics.encoding import Json, json_digest

_SOURCE: Source = "user"


class Admission:
    def __init__(
        self,
        transport: HttpTransport,
        name: str,
        entry: Json,
        advisories: AdvisorySource,
        ids: Json,
        timeout: float | None,
    ) -> None:
        """`entry` is as in `mcpServers`, and `ids` are the agent's and the session's."""
        self._transport, self._advisories, self._ids = transport, advisories, ids
        self._seconds = DEFAULT_TIMEOUT_SECONDS if timeout is None else timeout
        self._server = read_server(name, entry, _SOURCE)
        self._scope = json_digest(["proxy", name, self._server.launch_digest, str(advisories)])[:32]
        self.component = {"kind": "mcp_tool", "name": name, "source": _SOURCE, "scope": self._scope}
        self._bundle: Bundle | None = None
        self._judged_on: tuple[int, str] | None = None
        self._due = -math.inf
        self._objection: str | None = None

    async def objection(self) -> str | None:
        """Why the server is not admitted now. It leaves a record only when the policy or the evidence is new."""
        status = await self._ask("evidence/status", scope=self._scope)
        if not status["governs_components"]:
            return None
        held = status["evidence"] or {"digest": None, "generation": 0}
        if (status["policy_revision"], held["digest"]) == self._judged_on and time.monotonic() < self._due:
            return self._objection
        # A query tells the advisory service what runs here.
        is_needless = self._advisories.kind == "api" and not status["needs_advisories"]
        advisories = AdvisorySource() if is_needless else self._advisories
        self._bundle = await in_background(partial(self._gather, advisories))
        bundle = self._bundle.model_dump()
        if json_digest(bundle) != held["digest"]:
            await self._send(bundle, held["generation"] + 1)
        verdict = await self._ask("admit", session_id=self._ids["session_id"], component=self.component)
        self._objection = None if verdict["recommendation"] == "allow" else verdict["explanation"]
        self._judged_on = (status["policy_revision"], json_digest(bundle))
        self._due = time.monotonic() + (PAUSE_SECONDS if bundle["lookup"] == "failed" else REFRESH_SECONDS)
        return self._objection

    def _gather(self, advisories: AdvisorySource) -> Bundle:
        survey = Survey(allow_partial=True)
        survey.found.append(self._server)
        for folder in (Path.home(), Path.cwd()):
            with survey.required("npm"):
                survey.private_scopes |= scopes_in_npmrc(survey, folder)
        *_, bundle = bundles_of(survey, advisories, self._bundle)
        return bundle

    async def _send(self, bundle: Json, generation: int) -> None:
        try:
            await self._ask("evidence", scope=self._scope, generation=generation, bundle=bundle)
        except Refusal as refusal:
            if refusal.code != "stale_evidence":  # Another proxy of this very server was quicker.
                raise

    async def _ask(self, route: str, **fields: object) -> Json:
        ids = {"event_id": uuid.uuid4().hex, "agent_id": self._ids["agent_id"]}
        reply = await self._transport.ask(route, ids | fields, self._seconds)
        if reply.get("event_id") != ids["event_id"]:
            raise WardstreamError("the answer is for another request")
        return reply
