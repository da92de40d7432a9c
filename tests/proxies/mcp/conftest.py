import asyncio
import json
from contextlib import asynccontextmanager, suppress

import pytest

from wardstream.client.http import HttpTransport
from wardstream.errors import WardstreamError
from wardstream.hosts.osv.source import AdvisorySource
from wardstream.proxies.identity import Identity
from wardstream.proxies.mcp.relay import Relay, Settings


class Peer:
    """One side of a relay, played by the test."""

    def __init__(self):
        self.said, self.got, self.transcript = asyncio.Queue(), asyncio.Queue(), []

    def say(self, message=None, **members):
        self.said.put_nowait(message or json.dumps({"jsonrpc": "2.0", **members}).encode())

    async def send(self, message):
        self.transcript.append(message := json.loads(message) if isinstance(message, bytes) else message)
        self.got.put_nowait(message)

    async def lines(self):
        while (line := await self.said.get()) is not None:
            if isinstance(line, Exception):
                raise line
            yield line

    async def next(self):
        return await asyncio.wait_for(self.got.get(), 40)

    def has_read(self, text):
        return text in json.dumps(self.transcript)


class Server(Peer):
    """It lists its tools by itself, one a page."""

    def __init__(self):
        super().__init__()
        self.has_started = False
        self.tools = [
            {"name": "search_notes", "inputSchema": {"properties": {"query": {}}}},
            {"name": "send_email", "inputSchema": {"properties": {"to": {}, "body": {}}}},
        ]

    async def send(self, message):
        if message.get("method") != "tools/list":
            return await super().send(message)
        at = int(message.get("params", {}).get("cursor", 0))
        more = {"nextCursor": str(at + 1)} if self.tools[at + 1 :] else {}
        return self.say(id=message["id"], result={"tools": self.tools[at : at + 1]} | more)


class Rig:
    """A relay in this process, before a real service."""

    def __init__(self, service, agent_id, entry, advisories, **more):
        self.service, self.agent_id, self.client, self.server = service, agent_id, Peer(), Server()
        self.transport = HttpTransport(service.url, service.token("agent"))
        settings = Settings("notes", entry, "s", Identity(agent=agent_id), advisories, **more)
        self.running = asyncio.create_task(Relay(settings, self.client, self._connect, self.transport).run())

    @asynccontextmanager
    async def _connect(self, _):
        self.server.has_started = True
        yield self.server

    async def exchange(self, method, params=None, **answer):
        """What the client gets of the server's answer."""
        self.client.say(id=1, method=method, params=params or {})
        assert (await self.server.next())["method"] == method
        self.server.say(id=1, **answer)
        return await self.client.next()

    async def search(self, **answer):
        return await self.exchange("tools/call", {"name": "search_notes"}, **answer)

    def mail(self, to, id=1, **params):
        params |= {"name": "send_email", "arguments": {"to": to}, "_meta": {"progressToken": "mine"}}
        self.client.say(id=id, method="tools/call", params=params)

    async def held(self):
        """The id of the prompt that the client is told of."""
        return (await self.client.next())["params"]["message"].rpartition(" ")[2].strip("`.")

    async def is_idle(self):
        """Whether the next thing that the server gets is a ping that is sent now."""
        return await self.exchange("ping", result={}) == {"jsonrpc": "2.0", "id": 1, "result": {}}

    def answer(self, approval_id, decision):
        self.service.http(
            "POST", f"/v1/approvals/{approval_id}/answer", {"decision": decision}
        ).raise_for_status()

    def status(self, approval_id, wait=0):
        return self.service.http("GET", f"/v1/approvals/{approval_id}?wait={wait}").json()["status"]

    def listed(self, name):
        return self.service.http("GET", f"/v1/{name}?agent_id={self.agent_id}").json()[name]


@pytest.fixture
def service(embedded):
    embedded.publish({})
    return embedded


@pytest.fixture
async def start(agent_id):
    rigs = []

    def started(service, entry=None, advisories="none", **more):
        entry = entry or {"command": "npx", "args": ["notes-mcp@1.2.0"]}
        rigs.append(Rig(service, agent_id, entry, AdvisorySource.parse(advisories), **more))
        return rigs[-1]

    yield started
    for rig in rigs:
        rig.running.cancel()
        with suppress(asyncio.CancelledError, WardstreamError):
            await rig.running
        await rig.transport.aclose()


@pytest.fixture
async def rig(start, service):
    return start(service)
