from tests.support.core import Core

HERE = {"workspace": "/home/user/project"}


def test_the_explanation_says_what_the_command_does_without_quoting_it():
    verdict = Core().gate("Bash", {"command": "rm -rf ~/holiday-photos"}, **HERE)
    assert "outside the workspace" in verdict.explanation
    assert "holiday" not in verdict.explanation


def test_any_fetching_tool_is_kept_from_the_services_port():
    core = Core(tools={"get_page": {"action_type": "web_browse", "destinations": "url"}})
    risks = [core.gate("get_page", {"url": f"http://localhost:{port}/"}).risk_level for port in (8019, 3000)]
    assert risks == ["critical", "medium"]
