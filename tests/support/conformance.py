import json
from pathlib import Path

import pytest

from wardstream import Refusal

SCENARIOS = [
    json.loads(line)
    for line in (Path(__file__).parents[1] / "data/conformance.jsonl").read_text().splitlines()
]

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
