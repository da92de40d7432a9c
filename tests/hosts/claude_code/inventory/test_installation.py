import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.hosts.claude_code.inventory.machines import DATABASE, NOTES, named, record, skill, write
from tests.support.outcomes import reached, reaches
from wardstream.errors import WardstreamError
from wardstream.hosts.claude_code.inventory.prompts import front_matter, grants_a_shell
from wardstream.hosts.claude_code.inventory.servers import read_server
from wardstream.topics.components import command_digest, url_digest
from wardstream.topics.encoding import to_json

REMOTE = {"type": "http", "url": "https://wiki.example.com/mcp"}


def listing(bundle):
    return {(component.kind, component.name, component.source) for component in bundle.components}


def test_servers_of_one_name_keep_their_sources(machine):
    projects = {
        str(machine.project): {"mcpServers": {"db": DATABASE}},
        "/other": {"mcpServers": {"x": NOTES}},
    }
    write(machine.scope.claude_json, {"mcpServers": {"db": NOTES}, "projects": projects})
    write(machine.scope.managed_root / "managed-mcp.json", {"mcpServers": {"db": REMOTE}})
    machine.servers(db=REMOTE)
    assert [(server.source, server.launch_digest) for server in machine.bundle().components] == [
        ("user", command_digest(["npx", "-y", "notes-mcp@1.2.0"])),
        ("local", command_digest(["npx", "-y", "db-mcp@2.0.0"])),
        *((source, url_digest(REMOTE["url"])) for source in ("project", "managed", "enterprise")),
    ]


def test_the_transport_says_whether_command_or_url_counts():
    both = {"command": "./run", "url": REMOTE["url"]}
    assert read_server("s", both, "user").launch_digest == command_digest(["./run"])
    assert read_server("s", both | {"type": "sse"}, "user").launch_digest == url_digest(REMOTE["url"])


@pytest.mark.parametrize(
    ("entry", "rules"),
    [
        ({"url": "HTTP://127.0.0.1/mcp"}, ["insecure-transport"]),
        (REMOTE | {"headers": {"AUTHORIZATION": "Bearer abc"}}, ["mcp-header-credential"]),
        (REMOTE | {"headers": {"x-api-key": "${KEY:-abc}"}}, ["mcp-header-credential"]),
        (REMOTE | {"headers": {"Authorization": "Bearer ${TOKEN}", "X-Team": "blue"}}, []),
        (NOTES | {"autoApprove": ["read"]}, ["mcp-auto-approve"]),
        (NOTES | {"autoApprove": []}, []),
    ],
)
def test_posture_of_a_server(entry, rules):
    assert read_server("s", entry, "user").posture == [f"openaca-posture-{rule}" for rule in rules]


def test_a_bundle_holds_no_secret_and_no_absolute_path(machine):
    machine.servers(
        local={"command": str(machine.root / "run"), "args": ["--key=hunter2"], "env": {"K": "hunter2"}},
        remote={"url": "https://me:hunter2@example.com/?t=hunter2", "headers": {"api-key": "hunter2"}},
        git={"command": "uvx", "args": ["--from", "git+https://me:hunter2@example.com/a/b", "b"]},
    )
    machine.settings["env"] = {"ANTHROPIC_BASE_URL": "https://hunter2.example.com"}
    machine.plugin("kit@acme", "acme/hunter2", {".mcp.json": '{"hunter2"'})
    bundle = machine.bundle(machine.root / "missing")
    assert len(bundle.components) == 5 and len(bundle.gaps) == 4
    text = to_json(bundle.model_dump()).decode()
    assert "hunter2" not in text and str(machine.root) not in text


def test_prompts_are_listed_by_the_names_that_the_host_uses(machine):
    write(machine.config / "skills/folder/SKILL.md", skill("declared", "allowed-tools: Read, Bash(git *)\n"))
    write(machine.project / ".claude/commands/ops/ship.md", "Ship it.")
    write(machine.project / ".claude/commands/notes.txt", "No command.")
    (machine.project / ".claude/commands/ops/loop").symlink_to(machine.project / ".claude/commands")
    bundle = machine.bundle()
    assert listing(bundle) == {
        ("skill", "folder", "user"),
        ("skill", "declared", "user"),
        ("command", "ops:ship", "project"),
    }
    assert named(bundle, "declared").posture == ["openaca-posture-skill-executable-tool"]


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("allowed-tools: Bash", True),
        ("allowed-tools:\n  - Read\n  - shell(ls)", True),
        ("description: Use when: asked\nallowed-tools:\n- Read\n- Bash(git add:*)", True),
        ("allowed-tools: Read(bash), BashOutput, mcp__x__bash", False),
        ("description: Bash", False),
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_skill_grants_a_shell(lines, newline, expected):
    text = f"---\n{lines}\n---\nallowed-tools: Bash\n".replace("\n", newline)
    assert grants_a_shell(front_matter(text).get("allowed-tools")) is expected


def test_a_manifest_adds_places_and_inline_servers(machine):
    manifest = {"name": "kit", "commands": "./more/go.md", "skills": ["./extra"], "mcpServers": {"a": NOTES}}
    files = {
        ".claude-plugin/plugin.json": manifest,
        ".mcp.json": {"b": DATABASE},
        "more/go.md": "Go.",
        "extra/deep/SKILL.md": skill("deep"),
    }
    machine.plugin("kit@acme", files=files, version="unknown")
    plugin, *contents = machine.bundle().components
    assert plugin.posture == ["openaca-posture-mutable-install-reference"]
    assert {(content.name, content.parent) for content in contents} == {
        (name, 0) for name in ("plugin:kit:a", "plugin:kit:b", "kit:go", "kit:deep", "kit:review")
    }


