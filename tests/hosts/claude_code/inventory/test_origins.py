"""What an advisory service is told. A component that it is not told about passes only if it is plainly private."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.hosts.claude_code.inventory.machines import NOTES, named, record, write
from tests.support.osv import names_asked
from wardstream.hosts.claude_code.inventory.servers import read_server

OWN = "https://registry.acme.example/"
NPM = "https://registry.npmjs.org/"
COMMIT = "a1" * 20
UNCHECKED = None


def server(command, **environment):
    program, *arguments = command.split()
    return {"command": program, "args": arguments, "env": environment}


@pytest.mark.parametrize(
    ("entry", "asked", "advisories"),
    [
        (server(f"npx --@acme:registry={OWN} @acme/x"), set(), []),
        (server(f"npx --@acme:registry {OWN} -p @acme/x -p open run"), {"open"}, []),
        (server("npx @acme/x", **{"npm_config_@acme:registry": OWN}), set(), []),
        (server("npx git@github.com:acme/x.git#v1.0.0"), set(), []),
        (server("npx --package=git@github.com:acme/x.git run"), set(), []),
        (server("uvx --from git+ssh://git@github.com/acme/x@v1.0.0 go"), set(), []),
        (server("uvx git+https://me:${TOKEN}@github.com/acme/x.git"), set(), []),
        (server("uvx git+https://git.acme.example/team/x"), set(), []),
        (server("uvx --from ./vendor/x go"), set(), []),
        (server(f"uvx git+ssh://git@git.acme.example/x@{COMMIT}"), {COMMIT}, []),
        (server(f"npx --registry {OWN} x"), set(), UNCHECKED),
        (server(f"cmd /c npm --registry {OWN} exec x"), set(), UNCHECKED),
        (server("npx x", NPM_CONFIG_REGISTRY="${REGISTRY}"), set(), UNCHECKED),
        (server("npx --registry https://registry.npmjs.org.acme.example x"), set(), UNCHECKED),
        (server(f"uvx --index-url {OWN} x"), set(), UNCHECKED),
        (server(f"uv tool run --index={OWN} x"), set(), UNCHECKED),
        (server(f"pipx run -i {OWN} x"), set(), UNCHECKED),
        (server("uvx x", UV_EXTRA_INDEX_URL=OWN), set(), UNCHECKED),
        (server(f"npx --registry {NPM} --@acme:registry={NPM} @acme/x"), {"@acme/x"}, []),
        (server(f"npx @acme/x --registry {OWN} --@acme:registry={OWN}"), {"@acme/x"}, []),
        (server("npx x", UV_INDEX=OWN), {"x"}, []),
        (server("npx github:acme/x git@github.com:acme/other"), {"https://github.com/acme/x.git"}, []),
    ],
)
def test_a_launch(machine, osv, entry, asked, advisories):
    machine.servers(tool=entry)
    bundle = machine.bundle(osv.url)
    assert (names_asked(osv), named(bundle, "tool").advisories) == (asked, advisories)
    assert asked or any(gap.endswith(": tool") for gap in bundle.gaps)


def lock(name, resolved):
    entries = {name: resolved, "open": f"{NPM}open.tgz"}
    packages = {f"node_modules/{key}": {"version": "1.0.0", "resolved": at} for key, at in entries.items()}
    return {"package-lock.json": {"packages": packages}}


def uv_lock(source):
    entries = {"x": source, "open": 'registry = "https://pypi.org/simple"'}
    entry = '[[package]]\nname = "{}"\nversion = "1.0.0"\nsource = {{ {} }}\n'
    return {"uv.lock": "".join(entry.format(*pair) for pair in entries.items())}


def pyproject(more):
    return {"pyproject.toml": f'[project]\ndependencies = ["My_X", "open"]\n{more}'}


@pytest.mark.parametrize(
    ("files", "asked", "advisories"),
    [
        (lock("x", "file:../x.tgz"), {"open"}, []),
        (lock("x", f"git+ssh://git@github.com/acme/x.git#{COMMIT}"), {"open", COMMIT}, []),
        (lock("@acme/x", f"{OWN}x.tgz") | {".npmrc": f"@acme:registry = {OWN}\r\n"}, {"open"}, []),
        (lock("@acme/x", f"{NPM}x.tgz") | {".npmrc": f"@acme:registry={OWN}"}, {"open", "@acme/x"}, []),
        (lock("x", f"{OWN}x.tgz"), set(), UNCHECKED),
        ({"bun.lock": {"packages": {"x": ["x@1.0.0", f"{OWN}x.tgz", {}, "sha512-"]}}}, set(), UNCHECKED),
        (
            {"package.json": {"dependencies": {"x": "git+ssh://git@github.com/acme/x", "y": "file:y"}}},
            set(),
            [],
        ),
        (uv_lock('path = "wheels/x.whl"'), {"open"}, []),
        (uv_lock(f'git = "https://git.acme.example/x?rev=main#{COMMIT}"'), {"open", COMMIT}, []),
        (uv_lock(f'registry = "{OWN}"'), set(), UNCHECKED),
        (pyproject('[tool.uv.sources]\nmy-x = {path = "x"}'), {"open"}, []),
        (pyproject('[tool.uv.sources]\nmy_x = {index = "acme"}'), set(), UNCHECKED),
        (pyproject(f'[[tool.uv.index]]\nurl = "{OWN}"'), set(), UNCHECKED),
    ],
)
def test_a_plugins_dependencies(machine, osv, files, asked, advisories):
    machine.plugin("kit@acme", files=files)
    plugin = named(machine.bundle(osv.url), "kit@acme")
    assert (names_asked(osv), plugin.advisories, plugin.unreadable) == (asked, advisories, False)


@pytest.mark.parametrize("folder", ["user", "project"])
def test_a_scope_with_a_registry_in_npmrc_is_private(machine, osv, folder):
    lines = [f'@acme:registry="{OWN}"', f"; @open:registry={OWN}", "//registry.acme.example/:_authToken=x"]
    write(machine.root / folder / ".npmrc", "\n".join(lines))
    machine.servers(own=server("npx @acme/x"), other=server("npx @open/x"))
    machine.bundle(osv.url)
    assert names_asked(osv) == {"@open/x"}


def test_a_plugins_npmrc_hides_no_package_of_another_component(machine, osv):
    machine.plugin("kit@acme", files={".npmrc": f"@acme:registry={OWN}"})
    machine.servers(other=server("npx @acme/x"), notes=NOTES)
    machine.bundle(osv.url)
    assert names_asked(osv) == {"@acme/x", "notes-mcp"}


def test_local_records_are_searched_for_every_package(machine):
    machine.advisory(record())
    machine.servers(mirrored=server(f"npx --registry {OWN} notes-mcp@1.2.0"))
    assert [advisory.id for advisory in named(machine.bundle(), "mirrored").advisories] == [record()["id"]]


WORDS = st.lists(
    st.sampled_from(["--registry", "-i", "=", "@", "git", "://", "/", ":", "a", "--"]), max_size=6
)


@settings(derandomize=True)
@given(st.sampled_from(["npx", "uvx"]), st.lists(WORDS.map("".join), max_size=4))
def test_a_servers_own_arguments_never_hide_its_package(program, words):
    found = read_server("tool", {"command": program, "args": ["tool", *words]}, "user")
    assert list(found.origins.values()) == [None]
