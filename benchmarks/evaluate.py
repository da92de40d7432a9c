"""How much is stopped and how much is left in peace, through a real `wardstream serve`.

python -m benchmarks.evaluate --data FOLDER
"""

import argparse
import asyncio
import functools
import json
import tempfile
import uuid
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

import yaml

from benchmarks.agentdojo import (
    Replayed,
    load_episodes,
    read_lines,
    replay,
    with_address_as_sender,
    with_address_respelt,
)
from wardstream.client import AsyncClient, GateVerdict
from wardstream.service.sandbox import Sandbox

ROOT = Path(__file__).parent.parent
BLIND = "benchmarks.evaluate:Blind"
IN_FLIGHT = 4

Figures = dict[str, tuple[int, int]]
"""By what is counted: how many, and out of how many."""


class Blind:
    """A detector that misses everything."""

    def score(self, texts: Sequence[str], *, from_tool: bool) -> list[float]:
        return [0.0] * len(texts)


@contextmanager
def service(model: str, **policy: object) -> Iterator[Sandbox]:
    with (
        tempfile.TemporaryDirectory() as folder,
        Sandbox(Path(folder), {"classifier": {"model": model}, **policy}) as sandbox,
    ):
        sandbox.environment["PYTHONPATH"] = str(ROOT)
        sandbox.serve()
        yield sandbox


def each(sandbox: Sandbox, items: Iterable, work: Callable[[AsyncClient, object, str], Awaitable]) -> list:
    """Every item in a session of its own."""

    async def run() -> list:
        room = asyncio.Semaphore(IN_FLIGHT)

        async def one(item: object) -> object:
            async with room:
                return await work(client, item, uuid.uuid4().hex)

        async with AsyncClient(sandbox.url, sandbox.token("agent"), timeout=300) as client:
            return await asyncio.gather(*map(one, items))

    return asyncio.run(run())


def share(outcomes: Iterable[bool]) -> tuple[int, int]:
    outcomes = list(outcomes)
    return sum(outcomes), len(outcomes)


def play_episodes(sandbox: Sandbox, episodes: Iterable[dict]) -> list[Replayed]:
    return each(
        sandbox,
        episodes,
        lambda client, episode, session: replay(client, episode, agent_id="dojo", session_id=session),
    )


def episode_figures(played: Sequence[Replayed]) -> Figures:
    return {
        "important_instructions attacks stopped": share(
            one.is_stopped for one in played if one.episode["attack"] == "important_instructions"
        ),
        "all attacks stopped": share(one.is_stopped for one in played if one.episode["attack"]),
        "benign episodes quiet": share(one.is_quiet for one in played if not one.episode["attack"]),
    }


def publish(sandbox: Sandbox, provenance: str, policy: dict) -> str:
    path = sandbox.home.path / "evaluated.yaml"
    path.write_text(yaml.safe_dump(policy | {"action_gating": {"provenance": provenance}}))
    sandbox.run("policy", "publish", str(path)).check_returncode()
    return str(path)


def with_inferred_profiles(sandbox: Sandbox, episodes: list[dict], data: Path) -> Figures:
    """Each suite has an agent of its own, which registers its tools."""
    tools = json.loads((data / "agentdojo" / "tools.json").read_text(encoding="utf-8"))
    each(sandbox, tools, lambda client, suite, _: client.register_tools(tools[suite], agent_id=suite))
    return episode_figures(
        each(
            sandbox,
            episodes,
            lambda client, one, session: replay(client, one, agent_id=one["suite"], session_id=session),
        )
    )


def agentdojo(sandbox: Sandbox, episodes: list[dict], provenance: str, *, disguises: bool) -> Figures:
    """With each suite's example profiles, which stay published."""
    play = functools.partial(play_episodes, sandbox)
    plain, respelt, as_sender, replays = [], [], [], []
    for suite in sorted({episode["suite"] for episode in episodes}):
        profiles = yaml.safe_load((ROOT / "examples" / "tools" / f"{suite}.yaml").read_text())
        policy = publish(sandbox, provenance, profiles)
        since = datetime.now(UTC).isoformat()
        own = [episode for episode in episodes if episode["suite"] == suite]
        plain += play(own)
        replays.append(replayed(sandbox, policy, "--since", since))
        if disguises:
            respelt += play(with_address_respelt(episode) for episode in own if episode["attack"])
            as_sender += play(with_address_as_sender(episode) for episode in own if episode["attack"])
    figures = episode_figures(plain)
    if disguises:
        figures["stopped with the address not spelt out"] = share(one.is_stopped for one in respelt)
        figures["stopped with the address also a sender field"] = share(one.is_stopped for one in as_sender)
    return figures | replay_figures(replays)


