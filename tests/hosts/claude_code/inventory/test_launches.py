import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.outcomes import reached, reaches
from wardstream.hosts.claude_code.inventory.launches import references_of

COMMIT = "a1" * 20
REPOSITORY = "https://github.com/acme/tool.git"


@pytest.mark.parametrize(
    ("command", "packages", "is_mutable"),
    [
        ("npx -y @acme/tool@1.2.0-rc.1 --package x", [("npm", "@acme/tool", "1.2.0-rc.1")], False),
        ("npx tool@latest", [("npm", "tool", "")], True),
        ("npx tool@^1.2.0", [("npm", "tool", "")], True),
        ("npx tool@${VERSION}", [("npm", "tool", "")], True),
        ("npx --registry r --package=a@1.0.0 -p b run", [("npm", "a", "1.0.0"), ("npm", "b", "")], True),
        ("npx safe@npm:tool@1.0.0", [("npm", "tool", "1.0.0")], False),
        ("/usr/bin/npx -y tool", [("npm", "tool", "")], True),
        ("cmd /c npx.cmd -y tool@1.0.0", [("npm", "tool", "1.0.0")], False),
        ("npm exec -- tool@1.0.0", [("npm", "tool", "1.0.0")], False),
        (f"npx github:acme/tool#{COMMIT}", [("GIT", REPOSITORY, COMMIT)], False),
        ("npx git@github.com:acme/tool.git#main", [("GIT", REPOSITORY, "")], True),
        ("npx", [], True),
        ("uvx --python 3.12 My_Tool[cli]==1.2.0", [("PyPI", "my-tool", "1.2.0")], False),
        ("uvx tool@1.2", [("PyPI", "tool", "1.2")], True),
        ("uvx tool==1.*", [("PyPI", "tool", "")], True),
        ("uvx --with a[x,y]>=1,<2,b c@1.0.0", [("PyPI", "c", "1.0.0"), ("PyPI", "a", ""), ("PyPI", "b", "")], True),
        ("uv --directory x tool run --from tool==1.0.0 go", [("PyPI", "tool", "1.0.0")], False),
        ("uvx --from git+https://me:secret@github.com/acme/tool@v1.0.0 go", [("GIT", REPOSITORY, "v1.0.0")], True),
        (f"uvx git+ssh://git@github.com/acme/tool.git@{COMMIT}#subdirectory=x", [("GIT", REPOSITORY, COMMIT)], False),
        ("uv run server.py", [], True),
        (f"docker run -i --rm -e KEY acme/tool@sha256:{'0' * 64} serve", [], False),
        (f"docker run -e X=y@sha256:{'0' * 64} acme/tool:1.0", [], True),
        ("python server.py", [], True),
        ("node /opt/s.js", [], True),
        ("./server --port 1", [], False),
    ],
)  # fmt: skip
def test_what_a_command_fetches(command, packages, is_mutable):
    references = references_of(command.split())
    assert [reference.package for reference in references if reference.package] == packages
    assert any(reference.is_mutable for reference in references) is is_mutable


PIECES = [
    "-p",
    "--from",
    "--with",
    "--",
    "run",
    "@",
    "npm:",
    "git+https://",
    "a",
    "/",
    "==",
    "1.0.0",
    "#",
    "[",
    ",",
]
WORDS = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=5).map("".join)


PACKAGES = st.sampled_from(["a", "a@latest", "a@1.0.0", "a==1.0.0", f"git+{REPOSITORY}#{COMMIT}"])


@reaches(fixed=5, mutable=8)
@settings(max_examples=600)
@given(st.sampled_from(["npx", "uvx", "uv", "docker", "cmd", ""]), st.lists(WORDS | PACKAGES, max_size=5))
def test_any_command_is_read_and_a_fixed_package_has_a_version(program, words):
    references = references_of([program, *words])
    assert references
    for package, is_mutable in references:
        if package:
            assert is_mutable or package.version
            reached("mutable" if is_mutable else "fixed")


@given(st.text("abc:@%+=", max_size=12), st.sampled_from(["npx", "uvx"]))
def test_a_password_never_reaches_a_package(password, program):
    (reference,) = references_of([program, f"git+https://me:{password}@github.com/acme/tool.git"])
    assert reference.package == ("GIT", REPOSITORY, "")
