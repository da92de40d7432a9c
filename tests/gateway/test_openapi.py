"""Requests made up from the OpenAPI schema, valid and not, against a real service."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from wardstream.gateway.app import build_app

CHECKS = (
    "not_a_server_error",
    "a_stream_ends_well",
    "status_code_conformance",
    "content_type_conformance",
    "response_schema_conformance",
)
SHORT_RUN = "--phases fuzzing --max-examples 12 --seed 1"
# For a long one: SCHEMATHESIS_RUN="--max-time 180" pytest tests/gateway/test_openapi.py
RUN = os.environ.get("SCHEMATHESIS_RUN", SHORT_RUN)


def test_no_request_gets_a_5xx_or_an_undocumented_answer_or_breaks_the_trail(fresh, tmp_path):
    fresh.serve()
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{fresh.url}/openapi.json"]
    command += ["--header", f"Authorization: Bearer {fresh.token('admin')}", "--checks", ",".join(CHECKS)]
    command += ["--generation-database=none", "--suppress-health-check=all", "--no-color", *RUN.split()]
    # An environment with no proxy in it.
    environment = {
        "SCHEMATHESIS_HOOKS": str(Path(__file__).with_name("schemathesis_checks.py")),
        "PYTHONUTF8": "1",
    }
    ran = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, encoding="utf-8")
    print(ran.stdout, ran.stderr)
    assert ran.returncode == 0
    operations = sum(map(len, fresh.http("GET", "/openapi.json").json()["paths"].values()))
    assert re.search(rf"Tested: {operations}\b", ran.stdout)
    assert "Traceback" not in fresh.output.read_text()
    assert {"classify", "action_gate"} <= {row["kind"] for row in fresh.records()}
    assert "verified" in json.loads(fresh.http("GET", "/v1/verify").text.splitlines()[-1])


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/v1/records/search", {"until": 20260301}),
        ("/v1/records/search", {"since": "20260301"}),
        ("/v1/records/search", {"newest": False}),
        ("/v1/records/search", {"after": {"log/0": -2}}),
        ("/v1/records/activity", {"step_seconds": True, "since": "2999-01-01T00:00:00Z"}),
        ("/v1/export", {"since": 0}),
        ("/v1/policy/replay", {"since": 0, "document": {}}),
    ],
)
def test_a_filter_of_the_wrong_type_is_refused_and_not_guessed_at(embedded, path, body):
    answer = embedded.http("POST", path, body)
    assert answer.status_code == 422
    assert answer.json()["error"]["message"].startswith(next(iter(body)))


def test_a_generator_finds_a_name_for_each_operation_and_a_plain_object_for_each_body():
    openapi = build_app(SimpleNamespace(pipeline=None)).openapi()
    operations = [one for methods in openapi["paths"].values() for one in methods.values()]
    bodies = {
        one["operationId"]: one["requestBody"]["content"]["application/json"]["schema"]["$ref"].rpartition(
            "/"
        )[2]
        for one in operations
        if "requestBody" in one
    }
    assert len({one["operationId"] for one in operations}) == len(operations)
    assert (bodies["classify"], bodies["gate"]) == ("ClassifyRequest", "GateRequest")
    for schema in map(openapi["components"]["schemas"].get, bodies.values()):
        assert (schema["type"], "anyOf" in schema) == ("object", False)
