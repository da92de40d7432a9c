"""An agent that serves customers, on real services: the docs' own example, a restart, a replay and an erasure."""

import json
import re

import pytest
import yaml

import wardstream
from tests.support.deployments import ROOT

PAGE = (ROOT / "docs" / "customers.md").read_text()
POLICY = yaml.safe_load(re.findall(r"(?s)```yaml\n(.*?)```", PAGE)[0])
BOOKING = {"reservation_id": "K7", "user_id": "ann", "cabin": "cabin-9c1f", "seat": "seat-77e2"}
ANN = {
    "channel_type": "public_group",
    "source_id": "ann",
    "caller": {"customer": "ann", "login": "login-40b8"},
}


def test_guard_passes_on_the_caller_and_brings_back_the_advice(deployment, agent_id):
    deployment.publish(POLICY)
    with deployment.direct_client(agent_id=f"airline-{agent_id}") as client:
        look_up = wardstream.guard(client, tool="get_reservation_details")(lambda reservation_id: BOOKING)
        cancel = wardstream.guard(client, tool="cancel_reservation")(lambda reservation_id: "Done.")
        with wardstream.session("chat", message="Please cancel K7.", **ANN):
            with pytest.raises(wardstream.ActionDenied, match="Look the booking up first") as denied:
                cancel("K7")
            assert denied.value.advice.startswith("Look the booking up")
            look_up("K7")
            with wardstream.session("chat", source_id="bob"), pytest.raises(wardstream.ActionDenied):
                cancel("K7")
            with wardstream.session("chat"):
                assert cancel("K7") == "Done."


def test_facts_outlast_a_restart_with_no_raw_input_and_go_with_the_person(fresh, tmp_path):
    def cancels():
        with fresh.client(agent_id="airline-1") as client:
            arguments = {"reservation_id": "K7"}
            return client.gate(
                session_id="s", tool="cancel_reservation", arguments=arguments, **ANN
            ).recommendation

    def on_disk(text):
        return any(
            text.encode() in file.read_bytes() for file in fresh.home.path.rglob("*") if file.is_file()
        )

    policy = POLICY | {"audit": {"log_raw_input": False}}
    (file := tmp_path / "policy.yaml").write_text(json.dumps(policy))
    assert "keep what the policy asks for: the facts booking" in fresh.succeed("policy", "check", str(file))
    service = fresh.serve()
    fresh.publish(policy)
    with fresh.client(agent_id="airline-1") as client:
        client.classify(
            json.dumps(BOOKING), session_id="s", channel_type="tool_result", tool="get_reservation_details"
        )
    service.kill()
    service.wait()
    fresh.serve()
    assert cancels() == "allow"
    assert [on_disk(text) for text in ("cabin-9c1f", "seat-77e2", "login-40b8")] == [True, False, False]
    fresh.succeed("erase", "--source", "ann", "--reason", "asked")
    assert not on_disk("cabin-9c1f")
    assert cancels() == "block"


def test_the_airline_example_passes_its_own_tests(embedded):
    assert "9 sessions" in embedded.succeed("policy", "test", str(ROOT / "examples/airline/policy.test.yaml"))


def test_a_sections_profiles_and_static_rules_are_listed_under_its_name(embedded):
    section = {
        "tools": {"pay": {"action_type": "payment"}},
        "action_gating": {"static_rules": [{"action_type": "read"}]},
    }
    embedded.publish({"agents": {"desk-*": section, "other": section}})
    (tool,) = embedded.http("GET", "/v1/tools?agent_id=desk-1").json()["tools"]
    (rule,) = embedded.http("GET", "/v1/allowlist?agent_id=desk-1").json()["allowlist"]
    assert (tool["agent_id"], tool["action_type"], rule["agent_id"]) == ("desk-*", "payment", "desk-*")
