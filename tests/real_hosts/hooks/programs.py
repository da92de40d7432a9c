"""The real Codex and Gemini CLI, each with an empty environment, a home of its own and a scripted model."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.real_hosts.conftest import NOTES


def _installed(variable, pattern):
    programs = sorted(Path(os.environ.get(variable, ""), "node_modules").absolute().glob(pattern))
    if not programs:
        pytest.fail(f"{variable} names no installation: run these tests with `make test-hosts`")
    return programs[0]


class Program:
    def __init__(self, folder, model):
        self.model, self.home, self.project = model, folder / "user", folder / "work" / "project"
        self.own = self.home / f".{self.name}"
        for made in (self.own, self.project, folder / "tmp"):
            made.mkdir(parents=True)
        subprocess.run(["git", "init", "-q", self.project], check=True)
        self.environment = {"HOME": str(self.home), "PATH": "/usr/bin:/bin", "TMPDIR": str(folder / "tmp")}

    def start(self, *command, stdin=subprocess.DEVNULL):
        streams = {"stdin": stdin, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.Popen(command, env=self.environment, cwd=self.project, text=True, **streams)

    def turn(self, prompt, *steps, arguments=()):
        """A whole run, in which the model answers the prompt with these steps. Returns what it printed."""
        self.model.steps = list(steps)
        with self.start(*self.command, *arguments, prompt) as process:
            try:
                printed = process.communicate(timeout=240)[0]
            finally:
                process.kill()
        assert (process.returncode, self.model.steps) == (0, []), printed
        return printed

    def trust_hooks(self):
        """The user's own step, where a host has one."""


class Codex(Program):
    name, settings_name = "codex", "hooks.json"
    # Hooks see the first as Bash, and the second not at all.
    others = {"exec_command", "write_stdin"}

    def __init__(self, folder, model):
        super().__init__(folder, model)
        self.program = _installed("CODEX_PREFIX", "@openai/codex-*/vendor/*/bin/codex")
        # Its own sandbox needs namespaces, which a container may not give.
        self.command = [self.program, "exec", "--sandbox", "danger-full-access"]
        self.environment["SCRIPTED_KEY"] = "made-up"
        (self.own / "config.toml").write_text(
            f"""
            model = "gpt-5.5"
            model_provider = "scripted"
            check_for_update_on_startup = false
            web_search = "disabled"
            analytics.enabled = false
            feedback.enabled = false
            [features]
            plugins = false
            apps = false
            [model_providers.scripted]
            name = "scripted"
            base_url = "{model.url}/v1"
            env_key = "SCRIPTED_KEY"
            wire_api = "responses"
            [mcp_servers.notes]
            command = "{NOTES[0]}"
            args = ["{NOTES[1]}"]
            required = true
            default_tools_approval_mode = "approve"
            """
        )

    def shell(self, command):
        return "exec_command", {"cmd": command, "login": False}

    def write(self, path):
        return "apply_patch", f"*** Begin Patch\n*** Add File: {path}\n+words\n*** End Patch\n"

    def find(self, **arguments):
        return "mcp__notes.find", arguments

    def offered_tools(self):
        return {tool.get("name", tool["type"]) for tool in self.model.requests[-1]["tools"]}

    def listed_hooks(self):
        requests = [
            {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "test", "version": "1"}}},
            {"method": "initialized"},
            {"id": 2, "method": "hooks/list", "params": {"cwds": [str(self.project)]}},
        ]
        with self.start(self.program, "app-server", stdin=subprocess.PIPE) as server:
            try:
                print(*map(json.dumps, requests), sep="\n", file=server.stdin, flush=True)
                answer = next(line for line in server.stdout if line.startswith('{"id":2'))
            finally:
                server.kill()
        return json.loads(answer)["result"]["data"][0]["hooks"]

    def trust_hooks(self):
        with (self.own / "config.toml").open("a") as config:
            for hook in self.listed_hooks():
                print(f'[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"', file=config)


class Gemini(Program):
    name, settings_name = "gemini", "settings.json"
    others = {"mcp_notes_find"}

    def __init__(self, folder, model):
        super().__init__(folder, model)
        program = _installed("GEMINI_PREFIX", "@google/gemini-cli/bundle/gemini.js")
        flags = ["--model", "gemini-2.5-flash", "--approval-mode", "yolo", "-p"]
        self.command = [shutil.which("node"), program, *flags]
        self.environment |= {
            "GEMINI_API_KEY": "made-up",
            "GOOGLE_GEMINI_BASE_URL": model.url,
            "GEMINI_CLI_NO_RELAUNCH": "true",
        }
        settings = {
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "tools": {"useRipgrep": False},
            "mcpServers": {"notes": {"command": NOTES[0], "args": NOTES[1:]}},
        }
        (self.own / "settings.json").write_text(json.dumps(settings))
        (self.own / "trustedFolders.json").write_text(json.dumps({str(self.project): "TRUST_FOLDER"}))

    def shell(self, command):
        return "run_shell_command", {"command": command}

    def write(self, path):
        return "write_file", {"file_path": path, "content": "words\n"}

    def find(self, **arguments):
        return "mcp_notes_find", arguments

    def offered_tools(self):
        return {tool["name"] for tool in self.model.requests[-1]["tools"][0]["functionDeclarations"]}
