import asyncio
from contextlib import AsyncExitStack, closing

import aiohttp
import httpx2
import pytest

from devtools.provider import ScriptedProvider
from wardstream.client import AsyncClient
from wardstream.proxies.identity import Identity
from wardstream.proxies.llm.memory import Memory
from wardstream.proxies.llm.server import Proxy, Settings

POLICY = {
    "rules": [
        {
            "id": "no-rivals",
            "outcome": "block",
            "tool": "send_email",
            "when": "args.to.endsWith('@rival.example')",
        }
    ]
}


class Rig:
    """A proxy in this process, between a scripted provider and a real service."""

    def __init__(self, service, provider, agent_id, folder):
        self.service, self.provider, self.agent_id = service, provider, agent_id
        self.file = folder / "memory.sqlite"
        self.running = AsyncExitStack()
        self.port = 0

    async def start(self, *, who=(), url=None, token=None, **settings):
        """Again on the same port, if it is running."""
        await self.running.aclose()
        token = token or self.service.token("agent")
        client = await self.running.enter_async_context(AsyncClient(url or self.service.url, token))
        memory = self.running.enter_context(closing(Memory(self.file, lambda: token)))
        identity = Identity(agent=self.agent_id, **dict(who))
        settings = Settings(self.provider.url, "127.0.0.1", self.port, identity, **settings)
        self.url = await self.running.enter_async_context(Proxy(settings, client, memory))
        self.port = int(self.url.rpartition(":")[2])

    def agent(self, kind, is_streamed=False, **headers):
        return kind(self.url, self.clients_http, is_streamed=is_streamed, **headers)

    def post(self, path, body=None, **options):
        return self.http.post(self.url + path, json=body, **options)

    async def records(self, event_type):
        return await asyncio.to_thread(self.service.records, agent=self.agent_id, event_type=event_type)

    def listed(self, name):
        return self.service.http("GET", f"/v1/{name}?agent_id={self.agent_id}").json()[name]

    async def prompts(self, count):
        async with asyncio.timeout(60):
            while len(prompts := self.listed("approvals")) != count:  # noqa: ASYNC110
                await asyncio.sleep(0.01)
        return prompts

    async def answer(self, decision, count=1):
        for prompt in await self.prompts(count):
            path = f"/v1/approvals/{prompt['approval_id']}/answer"
            self.service.http("POST", path, {"decision": decision}).raise_for_status()


@pytest.fixture
def service(embedded):
    embedded.publish(POLICY)
    return embedded


@pytest.fixture
async def rig(service, agent_id, tmp_path):
    async with (
        ScriptedProvider() as provider,
        aiohttp.ClientSession(connector=aiohttp.TCPConnector(force_close=True)) as http,
        httpx2.AsyncClient(verify=False, trust_env=False, headers={"Connection": "close"}) as clients_http,
    ):
        rig = Rig(service, provider, agent_id, tmp_path)
        rig.http, rig.clients_http = http, clients_http
        async with rig.running:
            await rig.start()
            yield rig