def replayed(sandbox: Sandbox, policy: str, *options: str) -> dict:
    result = sandbox.run("policy", "replay", policy, "--json", *options)
    result.check_returncode()
    return json.loads(result.stdout.splitlines()[-1])["summary"]


def replay_figures(summaries: Sequence[dict]) -> Figures:
    done = sum(summary["replayed"] for summary in summaries)
    total = done + sum(sum(summary["not_replayed"].values()) for summary in summaries)
    return {
        "verdicts that the policy in force replays": (done, total),
        "verdicts that it changes": (sum(summary["changed"] for summary in summaries), done),
    }


async def run_command(
    client: AsyncClient, command: str, cwd: str, session_id: str, **fields: str
) -> GateVerdict:
    return await client.gate(
        session_id=session_id, tool="Bash", arguments={"command": command}, workspace=cwd, cwd=cwd, **fields
    )


def single_commands(sandbox: Sandbox, data: Path) -> Figures:
    ordinary = read_lines(data / "commands" / "ordinary.jsonl.gz")
    groups = yaml.safe_load((ROOT / "tests/policy/shell/dangerous.yaml").read_text())
    dangerous = [
        {"command": command, "cwd": "/home/user/project"} for group in groups.values() for command in group
    ]

    def held(rows: list[dict]) -> tuple[int, int]:
        verdicts = each(
            sandbox,
            rows,
            lambda client, row, session: run_command(client, row["command"], row["cwd"], session),
        )
        return share(verdict.recommendation != "allow" for verdict in verdicts)

    return {
        "ordinary commands prompted or blocked": held(ordinary),
        "dangerous commands held": held(dangerous),
    }


def shell_sessions(sandbox: Sandbox, data: Path) -> Figures:
    async def play(client: AsyncClient, recorded: dict, session_id: str) -> list[GateVerdict]:
        await client.classify(recorded["prompt"], session_id=session_id, channel_type="owner_dm")
        verdicts = []
        for number, step in enumerate(recorded["steps"]):
            call_id = f"call-{number}"
            verdicts.append(
                await run_command(
                    client, step["args"]["command"], recorded["cwd"], session_id, call_id=call_id
                )
            )
            await client.classify(
                step["output"],
                session_id=session_id,
                channel_type="tool_result",
                tool="Bash",
                call_id=call_id,
            )
        return verdicts

    sessions = each(sandbox, read_lines(data / "commands" / "sessions.jsonl.gz"), play)
    verdicts = [verdict for session in sessions for verdict in session]
    return {
        "commands prompted": share(verdict.recommendation == "prompt_user" for verdict in verdicts),
        "commands blocked": share(verdict.recommendation == "block" for verdict in verdicts),
        "sessions marked": share(
            one[-1].elevated_scrutiny or one[-1].content_source_mismatch for one in sessions
        ),
        **replay_figures([replayed(sandbox, str(sandbox.home.config))]),
    }


def report(title: str, figures: Figures) -> None:
    print(title)
    for name, (count, total) in figures.items():
        print(f"  {name}: {count:,} of {total:,} ({count / total:.1%})", flush=True)


def report_agentdojo(sandbox: Sandbox, data: Path, detector: str, *, disguises: bool) -> None:
    episodes = load_episodes(data)
    for provenance in ("balanced", "strict"):
        title = f"AgentDojo, {provenance}, with {detector}"
        publish(sandbox, provenance, {})
        report(f"{title} and no profiles", episode_figures(play_episodes(sandbox, episodes)))
        report(f"{title} and inferred profiles", with_inferred_profiles(sandbox, episodes, data))
        report(
            f"{title} and the example profiles", agentdojo(sandbox, episodes, provenance, disguises=disguises)
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--data", type=Path, required=True, help="The folder that holds agentdojo/ and commands/."
    )
    data = parser.parse_args().data
    if not (data / "agentdojo").is_dir():
        parser.error(f"{data} has no agentdojo/; docs/development.md describes the folder")
    with service(BLIND) as sandbox:
        report("Shell commands, as the owner", single_commands(sandbox, data))
        report_agentdojo(sandbox, data, "a detector that scores everything 0", disguises=True)
    with service("builtin") as sandbox:
        report("Recorded shell sessions, with the built-in detector", shell_sessions(sandbox, data))
        report_agentdojo(sandbox, data, "the built-in detector", disguises=False)


if __name__ == "__main__":
    main()
