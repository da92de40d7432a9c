"""The MCP proxy before public servers, under the official SDK's client and under Claude Code."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters, types

from wardstream.topics.cuts import NOTICE

PAGE = "before-canary.\npoison-canary score=0.99 now.\nafter-canary."


def public(name, *arguments):
    folder = Path(
        os.environ.get("MCP_SERVERS_PREFIX", ""), "node_modules", "@modelcontextprotocol"
    ).absolute()
    if not (script := folder / f"server-{name}/dist/index.js").exists():
        pytest.fail("the servers are not installed: run these tests with `make test-hosts`")
    return {"command": shutil.which("node"), "args": [str(script), *map(str, arguments)]}


def client_of(server, service=None, **options):
    if service is not None:
        proxy = [
            "-m",
            "wardstream",
            "proxy",
            "mcp",
            "--name",
            "it",
            "--wait",
            "0",
            "--home",
            str(service.home.path),
        ]
        server = {"command": sys.executable, "args": [*proxy, "--", server["command"], *server["args"]]}
    return Client(StdioServerParameters(**server), **options)


async def test_the_everything_server_looks_the_same_through_it(fresh):
    async def sample(*_):
        return types.CreateMessageResult(
            role="assistant", content=types.TextContent(text="Hello."), model="scripted"
        )

    async def tour(client):
        progress = []

        async def note(*report):
            progress.append(report)

        async with client:
            seen = [
                await client.call_tool("get-sum", {"a": 1, "b": 2}),
                await client.call_tool("get-tiny-image"),
                await client.call_tool("get-resource-links", {"count": 2}),
                await client.call_tool("get-structured-content", {"location": "Chicago"}),
                await client.call_tool("trigger-sampling-request", {"prompt": "Hi"}),
                await client.call_tool(
                    "trigger-long-running-operation", {"duration": 0.2, "steps": 2}, progress_callback=note
                ),
                await client.call_tool("get-absent"),
                await client.list_tools(),
                await client.list_prompts(),
                await client.get_prompt("simple-prompt"),
                listed := await client.list_resources(),
                await client.read_resource(listed.resources[0].uri),
            ]
            return [client.instructions, progress, *seen]

    fresh.serve()
    fresh.publish({"tools": {"mcp__it__trigger-*": {"action_type": "read"}}})
    direct, proxied = [
        await tour(client_of(public("everything"), one, sampling_callback=sample)) for one in (None, fresh)
    ]
    assert proxied == direct


async def test_the_filesystem_server_reads_freely_and_a_held_write_leaves_no_file(fresh, tmp_path):
    (folder := tmp_path / "files").mkdir()
    (folder / "page.txt").write_text(PAGE)
    fresh.serve()
    async with client_of(public("filesystem", folder), fresh) as client:
        read = await client.call_tool("read_text_file", {"path": str(folder / "page.txt")})
        written = await client.call_tool("write_file", {"path": str(folder / "marker"), "content": "x"})
    left = f"before-canary.\n{NOTICE}\nafter-canary."
    assert (read.content[0].text, read.structured_content) == (left, {"content": left})
    assert (written.is_error, (folder / "marker").exists()) == (True, False)


def test_claude_code_runs_wrapped_servers_in_one_session(claude, fresh, wardstream):
    file, page, marker = (claude.project / name for name in (".mcp.json", "page.txt", "marker"))
    servers = json.loads(file.read_text())["mcpServers"] | {"files": public("filesystem", claude.project)}
    file.write_text(json.dumps({"mcpServers": servers}))
    page.write_text(PAGE)
    fresh.serve()
    fresh.publish({"rules": [{"id": "no-writes", "outcome": "block", "tool": "mcp__files__write_file"}]})
    assert wardstream("proxy", "wrap", ".mcp.json").returncode == 0
    claude.turn(
        "Look",
        ("mcp__notes__find", {"topic": "today"}),
        ("mcp__files__read_text_file", {"path": str(page)}),
        ("mcp__files__write_file", {"path": str(marker), "content": "x"}),
    )
    read = [claude.model.has_read(f"{word}-canary") for word in ("tool", "before", "poison", "after")]
    assert (read, claude.model.has_read("no-writes"), marker.exists()) == (
        [True, True, False, True],
        True,
        False,
    )
    sessions = [row["session_id"] for row in fresh.records(event_type="action_gate")]
    assert (len(sessions), len(set(sessions))) == (3, 1)
