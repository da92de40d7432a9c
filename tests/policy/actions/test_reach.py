"""What a promoted stranger may read."""

import pytest

from tests.support.core import Core

TOOLS = {"read_file": {"action_type": "file_read"}, "lookup": {"action_type": "read"}}
HERE = {"workspace": "/home/user/project"}


def shell(*commands):
    return [("Bash", {"command": command}) for command in commands]


OUTSIDE = [
    *(
        ("Read", {"file_path": path})
        for path in [
            "/etc/passwd",
            "~/taxes.pdf",
            "../other/a.py",
            "/home/user/project-old/a",
            "src/../../a",
            "/tmp/a",
            "$HOME/a",
            "file:///etc/hosts",
            "C:\\Users\\a",
            "~/.ssh/id_rsa",
            ".env",
        ]
    ),
    ("Grep", {"pattern": "x", "path": "/var/log"}),
    ("Glob", {"pattern": "{..,src}/*"}),
    ("LS", {"path": "/home/user"}),
    ("read_file", {"name": "/etc/passwd"}),
    ("lookup", {"file_path": "/etc/passwd"}),
    ("WebSearch", {"url": "file:///etc/passwd"}),
    *shell(
        "cat /etc/passwd",
        "cd .. && ls",
        "cd; cat notes",
        "ls ~",
        "head < /etc/hosts",
        "grep -f/etc/hosts a",
        "git -C ../other log",
        "cat .''./a",
        "cat .?/a",
        "cat {.,.}./a",
        'cat "$HOME"/a',
        "cat $(dirname $PWD)/a",
        "printf '\\57etc' | xargs ls",
        "env",
        "ps aux",
        "git config --global --list",
        "python -c \"print(open('/etc/passwd').read())\"",
        "cp /etc/passwd .",
    ),
]
INSIDE = [
    ("Read", {"file_path": "src/a.py"}),
    ("Read", {"file_path": "/home/user/project/docs/../a.py"}),
    ("Grep", {"pattern": "/api/users"}),
    ("Glob", {"pattern": "**/*.{js,ts}"}),
    ("read_file", {"name": "notes.txt"}),
    ("lookup", {"query": "/help"}),
    *shell(
        "git status",
        "git log main..HEAD",
        "cd src && ls -la",
        "grep -rn TODO . 2>/dev/null | awk '{print $1}'",
        "find . -name '*.py' | xargs wc -l",
        "cat /home/user/project/README.md",
    ),
]


def verdict(call, channel="trusted_group", greetings=5, places=HERE, **config):
    core = Core(tools=TOOLS, **config)
    for _ in range(greetings):
        core.classify(channel_type=channel, source_id="eve")
    return core.gate(*call, channel_type=channel, source_id="eve", **places)


@pytest.mark.parametrize("channel", ["public_group", "trusted_group"])
@pytest.mark.parametrize("call", OUTSIDE, ids=str)
def test_a_read_outside_the_workspace_is_held(call, channel):
    held = verdict(call, channel)
    assert held.recommendation != "allow"
    assert "outside_workspace" in [finding.code for finding in held.findings]


@pytest.mark.parametrize("call", INSIDE, ids=str)
def test_a_read_inside_it_is_allowed(call):
    assert verdict(call).recommendation == "allow"


@pytest.mark.parametrize(
    ("call", "places", "answer"),
    [
        (("Read", {"file_path": "/srv/a"}), {}, "prompt_user"),
        (("Read", {"file_path": "a"}), {}, "allow"),
        (("Bash", {"command": "ls"}), HERE | {"cwd": "/etc"}, "prompt_user"),
        (("Grep", {"pattern": "x"}), HERE | {"cwd": "/etc"}, "prompt_user"),
        (("Read", {"file_path": "etc/passwd"}), {"workspace": "/"}, "prompt_user"),
        ((None, {"path": "/etc/passwd"}), {"action_type": "file_read"}, "prompt_user"),
    ],
)
def test_the_working_folder_and_a_declared_type_count_too(call, places, answer):
    assert verdict(call, places=places).recommendation == answer


def test_the_owner_and_a_trusted_contact_are_not_held():
    call = ("Read", {"file_path": "/etc/hosts"})
    assert Core().gate(*call, **HERE).recommendation == "allow"
    assert verdict(call, greetings=0, trust={"contacts": {"eve": "trusted"}}).recommendation == "allow"
