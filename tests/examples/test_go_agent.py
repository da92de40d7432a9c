"""The example agent in Go, on a real broker."""

import os
import shutil
import subprocess

import pytest

from tests.support.deployments import ROOT


@pytest.fixture(scope="module")
def program():
    if not shutil.which("go"):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("needs Go")
    subprocess.run(["make", "-s", ".cache/go-agent"], cwd=ROOT, check=True)
    return ROOT / ".cache/go-agent"


@pytest.mark.parametrize(
    ("decision", "ending"),
    [
        ("approve", ["prompt: approved", "ran", "result: pass"]),
        ("deny", ["prompt: denied", "did not run"]),
        (None, ["prompt: expired", "did not run"]),
    ],
)
def test_it_acts_only_once_it_is_approved(program, on_kafka, broker, agent_id, decision, ending):
    on_kafka.publish({} if decision else {"action_gating": {"approval_ttl_seconds": 1}})
    command = [program, "-prefix", on_kafka.kafka.topic_prefix, "-agent", agent_id, broker.address]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as agent:
        try:
            *beginning, waiting = (agent.stdout.readline().strip() for _ in range(4))
            assert beginning == ["message: pass", "call: prompt_user", "resent: prompt_user replayed: true"]
            if decision:
                path = f"/v1/approvals/{waiting.split()[-1]}/answer"
                on_kafka.http("POST", path, {"decision": decision}).raise_for_status()
            # It would ask again by itself only after a minute.
            assert (agent.wait(50), agent.stdout.read().splitlines()) == (0, ending)
        finally:
            agent.kill()
    assert len(on_kafka.records(agent=agent_id, event_type="action_gate")) == 1


def test_it_names_a_missing_topic(program, broker):
    result = subprocess.run([program, "-prefix", "none.", broker.address], capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (1, "")
    assert "cannot read the topic none.verdicts" in result.stderr
