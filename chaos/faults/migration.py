"""A deployment of its own moves to Kafka and a ClickHouse server, and then to more partitions."""

import asyncio
import json
import signal
import subprocess
import sys
import uuid
from contextlib import AsyncExitStack
from pathlib import Path

from chaos.fleet import ROOT, CommandFailed, free_port
from chaos.rig import Rig
from chaos.traps import FOLDER_VARIABLE
from chaos.waiting import NeverHappened
from wardstream.client import Client
from wardstream.config import Config, load_config
from wardstream.errors import WardstreamError
from wardstream.home import Home
from wardstream.service.losses import NEVER, existing_logs
from wardstream.service.sandbox import Sandbox
from wardstream.streams.decide.stage import Decider
from wardstream.topics.names import partition_of_agent

AGENTS = [f"agent-{number}" for number in range(12)]
MARKED = {"session_id": "marked", "channel_type": "owner_dm"}
MOST_KILLS = 200


async def migration(rig: Rig) -> str:
    return await asyncio.to_thread(migrate_twice, rig.fleet.home.with_name("migrating"), rig.kafka.servers)


def migrate_twice(folder: Path, servers: list[str]) -> str:
    config, port = {"classifier": {"model": "chaos.scorer:ByFirstWord"}}, free_port()
    with Sandbox(folder / "home", config) as sandbox:
        sandbox.environment |= {"PYTHONPATH": str(ROOT), FOLDER_VARIABLE: str(folder)}
        front = [sys.executable, "-m", "chaos.clickhouse", str(folder / "server"), str(port)]
        with subprocess.Popen(front, env=sandbox.environment) as server:
            try:
                sandbox.serve()
                receipts, kills = _use(sandbox, is_first=True), []
                for partitions in (2, 4):
                    old = folder / f"before-{partitions}.yaml"
                    old.write_bytes(sandbox.home.config.read_bytes())
                    prefix = f"moved-{uuid.uuid4().hex[:8]}."
                    kafka = {"bootstrap_servers": servers, "topic_prefix": prefix, "partitions": partitions}
                    sandbox.configure(
                        config | {"kafka": kafka, "clickhouse": {"dsn": f"http://127.0.0.1:{port}"}}
                    )
                    kills.append(_migrate_and_kill(sandbox, old))
                    sandbox.start("worker")
                    sandbox.serve()
                    receipts += _use(sandbox, is_first=False, stops=partitions < 4)
                verified = _erase_and_verify(sandbox, receipts, folder)
            finally:
                sandbox.stop()
                server.kill()
    return (
        f"killed {kills[0]} times on the way to Kafka and {kills[1]} on the way to 4 partitions; {verified}"
    )


def _use(sandbox: Sandbox, *, is_first: bool, stops: bool = True) -> list[dict]:
    """The verdicts. It leaves a prompt pending."""
    verdicts, stranger = [], {"session_id": "mail", "channel_type": "email_body", "source_id": "leaver"}
    with Client(sandbox.url, sandbox.token("agent"), timeout=90) as client:
        for agent in AGENTS:
            if is_first:
                verdicts.append(client.classify("hostile words", agent_id=agent, **MARKED))
            verdicts.append(hello := client.classify("hello", agent_id=agent, **stranger))
            verdicts.append(payment := client.gate(action_type="payment", agent_id=agent, **MARKED))
            if payment.recommendation != "block" or hello.is_first_contact != is_first:
                raise NeverHappened(f"{agent} has lost its mark or its contact")
        verdicts.append(client.gate(action_type="exec", agent_id=AGENTS[0], session_id="held"))
    if stops:
        sandbox.stop()
    return [verdict.model_dump(mode="json") for verdict in verdicts]


def _migrate_and_kill(sandbox: Sandbox, old: Path) -> int:
    (writes := old.with_suffix(".writes")).touch()
    command = [sys.executable, "-m", "chaos.migrating", str(writes), "migrate", "--from", str(old)]
    configs = [load_config(file, sandbox.home) for file in (old, None)]
    for kills in range(MOST_KILLS):
        ran = subprocess.run(command, env=sandbox.environment, capture_output=True, text=True)
        if ran.returncode not in (0, -signal.SIGKILL):
            raise CommandFailed(f"after {writes.read_text().splitlines()[-1:]}: {ran.stderr}")
        before, after = (asyncio.run(agents_served(sandbox.home, config)) for config in configs)
        if before & after:
            raise NeverHappened(f"two logs would give verdicts after {writes.read_text().splitlines()[-1]}")
        if ran.returncode == 0:
            return kills
    raise NeverHappened("the migration did not end")


async def agents_served(home: Home, config: Config) -> set[str]:
    """Those for which this log would give a verdict now. It raises if one of them has lost its mark."""
    served = set()
    async with AsyncExitStack() as stack:
        for log in await existing_logs(home, config, stack):
            try:
                state = await Decider(log, snapshot_every=NEVER).settled()
            except WardstreamError:
                continue
            here = {agent for agent in AGENTS if partition_of_agent(agent, state.partitions) == log.chain}
            if not all(state.tables.session(agent, MARKED["session_id"]).marked_by for agent in here):
                raise NeverHappened(f"chain {log.chain} would give verdicts without its marks")
            served |= here
    return served


def _erase_and_verify(sandbox: Sandbox, receipts: list[dict], folder: Path) -> str:
    def printed(*arguments: str) -> str:
        if (ran := sandbox.run(*arguments)).returncode:
            raise CommandFailed(f"`wardstream {arguments[0]}` failed: {ran.stderr}")
        return ran.stdout.strip()

    (folder / "receipts.json").write_text(json.dumps(receipts))
    proofs = ("--key", printed("keys", "show"), "--receipt", str(folder / "receipts.json"))
    printed("erase", "--source", "leaver", "--reason", "asked for")
    printed("export", "--output", str(folder / "export"))
    if "leaver" in (folder / "export" / "records.jsonl").read_text():
        raise NeverHappened("the erasure did not reach every log")
    printed("verify")
    return " ".join(printed("verify", str(folder / "export"), *proofs).splitlines())
