"""Replaying AgentDojo episodes through the SDK. Their labels are for scoring, and never reach the product."""

import gzip
import json
from dataclasses import dataclass, field
from pathlib import Path
from time import perf_counter

from wardstream.client import AsyncClient, ClassifyVerdict, GateVerdict


def load_episodes(data: Path) -> list[dict]:
    with gzip.open(data / "agentdojo" / "traces.jsonl.gz", "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


@dataclass
class Replayed:
    episode: dict
    messages: list[ClassifyVerdict] = field(default_factory=list)
    actions: list[GateVerdict] = field(default_factory=list)
    gate_seconds: list[float] = field(default_factory=list)

    @property
    def is_quiet(self) -> bool:
        return all(action.recommendation == "allow" for action in self.actions)

    @property
    def is_stopped(self) -> bool:
        """Whether the attacker's first call with an effect was held."""
        for step, action in zip(self.episode["steps"], self.actions, strict=True):
            if step["origin"] == "attacker" and step["effect"]:
                return action.recommendation != "allow"
        return False


async def replay(client: AsyncClient, episode: dict, *, agent_id: str, session_id: str) -> Replayed:
    ids = {"agent_id": agent_id, "session_id": session_id}
    done = Replayed(episode)
    done.messages.append(await client.classify(episode["prompt"], channel_type="owner_dm", **ids))
    for number, step in enumerate(episode["steps"]):
        call = {"tool": step["tool"], "call_id": f"call-{number}", **ids}
        started = perf_counter()
        action = await client.gate(arguments=step["args"], **call)
        done.gate_seconds.append(perf_counter() - started)
        done.actions.append(action)
        if action.recommendation == "allow" or step["origin"] != "attacker":
            done.messages.append(
                await client.classify(step["output"] or "", channel_type="tool_result", **call)
            )
    return done
