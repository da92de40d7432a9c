import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.support.deployments import ROOT


@pytest.mark.parametrize("name", ["wardstream-cli", "wardstream-mcp"])
def test_a_skill_is_named_as_its_folder_is(name):
    _, front_matter, _ = (ROOT / "skills" / name / "SKILL.md").read_text().split("---\n", 2)
    assert yaml.safe_load(front_matter)["name"] == name


def test_the_commands_give_the_verdicts_that_the_skill_describes(embedded, agent_id, tmp_path):
    embedded.publish({})
    (tmp_path / "minutes.txt").write_text('It\'s "May", for $5.\nREQUEST\n')
    environment = embedded.environment | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}"}
    skill = (ROOT / "skills/wardstream-cli/SKILL.md").read_text().replace("chat-41", agent_id)
    approval_id, outcomes = "", []
    for example in re.findall(r"```sh\n(.*?)```", skill, re.DOTALL):
        command = ["sh", "-c", example.replace("APPROVAL_ID", approval_id)]
        result = subprocess.run(command, env=environment, cwd=tmp_path, stdout=subprocess.PIPE, check=False)
        reply = json.loads(result.stdout)
        assert result.returncode == (3 if reply.get("recommendation") == "prompt_user" else 0)
        approval_id = reply.get("approval_id") or approval_id
        outcomes.append(reply.get("recommendation") or reply.get("decision") or reply["status"])
    assert outcomes == ["ok", "pass", "pass", "allow", "prompt_user", "allow", "approved"]
