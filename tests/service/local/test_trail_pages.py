"""The trail of a home with no service."""

import json

from tests.support.deployments import SCRIPTED
from wardstream.trail.requests import REQUEST_AT

READ = json.dumps({"session_id": "s", "action_type": "read"})


def test_every_streamed_route_has_an_answer_with_no_service(embedded):
    paths = embedded.http("GET", "/openapi.json").json()["paths"]
    streamed = {path for path, methods in paths.items() if "application/x-ndjson" in json.dumps(methods)}
    assert streamed == set(REQUEST_AT)


def test_a_query_needs_no_token_records_only_itself_and_adopts_no_policy(fresh):
    fresh.succeed("gate", "--json", READ)
    before = fresh.exported()
    fresh.configure(
        {"classifier": {"model": SCRIPTED}, "rules": [{"id": "r", "outcome": "block", "tool": "t"}]}
    )
    fresh.environment["WARDSTREAM_TOKEN"] = "unknown"
    fresh.succeed("verify")
    fresh.succeed("policy", "replay", str(fresh.home.config))
    assert fresh.exported() == before


def test_an_order_is_checked_as_a_service_checks_it_and_recorded_as_the_command_lines(fresh):
    fresh.succeed("gate", "--json", READ)
    assert "agent_id: must not be blank" in fresh.fail(
        "erase", "--session", "s", "--reason", "r", "--agent", " "
    )
    fresh.succeed("erase", "--session", "s", "--reason", "r")
    assert [row["principal"] for row in fresh.exported("--event-type", "erasure")] == ["(command line)"]