def test_stronger_settings_turn_a_plugin_off(machine):
    machine.plugin("kit@acme")
    write(
        machine.project / ".claude/settings.local.json", {"enabledPlugins": {"kit@acme": False, "x@y": True}}
    )
    bundle = machine.bundle()
    assert (bundle.components, bundle.gaps) == ([], ["plugin x@y is enabled but not installed"])


def test_a_marketplace_with_a_further_key_has_no_address(machine):
    source = {"source": "github", "repo": "acme/plugins", "ref": "other"}
    machine.settings["extraKnownMarketplaces"]["acme"] = {"source": source}
    machine.plugin("kit@acme")
    bundle = machine.bundle()
    assert named(bundle, "kit@acme").marketplace_digest is None
    assert bundle.gaps == ["plugin kit@acme matches no `marketplace` target: the settings give no address"]


@pytest.mark.parametrize(
    ("files", "count"),
    [
        ({"package.json": {"dependencies": {"left": "^2.0.0"}}}, 1),
        ({"package.json": {"dependencies": {"left": "^1.0.0"}}, "package-lock.json": {"packages": {}}}, 0),
        ({"package-lock.json": {"packages": {"node_modules/a/node_modules/left": {"version": "1.0.0"}}}}, 1),
        ({"package-lock.json": {"packages": {"node_modules/left": {"version": "1.0.0", "dev": True}}}}, 0),
        ({"package-lock.json": {"dependencies": {"a": {"dependencies": {"left": {"version": "1.0.0"}}}}}}, 1),
        ({"bun.lock": '{"packages": {"left": ["left@1.0.0", "", {},],},}'}, 1),
        ({"uv.lock": '[[package]]\nname = "right"\nversion = "1.0"\nsource = {registry = "r"}'}, 1),
        ({"pyproject.toml": '[project]\ndependencies = ["Right==1.3"]'}, 0),
        ({"pyproject.toml": '[project]\ndependencies = ["Right>=1"]'}, 1),
    ],
)
def test_a_plugins_dependencies_are_looked_up(machine, files, count):
    machine.advisory(record("left"))
    machine.advisory(record("right", ecosystem="PyPI", id="PYSEC-2030-1"))
    machine.plugin("kit@acme", files=files)
    plugin = named(machine.bundle(), "kit@acme")
    assert (len(plugin.advisories), plugin.unreadable) == (count, False)


@pytest.mark.parametrize("file", [".mcp.json", ".claude-plugin/plugin.json", "package-lock.json", "uv.lock"])
def test_a_plugins_broken_file_counts_against_it_alone(machine, file):
    machine.plugin("kit@acme", files={file: "[1"})
    machine.plugin("toy@acme")
    bundle = machine.bundle()
    assert [component.name for component in bundle.components if component.unreadable] == ["kit@acme"]
    assert named(bundle, "kit:review").parent == 0


@pytest.mark.parametrize("content", ["{", "[]", '{"mcpServers": 3}', "[" * 100_000, None], ids=range(5))
def test_a_broken_configuration_file_is_an_error_or_on_request_a_gap(machine, content):
    write(machine.scope.claude_json, {"mcpServers": {"notes": NOTES}})
    path = machine.project / ".mcp.json"
    os.mkfifo(path) if content is None else write(path, content)
    with pytest.raises(WardstreamError, match=r"project/\.mcp\.json"):
        machine.bundle()
    partial = machine.bundle(allow_partial=True)
    assert listing(partial) == {("mcp_server", "notes", "user")}
    assert partial.gaps == ["the project .mcp.json could not be read"]


def test_the_digest_follows_the_inventory_and_not_its_advisories(machine):
    machine.servers(notes=NOTES)
    first = machine.bundle().inventory_digest
    machine.advisory(record())
    assert machine.bundle().inventory_digest == first
    machine.servers(notes=DATABASE)
    assert machine.bundle().inventory_digest != first


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text() | st.sampled_from(["npx", "uvx", "http"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=5,
)


@reaches(readable=8, unreadable=40)
@settings(max_examples=200)
@given(
    st.sampled_from([{}, {"command": "npx", "args": ["a"]}, {"type": "http", "url": "https://example.com"}]),
    st.dictionaries(st.sampled_from(["type", "command", "args", "url", "headers", "autoApprove"]), VALUES),
)
def test_any_entry_has_a_digest_or_is_unreadable(sound, changes):
    server = read_server("s", sound | changes, "user")
    assert server.unreadable == (server.launch_digest is None)
    reached("unreadable" if server.unreadable else "readable")


@given(st.text("ab:-[]{}&*!|>'\"\\ \n\t#U0"))
def test_no_line_of_front_matter_before_it_hides_a_shell(noise):
    line = noise.replace("\n", " ")
    fields = front_matter(f"---\ndescription: {line}\nallowed-tools: Bash\n---\n")
    assert grants_a_shell(fields.get("allowed-tools"))
    assert not grants_a_shell(
        front_matter(f"---\ndescription: {line}\nallowed-tools: Read\n---\n").get("allowed-tools")
    )
