"""The real Claude Code, with an empty environment, a home of its own and a scripted model."""

import json
import subprocess
from contextlib import contextmanager


class Conversation:
    """One process. Its user refuses what the hook asks about, but for the tools in `approves`, and allows the rest."""

    def __init__(self, process, approves):
        self._process, self._approves = process, approves
        self.session_id = None
        self.asked = []
        self.messages = []

    def say(self, text):
        self._send({"type": "user", "message": {"role": "user", "content": text}})
        self.finish_turn()

    def finish_turn(self):
        for line in self._process.stdout:
            message = json.loads(line)
            self.messages.append(message)
            self.session_id = message.get("session_id", self.session_id)
            if message["type"] == "control_request":
                self._answer(message["request_id"], message["request"])
            elif message["type"] == "result":
                return
        raise AssertionError(f"Claude Code ended in mid-turn, after {self.messages[-3:]}")

    def has_shown(self, text):
        return text in json.dumps(self.messages)

    def _answer(self, request_id, request):
        answer = {"behavior": "allow", "updatedInput": request["input"]}
        if "wardstream:" in request.get("decision_reason", "") and request["tool_name"] not in self._approves:
            self.asked.append(request["decision_reason"])
            answer = {"behavior": "deny", "message": "The user said no."}
        response = {"subtype": "success", "request_id": request_id, "response": answer}
        self._send({"type": "control_response", "response": response})

    def _send(self, message):
        print(json.dumps(message), file=self._process.stdin, flush=True)


class Claude:
    def __init__(self, program, folder, model):
        self.program, self.model = program, model
        self.home, self.project = folder / "user", folder / "work" / "project"
        (self.home / ".claude").mkdir(parents=True)
        (self.project / ".claude").mkdir(parents=True)
        subprocess.run(["git", "init", "-q", self.project], check=True)
        self.environment = {
            "HOME": str(self.home),
            "PATH": "/usr/bin:/bin",
            "TMPDIR": str(folder),
            "ANTHROPIC_BASE_URL": model.url,
            "ANTHROPIC_API_KEY": "made-up",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_TELEMETRY": "1",
            "DISABLE_AUTOUPDATER": "1",
            "ENABLE_TOOL_SEARCH": "false",
        }

    def run(self, *arguments):
        return subprocess.run(
            [self.program, *arguments], env=self.environment, cwd=self.project, capture_output=True, text=True
        )

    @contextmanager
    def conversation(self, *arguments, approves=()):
        streams = ["--input-format", "stream-json", "--output-format", "stream-json", "--verbose"]
        asking = ["--permission-mode", "default", "--permission-prompt-tool", "stdio"]
        with subprocess.Popen(
            [self.program, "-p", *streams, *asking, *arguments],
            env=self.environment,
            cwd=self.project,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        ) as process:
            try:
                yield Conversation(process, approves)
                process.communicate(timeout=30)
            finally:
                process.kill()

    def turn(self, prompt, *steps, arguments=()):
        """A whole run, in which the model answers the prompt with these steps."""
        self.model.scripts = {prompt: list(steps)}
        with self.conversation(*arguments) as conversation:
            conversation.say(prompt)
        return conversation
