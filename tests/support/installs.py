"""Real installs by pip, for tests."""

import json
import os
import subprocess
import sys
import venv

from tests.support.deployments import ROOT

CLIENT = ROOT / "packaging" / "client"


def succeed(*command, **options):
    ended = subprocess.run(command, capture_output=True, text=True, **options)
    assert ended.returncode == 0, ended.stdout + ended.stderr
    return ended.stdout


class VirtualEnvironment:
    """A new one, whose programs run away from the checkout and with no variable but those given."""

    def __init__(self, folder):
        self.folder = folder
        venv.create(folder, symlinks=True)

    def pip(self, *arguments):
        outside = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        python = self.folder / "bin" / "python"
        return succeed(
            sys.executable, "-m", "pip", "--python", python, *arguments, cwd=self.folder, env=outside
        )

    def megabytes(self):
        return int(succeed("du", "-sk", self.folder).split()[0]) * 1024 / 1e6

    def user(self, folder, **variables):
        return User(self.folder / "bin", folder, variables)


class User:
    def __init__(self, programs, folder, variables):
        self.folder, self.project, self._programs = folder, folder / "project", programs
        self.project.mkdir()
        self.environment = {"PATH": os.defpath, "HOME": str(folder), "WARDSTREAM_HOME": str(folder / "own")}
        self.environment |= variables

    def run(self, program, *arguments, stdin=""):
        return subprocess.run(
            [self._programs / program, *arguments], **self._options(stdin), capture_output=True, text=True
        )

    def succeed(self, program, *arguments, stdin=""):
        return succeed(self._programs / program, *arguments, **self._options(stdin))

    def call(self, tool, **given):
        """The installed hook's answer: deny, ask, told for a word to the user, or None for no opinion."""
        (group,) = json.loads((self.folder / ".claude" / "settings.json").read_text())["hooks"]["PreToolUse"]
        event = {"hook_event_name": "PreToolUse", "session_id": self.folder.name, "cwd": str(self.project)}
        event |= {"tool_name": tool, "tool_input": given, "tool_use_id": "t"}
        answer = succeed("sh", "-c", group["hooks"][0]["command"], **self._options(json.dumps(event)))
        if not answer:
            return None
        return json.loads(answer).get("hookSpecificOutput", {}).get("permissionDecision", "told")

    def _options(self, stdin):
        return {"input": stdin, "env": self.environment, "cwd": self.project}
