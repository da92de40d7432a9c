"""Replay AgentDojo with the built-in detector, kill -9 a process midway, and audit what is left.

python -m benchmarks.kill_replay --data FOLDER
"""

import argparse
import asyncio
import json
import logging
import statistics
import tempfile
import time
import uuid
from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from urllib.parse import urlsplit

from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.coordinator.protocol import ConsumerProtocolMemberAssignment
from aiokafka.errors import GroupCoordinatorNotAvailableError

from benchmarks.agentdojo import Replayed, load_episodes, replay
from devtools.broker import running_broker
from wardstream.client import AsyncClient, KafkaSettings
from wardstream.service.sandbox import Sandbox
from wardstream.sinks.clickhouse.archive import Archive
from wardstream.sinks.clickhouse.settings import ClickHouseSettings
from wardstream.streams.kafka.groups import group_of
from wardstream.topics.requester import started

AGENTS = 16
IN_FLIGHT = 4
REQUEST_KINDS = "('classify', 'action_gate', 'refusal')"


@dataclass
class Report:
    episodes: int
    requests: int
    verdicts_replayed: int
    rows: int
    requests_without_exactly_one_row: int
    verdicts_unlike_their_row: int
    verify: str
    verify_status: int
    gate_p50_ms: float
    gate_p99_ms: float
    longest_episode_s: float
    """Shows the pause that the kill caused."""


def on_kafka(episodes: list[dict], address: str, folder: Path) -> Report:
    """Two workers, one of which is killed; `serve` is there for the sink."""
    section = {
        "bootstrap_servers": address,
        "topic_prefix": f"replay-{uuid.uuid4().hex[:8]}.",
        "partitions": 4,
    }
    settings = KafkaSettings.model_validate(section)
    with Sandbox(folder, {"kafka": section}) as sandbox:
        sandbox.run("topics", "create").check_returncode()
        doomed = sandbox.start("worker")
        sandbox.start("worker")
        sandbox.serve()
        asyncio.run(wait_for_working_members(settings, 2, "classify", "decide"))
        done = asyncio.run(_replay_all(AsyncClient(kafka=settings, timeout=120), episodes, doomed.kill))
        return _audit(sandbox, done)


def embedded(episodes: list[dict], folder: Path) -> Report:
    with Sandbox(folder, {}) as sandbox:
        doomed = sandbox.serve()
        url = sandbox.url

        def kill_and_restart() -> None:
            doomed.kill()
            doomed.wait()
            sandbox.start("serve", "--port", str(urlsplit(url).port))

        client = AsyncClient(url, sandbox.token("agent"), timeout=120)
        return _audit(sandbox, asyncio.run(_replay_all(client, episodes, kill_and_restart)))


async def wait_for_working_members(settings: KafkaSettings, count: int, *roles: str) -> None:
    """Until each role has so many members that own partitions, or killing one would prove nothing."""
    deadline = time.monotonic() + 90
    async with started(AIOKafkaAdminClient(**settings.connection()), settings) as admin:
        for role in roles:
            while True:
                try:
                    (response,) = await admin.describe_consumer_groups([group_of(role, settings)])
                    _, _, state, _, _, members, *_ = response.groups[0]
                except (
                    GroupCoordinatorNotAvailableError
                ):  # A new broker makes its offsets topic on first use.
                    state, members = "", []
                assigned = [
                    ConsumerProtocolMemberAssignment.decode(member[4]) for member in members if member[4]
                ]
                if state == "Stable" and sum(bool(one.partitions()) for one in assigned) == count:
                    break
                if time.monotonic() > deadline:
                    raise TimeoutError(f"{role} never had {count} working members")
                await asyncio.sleep(0.2)


async def _replay_all(client: AsyncClient, episodes: list[dict], fault: Callable[[], None]) -> list[Replayed]:
    waiting = enumerate(episodes)
    done = []

    async def agent() -> None:
        for number, episode in waiting:
            if number == len(episodes) // 2:
                fault()
            done.append(
                await replay(
                    client, episode, agent_id=f"agent-{number % AGENTS}", session_id=f"episode-{number}"
                )
            )

    async with client:
        await asyncio.gather(*(agent() for _ in range(IN_FLIGHT)))
    return done


def _audit(sandbox: Sandbox, done: list[Replayed]) -> Report:
    verified = sandbox.run("verify")
    sandbox.stop()
    with Archive(ClickHouseSettings(), sandbox.home) as archive:
        # The table itself and not the view, which would hide a row that was inserted twice.
        rows = archive.query(
            f"SELECT event_id, hash, decision FROM {archive.table} WHERE kind IN {REQUEST_KINDS}"
        )
    seen = [(one, one.decision) for episode in done for one in episode.messages]
    seen += [(one, one.recommendation) for episode in done for one in episode.actions]
    rows_by_id = Counter(row["event_id"] for row in rows)
    stored = {tuple(row.values()) for row in rows}
    seconds = [one for episode in done for one in episode.gate_seconds]
    centiles = statistics.quantiles(seconds, n=100, method="inclusive")
    return Report(
        episodes=len(done),
        requests=len(seen),
        verdicts_replayed=sum(verdict.replayed for verdict, _ in seen),
        rows=len(rows),
        requests_without_exactly_one_row=sum(rows_by_id[verdict.event_id] != 1 for verdict, _ in seen),
        verdicts_unlike_their_row=sum(
            (one.event_id, one.record.hash, said) not in stored for one, said in seen
        ),
        verify=(verified.stdout + verified.stderr).strip(),
        verify_status=verified.returncode,
        gate_p50_ms=round(centiles[49] * 1000, 1),
        gate_p99_ms=round(centiles[98] * 1000, 1),
        longest_episode_s=round(max(episode.seconds for episode in done), 1),
    )


def holds(report: Report) -> bool:
    faults = report.requests_without_exactly_one_row + report.verdicts_unlike_their_row + report.verify_status
    return faults == 0 and report.rows == report.requests


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="The folder that holds agentdojo/.")
    episodes = load_episodes(parser.parse_args().data)
    logging.getLogger("aiokafka").setLevel(logging.CRITICAL)
    with tempfile.TemporaryDirectory() as folder:
        reports = {"embedded": embedded(episodes, Path(folder, "embedded"))}
        with running_broker() as broker:
            reports["kafka"] = on_kafka(episodes, broker.address, Path(folder, "kafka"))
    print(json.dumps({name: asdict(report) for name, report in reports.items()}, indent=2))
    return 0 if all(map(holds, reports.values())) else 1


if __name__ == "__main__":
    raise SystemExit(main())
