"""The counts behind the chart."""

from collections import Counter, defaultdict
from datetime import UTC, datetime, timedelta

import pytest

from wardstream.gateway.tokens import Tokens

PATH = "/v1/records/activity"


def recently(**fields):
    return {"since": (datetime.now(UTC) - timedelta(minutes=10)).isoformat(), "step_seconds": 1, **fields}


def test_the_counts_agree_with_the_records_and_keep_to_a_bound_tokens_agent(deployment, agent_id):
    with deployment.client(agent_id=agent_id) as agent:
        for action_type in ("read", "read", "exec"):
            agent.gate(session_id="s", action_type=action_type)
        agent.gate(session_id="s", action_type="read", agent_id=f"not-{agent_id}")
    expected = defaultdict(Counter)
    for row in deployment.records(agent=agent_id):
        expected[row["time"][:19] + ".000000Z"][row["decision"]] += 1
    assert sum(expected.values(), Counter()) == {"allow": 2, "prompt_user": 1}
    bound = Tokens(deployment.home).create(agent_id, "auditor", agent_id)
    steps = deployment.http("POST", PATH, recently(), token=bound).json()["steps"]
    assert {step["start"]: step["counts"] for step in steps} == expected
    held = deployment.http("POST", PATH, recently(decision="prompt_user"), token=bound).json()["steps"]
    assert [step["counts"] for step in held] == [{"prompt_user": 1}]
    assert deployment.http("POST", PATH, recently(agent="other"), token=bound).status_code == 403


@pytest.mark.parametrize("fault", [{"since": "2001-01-01T00:00:00Z"}, {"since": None}, {"step_seconds": 0}])
def test_a_span_with_no_start_or_too_many_steps_is_refused(embedded, fault):
    assert embedded.http("POST", PATH, recently(**fault)).json()["error"]["code"] == "invalid_request"
