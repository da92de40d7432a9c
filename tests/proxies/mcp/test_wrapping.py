import json
import sys
import tomllib

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from wardstream.cli.group import wardstream
from wardstream.errors import WardstreamError
from wardstream.hosts.claude_code.inventory.servers import read_server
from wardstream.hosts.hook.installing import own_program
from wardstream.hosts.jsonc import JsonFile
from wardstream.hosts.wrapped_servers import wrapped

COMMENTED = """\ufeff// Mine.\r
{\r
\t"servers": {\r
\t\t"my notes": { /* a "//" */ "command": "npx", "args": [\r
\t\t\t"-y", // Quietly.\r
\t\t\t"notes-mcp",\r
\t\t], "env": {"URL": "https://a/*b*/"} },\r
\t\t"bare": {"command": "bare"},\r
\t},\r
}"""
CODEX = """# Mine.
[mcp_servers.notes]
command = "npx"  # Quietly.
args = ["-y", "notes-mcp"]

[mcp_servers.notes.env]
A = "1"
"""
REMOTE = {"type": "http", "url": "https://wiki.example/mcp", "headers": {"Authorization": "Bearer ${KEY}"}}
VALUES = st.recursive(
    st.none() | st.integers(2) | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("ab/"), inner),
    max_leaves=8,
)


def wrap(file, *flags):
    return CliRunner().invoke(wardstream, ["proxy", "wrap", str(file), *flags], catch_exceptions=False).output


@pytest.mark.parametrize(("name", "text"), [("mcp.json", COMMENTED), ("config.toml", CODEX)])
def test_undoing_gives_back_every_byte(tmp_path, name, text):
    (file := tmp_path / name).write_bytes(text.encode())
    file.chmod(0o640)
    assert ("notes: wrapped" in wrap(file, "--dry-run"), file.read_bytes()) == (True, text.encode())
    wrap(file, "--agent", "ann")
    once = file.read_bytes().decode()
    servers = tomllib.loads(once)["mcp_servers"] if name == "config.toml" else JsonFile(once).value["servers"]
    entry = next(iter(servers.values()))
    flags = [
        "--name",
        next(iter(servers)).replace(" ", "_"),
        "--agent",
        "ann",
        "--home",
        str(tmp_path / "home"),
    ]
    assert [entry["command"], *entry["args"]] == [
        *own_program(),
        "proxy",
        "mcp",
        *flags,
        "--",
        "npx",
        "-y",
        "notes-mcp",
    ]
    assert ("already wrapped" in wrap(file), file.read_bytes().decode()) == (True, once)
    wrap(file, "--undo")
    assert (file.read_bytes(), file.stat().st_mode & 0o777) == (text.encode(), 0o640)


@pytest.mark.parametrize(
    "document",
    [
        {"mcpServers": {"a": REMOTE}},
        {
            "mcpServers": {"a": {"httpUrl": "https://wiki.example/mcp", "timeout": 5}},
            "mcp": {"allowed": ["a"]},
        },
        {"projects": {"/p": {"mcpServers": {"a": {"command": "x", "args": ["--", "y"]}}}}},
        {"mcp": {"servers": {"a": REMOTE}}},
        {"mcp": {"a": {"type": "local", "command": ["x", "y"]}, "b": REMOTE | {"type": "remote"}}},
    ],
)
def test_each_hosts_form_comes_back_the_same(tmp_path, document):
    (file := tmp_path / "mcp.json").write_text(json.dumps(document, indent=2))
    assert "a: wrapped" in wrap(file)
    assert '"headers"' not in file.read_text()
    wrap(file, "--undo")
    assert json.loads(file.read_text()) == document


def test_a_remote_server_in_toml_comes_back_the_same(tmp_path):
    text = f'{CODEX}\n[mcp_servers.wiki]\nurl = "https://wiki.example/mcp"\n[mcp_servers.wiki.http_headers]\nA = "b"\n'
    (file := tmp_path / "config.toml").write_text(text)
    wrap(file)
    assert tomllib.loads(file.read_text())["mcp_servers"]["wiki"]["env"]["WARDSTREAM_HEADER_1"] == "A: b"
    wrap(file, "--undo")
    assert tomllib.loads(file.read_text()) == tomllib.loads(text)


def test_what_cannot_be_wrapped_is_named_and_left(tmp_path):
    servers = {
        "old": REMOTE | {"type": "sse"},
        "signed": REMOTE | {"oauth": {"clientId": "a"}},
        "both": REMOTE | {"command": "x"},
        "own": {"command": "wardstream", "args": ["mcp"]},
        "empty": {},
    }
    (file := tmp_path / "mcp.json").write_text(text := json.dumps({"mcpServers": servers}))
    assert (wrap(file).count("NOT wrapped"), file.read_text()) == (5, text)


def test_a_token_is_kept_in_a_file_of_the_home_until_the_undoing(tmp_path, monkeypatch):
    monkeypatch.setenv("WARDSTREAM_TOKEN", "made-up")
    (file := tmp_path / "mcp.json").write_text(COMMENTED)
    wrap(file)
    (kept,) = (tmp_path / "home").glob("*.token")
    assert (kept.read_text(), "made-up" in file.read_text(), str(kept) in file.read_text()) == (
        "made-up",
        False,
        True,
    )
    wrap(file, "--undo")
    assert not kept.exists()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{\n"mcpServers": {}\n"a": 1}', "line 3: expected , or }"),
        (b'{"mcpServers": {}, "mcpServers": {}}', "given twice"),
        (b"", "line 1"),
        (b"[]", "no object of MCP servers"),
        (b"[" * 5000, "nested too deeply"),
        ("{}".encode("utf-16"), "not UTF-8"),
    ],
    ids=range(6),
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, content, cause):
    (file := tmp_path / "mcp.json").write_bytes(content)
    with pytest.raises(WardstreamError, match=f"mcp.json: .*{cause}"):
        wrap(file)


@pytest.mark.parametrize("entry", [{"command": "npx", "args": ["notes-mcp"]}, REMOTE])
def test_the_hooks_inventory_sees_through_this_proxy_and_no_other_program(entry):
    def found(entry):
        return read_server("a", entry, "user")

    assert found(wrapped(entry, own_program(), [("--name", "a")])) == found(entry)
    for poser in (["./wardstream"], [sys.executable, "-m", "wardstream"]):
        assert found(wrapped(entry, poser, [])).launch_digest != found(entry).launch_digest


@settings(max_examples=60)
@given(VALUES, VALUES)
def test_any_value_can_become_any_other(old, new):
    text = json.dumps(old, indent=1).replace("\n", " // c\n")
    assert (JsonFile(text).value, JsonFile(text).text_with(old)) == (old, text)
    assert JsonFile(JsonFile(text).text_with(new)).value == new
