"""The real opencode and OpenClaw, each with an empty environment, a home of its own and a scripted model."""

import json
import os
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.real_hosts.conftest import NOTES

OWNER, STRANGER, FRIEND, GROUP = 1001, 2002, 3003, -4004


def installed(variable, path):
    program = Path(os.environ.get(variable, ""), path).absolute()
    if not program.exists():
        pytest.fail(f"{program} is not installed: run these tests with `make test-hosts`")
    return program


def write_json(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value))


class Program:
    def __init__(self, name, folder, model, deployment):
        self.name, self.model, self.deployment = name, model, deployment
        self.home, self.project = folder / "user", folder / "work" / "project"
        self.home.mkdir()
        subprocess.run(["git", "init", "-q", self.project], check=True)
        self.environment = {
            "HOME": str(self.home),
            "PATH": "/usr/bin:/bin",
            "TMPDIR": str(folder),
            "DO_NOT_TRACK": "1",
            "npm_config_offline": "true",
        }

    def hooks(self, command, *flags):
        return subprocess.run(
            [sys.executable, "-m", "wardstream", "hooks", command, "--host", self.name, *flags],
            env=self.environment | {"WARDSTREAM_HOME": str(self.deployment.home.path)},
            cwd=self.project,
            capture_output=True,
            text=True,
        )

    def made(self):
        return {path.stem for path in self.project.glob("*.marker")}


class Opencode(Program):
    def __init__(self, folder, model, deployment):
        super().__init__("opencode", folder, model, deployment)
        self.program = min(installed("OPENCODE_PREFIX", "node_modules").glob("opencode-*/bin/opencode"))
        for switch in ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS"):
            self.environment[f"OPENCODE_DISABLE_{switch}"] = "1"
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{model.url}/v1", "apiKey": "made-up"},
            "models": {"scripted": {}, "gpt-5": {}},
        }
        config = self.home / ".config/opencode"
        servers = {"notes": {"type": "local", "command": NOTES}}
        settings = {"provider": {"test": provider}, "mcp": servers, "share": "disabled"}
        write_json(config / "opencode.json", settings)
        # Or it would fetch this package, which our plugin does not use.
        (config / "node_modules").mkdir()
        write_json(
            config / "package-lock.json", {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}
        )

    def turn(self, prompt, *steps, model="scripted", flags=()):
        self.model.scripts[prompt] = list(steps)
        command = [self.program, "run", "--model", f"test/{model}", "--format", "json", *flags]
        environment = self.environment | {"PWD": str(self.project)}
        return subprocess.run(
            command, input=prompt, env=environment, cwd=self.project, capture_output=True, text=True
        )


class OpenClaw(Program):
    """Its gateway, which people write to on Telegram."""

    def __init__(self, folder, model, deployment, telegram):
        super().__init__("openclaw", folder, model, deployment)
        self.telegram, self.log = telegram, folder / "gateway.log"
        self.program = [
            installed("NODE_PREFIX", "bin/node"),
            installed("OPENCLAW_PREFIX", "node_modules/openclaw/openclaw.mjs"),
        ]
        for switch in ("OFFLINE", "DISABLE_BONJOUR", "NO_AUTO_UPDATE", "NO_RESPAWN"):
            self.environment[f"OPENCLAW_{switch}"] = "1"
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        provider = {
            "baseUrl": f"{model.url}/v1",
            "apiKey": "made-up",
            "api": "openai-completions",
            "models": [{"id": "scripted", "name": "scripted"}],
        }
        channel = {
            "botToken": "1:made-up",
            "apiRoot": telegram.url,
            "dmPolicy": "open",
            "allowFrom": ["*"],
            "groupPolicy": "open",
            "groups": {"*": {"requireMention": False}},
        }
        agent = {"model": "test/scripted", "workspace": str(self.project), "skipBootstrap": True}
        settings = {
            "gateway": {
                "mode": "local",
                "bind": "loopback",
                "port": port,
                "auth": {"mode": "token", "token": "made-up"},
            },
            "logging": {"file": str(folder / "openclaw.log")},
            "update": {"checkOnStart": False},
            "discovery": {"mdns": {"mode": "off"}},
            "models": {"providers": {"test": provider}, "catalogRefresh": {"enabled": False}},
            "agents": {"defaults": agent | {"heartbeat": {"every": "0m"}}},
            "channels": {"telegram": channel},
            "commands": {"ownerAllowFrom": [f"telegram:{OWNER}"]},
            "tools": {"web": {"fetch": {"ssrfPolicy": {"dangerouslyAllowPrivateNetwork": True}}}},
            "session": {"dmScope": "per-channel-peer"},
            "plugins": {"allow": ["telegram"], "slots": {"memory": "none"}},
        }
        self.config = self.home / ".openclaw/openclaw.json"
        write_json(self.config, settings)

    @contextmanager
    def running(self):
        with (
            self.log.open("w") as log,
            subprocess.Popen(
                [*self.program, "gateway", "run"],
                env=self.environment,
                cwd=self.project,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            ) as gateway,
        ):
            try:
                yield
            finally:
                os.killpg(gateway.pid, 9)

    def turn(self, sender, text, *steps, group=None):
        """The reply. A prompt may quote earlier ones, so the scripts that have been played are dropped."""
        unplayed = {cue: left for cue, left in self.model.scripts.items() if left}
        self.model.scripts = unplayed | {text: [*steps, "Finished."]}
        self.telegram.deliver(sender, text, group)
        while (
            "Finished." not in (reply := self.telegram.replies.get(timeout=600)) and "wardstream" not in reply
        ):
            pass  # The host's own notices, and its reports of subagents.
        return reply
