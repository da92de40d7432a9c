import pytest

from tests.support.core import Core, document_of
from wardstream.policy.actions.profiles import hosts_in, profiles_of_all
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


def with_hosts(folder, **groups):
    for name, group in groups.items():
        (folder / name).mkdir()
        (folder / name / "profiles.yaml").write_text(f"{{name: {name}, groups: [{group}]}}")
    (folder / "mcp.py").touch()
    return profiles_of_all(hosts_in(folder).values())


def test_a_host_brings_its_profiles_in_its_own_folder(tmp_path):
    profiles = with_hosts(
        tmp_path, a="{tools: run, profile: {shell: line}}", b="{tools: [run, sh], profile: {shell: line}}"
    )
    assert {tool: profile.shell for tool, profile in profiles.items()} == {"run": "line", "sh": "line"}


def test_hosts_may_not_disagree_on_a_tool(tmp_path):
    with pytest.raises(ValueError, match="b gives run another profile"):
        with_hosts(
            tmp_path, a="{tools: run, profile: {shell: line}}", b="{tools: run, profile: {action_type: read}}"
        )


def test_an_installation_with_no_profiles_does_not_start(tmp_path):
    with pytest.raises(FileNotFoundError, match="install wardstream again"):
        with_hosts(tmp_path)
