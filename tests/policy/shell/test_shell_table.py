import re
from pathlib import Path

import pytest
import yaml
from pydantic import ValidationError

from wardstream.policy.shell import Assessment, Places, ShellAnalyser, ShellPolicy
from wardstream.policy.shell.table import BUILT_IN_ROWS

PROJECT = Places("/home/user/project")


def judge(policy, command):
    return ShellAnalyser(policy).command(command, PROJECT)


@pytest.fixture(scope="module")
def documented():
    manual = (Path(__file__).parents[3] / "docs" / "shell.md").read_text()
    return ShellPolicy.model_validate(
        yaml.safe_load(re.search(r"```yaml\n(.*?)```", manual, re.S)[1])["shell"]
    )


def test_the_manuals_example_adds_a_critical_command(documented):
    assert judge(documented, "sudo shipit --env prod rollback") == Assessment(
        "shell_exec", "shipit.production", "changes production", network=True
    )
    assert judge(documented, "shipit rollback --env=staging").action_type == "workspace_exec"


def test_the_manuals_example_adds_a_wrapper(documented):
    assert judge(documented, "with-lock -t 5 db git push -f").rule_id == "git.push.force"


def test_the_manuals_example_replaces_a_built_in_row(documented):
    assert judge(documented, "git push --force-with-lease").rule_id == "git.push"
    assert judge(documented, "git push --force").rule_id == "git.push.force"


def test_a_milder_row_does_not_switch_off_the_path_rules():
    policy = ShellPolicy.model_validate(
        {"commands": [{"id": "a", "programs": ["rm"], "action_type": "read"}]}
    )
    assert judge(policy, "rm -rf ~").rule_id == "path.delete_tree"


def test_a_policy_survives_json(documented):
    assert ShellPolicy.model_validate_json(documented.model_dump_json()) == documented
    assert ShellPolicy().model_dump() == {"commands": [], "protected_paths": []}


def test_built_in_rows_are_a_valid_policy_and_say_why():
    assert ShellPolicy(commands=BUILT_IN_ROWS).commands == BUILT_IN_ROWS
    assert [row.id for row in BUILT_IN_ROWS if row.action_type and not row.why] == []


ROW = {"id": "a", "programs": ["a"], "action_type": "read"}


@pytest.mark.parametrize(
    ("section", "cause"),
    [
        ({"commands": [ROW | {"action_type": "scary"}]}, "commands.0.action_type"),
        ({"commands": [ROW | {"action_type": None}]}, "row a has no effect"),
        ({"commands": [ROW | {"programs": []}]}, "at least 1 item"),
        ({"commands": [ROW | {"programs": ["git push"]}]}, "is not a program's name"),
        ({"commands": [ROW | {"options": ["force"]}]}, "is not one option"),
        ({"commands": [ROW | {"subcommands": [" "]}]}, "it is empty"),
        ({"commands": [ROW | {"skip": 1}]}, "skip but no operands role"),
        ({"commands": [ROW | {"program": "a"}]}, "commands.0.program"),
        ({"commands": [ROW, ROW]}, "2 rows have the id a"),
        ({"protected_paths": ["secrets"]}, "must start with"),
        ({"protected_paths": ["/"]}, "would protect every file"),
    ],
)
def test_a_bad_section_names_its_cause(section, cause):
    with pytest.raises(ValidationError, match=cause):
        ShellPolicy.model_validate(section)
