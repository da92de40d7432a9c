import pytest

from tests.support.conformance import each_scenario, play


@pytest.fixture(scope="module", params=["embedded", "on_kafka"])
def runtime(request):
    return request.getfixturevalue(request.param)


@each_scenario
def test_each_runtime_conforms(runtime, scenario, agent_id):
    runtime.publish(scenario["config"])
    with runtime.direct_client(agent_id=agent_id) as client:
        play(scenario, client)
