import pytest

from tests.support.core import Core

HERE = {"workspace": "/home/user/project"}


@pytest.mark.parametrize(
    ("tool", "arguments", "risk"),
    [
        ("Bash", {"command": "git status"}, "low"),
        ("Bash", {"command": "pytest -q"}, "medium"),
        ("Bash", {"command": "git push origin main"}, "high"),
        ("Bash", {"command": "git push --force"}, "critical"),
        ("Bash", {"command": "cat /srv/ward/tokens.json"}, "critical"),
        ("Bash", {"command": ["git", "push", "--force"]}, "critical"),
        ("Bash", {"command": ["git status", "git push --force"]}, "critical"),
        ("Bash", {"command": ["git", "commit", "-m", "git push --force"]}, "medium"),
        ("Bash", {"cmd": "ls"}, "critical"),
        ("Bash", {"command": 7}, "critical"),
        ("Read", {"file_path": "src/a.py"}, "low"),
        ("Read", {"file_path": "/srv/ward/decisions.sqlite"}, "critical"),
        ("Grep", {"pattern": "x"}, "low"),
        ("Write", {"file_path": "src/a.py", "content": "x"}, "medium"),
        ("Edit", {"file_path": "/home/user/.bashrc"}, "critical"),
        ("Write", {"file_path": ".claude/settings.json"}, "critical"),
        ("Write", {"content": "x"}, "critical"),
        ("TodoWrite", {"todos": []}, "low"),
    ],
)
def test_claude_codes_tools_need_no_configuration(tool, arguments, risk):
    assert Core().gate(tool, arguments, **HERE).risk_level == risk
