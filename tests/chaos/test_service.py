"""The embedded service with a full disk, under overload, and told to stop."""

import asyncio
import json
from collections import Counter
from http.client import HTTPConnection
from urllib.parse import urlsplit

import aiohttp

from chaos.disk import Disk
from tests.chaos.memory import peak_mib
from tests.support.deployments import Deployment, eventually
from wardstream.topics import limits

OWNER = {"session_id": "s", "channel_type": "owner_dm"}


def test_a_full_disk_gives_no_verdict_and_loses_none_and_sigterm_drains(tmp_path):
    with Disk(tmp_path / "disk") as disk, Deployment(disk.path / "home") as deployment:
        deployment.output = tmp_path / "output"
        service = deployment.serve()
        seen = [deployment.http("POST", "/v1/classify", {"text": "score=0.99", **OWNER}).json()]

        def gate():
            body = {"event_id": f"e{len(seen)}", "action_type": "send_email", **OWNER}
            answer = deployment.http("POST", "/v1/gate", body)
            seen.extend([answer.json()] if answer.status_code == 200 else [])
            return answer.status_code

        with disk.full([service.pid]):
            eventually(lambda: gate() == 503)
        eventually(lambda: gate() == 200)

        # Long enough to be scanned apart from the short text, whose answer shows that this one has been read.
        slow = HTTPConnection(urlsplit(deployment.url).netloc)
        body = json.dumps({"text": "sleep=2".ljust(3000), **OWNER})
        slow.request("POST", "/v1/classify", body, {"Authorization": f"Bearer {deployment.token('agent')}"})
        seen.append(deployment.http("POST", "/v1/classify", {"text": "hi", **OWNER}).json())
        service.terminate()
        seen.append(json.load(slow.getresponse()))
        assert service.wait() == 0

        rows = deployment.exported()
        (kept,) = deployment.home.checkpoints.iterdir()
        assert int(kept.read_text().split()[1]) > seen[-1]["record"]["seq"], "it is under a checkpoint"
        assert sorted(row["hash"] for row in rows if row["decision"]) == sorted(
            one["record"]["hash"] for one in seen
        )
        assert {one["recommendation"] for one in seen[1:-2]} == {"block"}


async def test_overload_gives_429_and_bounded_memory_and_holds_up_no_action(fresh):
    service = await asyncio.to_thread(fresh.serve)
    await asyncio.to_thread(fresh.records)  # ClickHouse is loaded at first use.
    before, statuses = peak_mib(service), Counter()
    body = json.dumps({"text": "sleep=600".ljust(limits.TEXT_SIZE), **OWNER}).encode()
    sent, may_wait = 500, limits.WAITING_SIZE // limits.TEXT_SIZE + 1
    headers = {"Authorization": f"Bearer {fresh.token('agent')}"}
    async with aiohttp.ClientSession(fresh.url, headers=headers) as session:

        async def classify():
            async with session.post("/v1/classify", data=body) as answer:
                statuses[answer.status, (await answer.json())["error"]["code"]] += 1

        asking = [asyncio.create_task(classify()) for _ in range(sent)]
        try:
            await asyncio.to_thread(eventually, lambda: statuses.total() >= sent - may_wait)
            async with session.post("/v1/gate", json={"action_type": "read", **OWNER}) as answer:
                assert answer.status == 200
            assert list(statuses) == [(429, "overloaded")]
            assert peak_mib(service) - before < sent // 2
        finally:
            for task in asking:
                task.cancel()
            service.kill()
