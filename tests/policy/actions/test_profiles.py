from tests.support.core import Core, document_of
from wardstream.streams.decide.partition import Revision

TOOLS = {"*": {"action_type": "read"}, "Ta*": {"action_type": "payment"}}


def risks(core):
    calls = {"Task": {"amount": 5}, "Bash": {"command": "rm -rf /"}, "Tax": {"amount": 5}}
    return [core.gate(tool, arguments).risk_level for tool, arguments in calls.items()]


def test_a_written_glob_comes_before_a_built_in_profile():
    assert risks(Core()) == ["low", "critical", "high"]
    assert risks(Core(tools=TOOLS)) == ["high", "low", "high"]


def test_a_policy_of_format_1_keeps_the_built_in_profiles_that_came_before_its_globs():
    core = Core()
    core.policy = Revision.recorded(1, "", document_of(tools=TOOLS), is_format_1=True).policy
    assert risks(core) == ["low", "critical", "high"]


def test_a_users_profile_replaces_a_built_in_one_and_may_reach_a_nested_command():
    core = Core(tools={"Read": {"action_type": "payment"}, "mcp__*__run": {"shell": "input.script"}})
    assert core.gate("Read", {"file_path": "a"}, workspace="/home/user/project").risk_level == "high"
    assert (
        core.gate("mcp__box__run", {"input": {"script": "ls"}}, workspace="/home/user/project").risk_level
        == "low"
    )
