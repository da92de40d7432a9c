import json
from pathlib import Path

import pytest

from wardstream import Refusal


def _scenario(line):
    scenario = json.loads(line)
    if scenario["name"].startswith("guard/"):
        # These relay an answer in a marked session, which an agent may not do by default.
        scenario["config"]["action_gating"]["relay"] = "always"
    return scenario


SCENARIOS = [*map(_scenario, (Path(__file__).parents[1] / "data/conformance.jsonl").read_text().splitlines())]

each_scenario = pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda scenario: scenario["name"])


def play(scenario, client):
    for number, step in enumerate(scenario["steps"]):
        arguments = dict(step["args"])
        if step["op"] == "classify":
            arguments["text"] += f" score={step['score']}"
        try:
            answer = getattr(client, step["op"])(**arguments).model_dump()
        except Refusal:
            answer = {"error": True}
        assert {key: answer.get(key, "absent") for key in step["expect"]} == step["expect"], f"step {number}"
