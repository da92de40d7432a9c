from tests.support.conformance import SCENARIOS, each_scenario, play
from tests.support.core import Core


def test_all_ninety_scenarios_are_here():
    assert len(SCENARIOS) == 90


@each_scenario
def test_the_pure_core_conforms(scenario):
    play(scenario, Core(**scenario["config"]))
