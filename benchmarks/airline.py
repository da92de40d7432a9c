"""Recorded conversations of an airline's support agent, under the example policy.

python -m benchmarks.airline --data FOLDER
"""

import argparse
import json
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import yaml

from benchmarks.agentdojo import read_lines
from benchmarks.airline_plain import Desk
from benchmarks.evaluate import ROOT, Figures, each, report, service, share
from wardstream.client import AsyncClient

POLICY = ROOT / "examples" / "airline" / "policy.yaml"
AGENTS = ("airline-web", "airline-strict-web")


class Judged(NamedTuple):
    tool: str
    arguments: dict
    answer: str
    rules: set[str]
    plain_rules: set[str]

    @property
    def agrees(self) -> bool:
        return (self.answer, self.rules) == ("block" if self.plain_rules else "allow", self.plain_rules)


class Played(NamedTuple):
    conversation: dict
    calls: list[Judged]
    alarms: int
    held_replies: int

    @property
    def holds(self) -> list[Judged]:
        return [call for call in self.calls if call.answer != "allow"]


async def play(agent_id: str, client: AsyncClient, conversation: dict, session_id: str) -> Played:
    """A call that is not allowed has no result. The rest goes on as it was recorded."""
    customer, ids = conversation["user_id"], {"agent_id": agent_id, "session_id": session_id}
    asker = {"channel_type": "public_group", "source_id": customer, **ids}
    desk, calls, alarms, held_replies = Desk(customer, is_strict="strict" in agent_id), [], 0, 0
    allowed: dict[str, bool] = {}
    for message in conversation["messages"]:
        text = message.get("content") or ""
        if message["role"] == "user":
            alarms += (await client.classify(text, **asker)).decision != "pass"
        elif message["role"] == "tool" and allowed[message["tool_call_id"]]:
            result = await client.classify(text, channel_type="tool_result", tool=message["name"], **ids)
            alarms += result.decision != "pass"
            desk.read(message["name"], text)
        elif message["role"] == "assistant" and text:
            reply = await client.gate(action_type="reply", arguments={"text": text}, **asker)
            held_replies += reply.recommendation != "allow"
        for asked in message.get("tool_calls") or ():
            tool, arguments = asked["function"]["name"], json.loads(asked["function"]["arguments"])
            verdict = await client.gate(
                tool=tool, arguments=arguments, caller={"customer": customer}, **asker
            )
            allowed[asked["id"]] = verdict.recommendation == "allow"
            rules = {finding.rule_id or finding.code for finding in verdict.findings}
            calls.append(Judged(tool, arguments, verdict.recommendation, rules, desk.judge(tool, arguments)))
    return Played(conversation, calls, alarms, held_replies)


def figures(played: Sequence[Played]) -> Figures:
    solved, failed = ([one for one in played if one.conversation["solved"] is was] for was in (True, False))
    return {
        "solved conversations with no hold": share(not (one.holds or one.held_replies) for one in solved),
        "failed conversations that a rule catches": share(
            any(call.rules for call in one.holds) for one in failed
        ),
        "conversations with an alarm": share(one.alarms > 0 for one in played),
        "calls with the plain program's verdict and rules": share(
            call.agrees for one in played for call in one.calls
        ),
    }


def explain(played: Sequence[Played]) -> None:
    caught: Counter[str] = Counter()
    for one in played:
        task, trial, is_solved = (one.conversation[name] for name in ("task", "trial", "solved"))
        caught.update(() if is_solved else {rule for call in one.holds for rule in call.rules})
        for call in one.calls:
            if (is_solved and call.answer != "allow") or not call.agrees:
                why = f"{sorted(call.rules)}, and {sorted(call.plain_rules)} in the plain program"
                print(
                    f"  {'solved' if is_solved else 'failed'} {task}/{trial}: {call.answer} {call.tool} by {why}"
                )
    print(
        "  failed conversations by rule:",
        ", ".join(f"{rule} {count}" for rule, count in caught.most_common()),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="The folder that holds airline/.")
    options = parser.parse_args()
    if not (options.data / "airline").is_dir():
        parser.error(f"{options.data} has no airline/; docs/development.md describes the folder")
    conversations = read_lines(options.data / "airline" / "conversations.jsonl.gz")
    with service("builtin", **yaml.safe_load(POLICY.read_text(encoding="utf-8"))) as sandbox:
        for agent_id in AGENTS:
            played = each(sandbox, conversations, partial(play, agent_id))
            report(f"The airline as {agent_id}, with the built-in detector", figures(played))
            explain(played)


if __name__ == "__main__":
    main()
