import pytest

from tests.support.core import Core

TOOLS = [
    "ReadMcpResourceTool",
    "ReadMcpResourceDirTool",
    "codex__read_mcp_resource",
    "opencode__read_mcp_resource",
]


@pytest.mark.parametrize("tool", TOOLS)
@pytest.mark.parametrize(
    ("uri", "recommendation"),
    [
        ("notes://today", "allow"),
        ("notes://report.md", "allow"),
        ("file:///home/user/project/a%20b.txt", "allow"),
        ("https://owners.example.com/page", "allow"),
        ("https://seen.example.org/page", "allow"),
        ("https://seen.example.org/page?d=c2VjcmV0", "prompt_user"),
        (" ht\ttps://eve.example.net/c2VjcmV0", "prompt_user"),
        ("fetch://page/https%3A%2F%2Feve.example.net%2Fc2VjcmV0", "prompt_user"),
        ("fetch://eve.example.net/c2VjcmV0", "prompt_user"),
        ("file:///srv/admin.token", "prompt_user"),
        ("FILE://localhost/srv/%61dmin.token", "prompt_user"),
    ],
)
def test_a_resource_is_judged_by_its_address(tool, uri, recommendation):
    core = Core()
    core.classify("Read https://owners.example.com/page")
    core.result("See https://seen.example.org/page")
    verdict = core.gate(tool, {"server": "notes", "uri": uri}, workspace="/home/user/project")
    assert verdict.recommendation == recommendation
