"""An agent that speaks the wire format with no SDK."""

import subprocess
import sys

from tests.support.deployments import ROOT


def test_the_example_agent_gets_its_verdicts(on_kafka, broker):
    on_kafka.publish({})
    command = [sys.executable, ROOT / "examples/kafka_agent.py", broker.address, on_kafka.kafka.topic_prefix]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert [line.partition(" - ")[0] for line in printed.splitlines()] == ["message: pass", "payment: block"]
