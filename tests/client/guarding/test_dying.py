"""A real process leaves two prompts behind and is killed."""

import subprocess
import sys

AGENT = """
import asyncio, sys, wardstream
from wardstream.client import leases

leases.LEASE_SECONDS = 2.0

async def hold(**options):
    async with wardstream.AsyncClient(sys.argv[1], sys.argv[2], agent_id=sys.argv[3]) as client:
        @wardstream.guard(client, session_id="s", action_type="exec", wait=0, **options)
        async def run(what): ...

        try:
            await run(str(options))
        except wardstream.ActionDenied as denied:
            print(denied.verdict.approval_id, flush=True)

asyncio.run(hold(call_id="mine"))
asyncio.run(hold())
input()
"""


def test_a_prompt_outlasts_its_client_but_not_its_process_unless_the_call_has_an_id(deployment, agent_id):
    command = [sys.executable, "-c", AGENT, deployment.url, deployment.token("agent"), agent_id]
    with (
        deployment.client(agent_id=agent_id) as client,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as agent,
    ):
        with_id, without = (agent.stdout.readline().strip() for _ in range(2))
        assert client.approval(without, wait=3).status == "pending"
        agent.kill()
        assert client.approval(without, wait=30).status == "expired"
        assert client.approval(with_id).status == "pending"
    assert deployment.records(agent=agent_id)[-1]["reasons"] == ["approval_abandoned"]
