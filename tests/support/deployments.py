"""Real wardstream processes, for tests."""

import json
import re
import ssl
import time
import uuid
from pathlib import Path

import httpx

from wardstream.client import Client, KafkaSettings
from wardstream.config import parse_config
from wardstream.service.sandbox import Sandbox

ROOT = Path(__file__).parents[2]
SCRIPTED = "tests.support.scorers:Scripted"
_TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # httpx's own would load every authority, each time.
KAFKA_PASSWORD = uuid.uuid4().hex


def kafka_section(broker, **settings):
    return {
        "bootstrap_servers": broker.address,
        "topic_prefix": f"t{uuid.uuid4().hex[:8]}.",
        "partitions": 2,
        **settings,
    }


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.1)
    return result


class Deployment(Sandbox):
    def __init__(self, folder, **config):
        self.config = {"classifier": {"model": SCRIPTED}, **config}
        super().__init__(folder, self.config)
        self.environment["PYTHONPATH"] = str(ROOT)
        self.kafka = KafkaSettings.model_validate(config["kafka"]) if "kafka" in config else None
        self._http = httpx.Client(timeout=60, trust_env=False, verify=_TLS)

    def client(self, token="agent", **options):
        return Client(self.url, self.token(token), **options)

    def direct_client(self, **options):
        """Straight over Kafka where there is one."""
        return Client(kafka=self.kafka, **options) if self.kafka else self.client(**options)

    def http(self, method, path, body=None, *, token=None, content=None, headers=None):
        headers = {"Authorization": f"Bearer {token or self.token('admin')}", **(headers or {})}
        content = json.dumps(body) if body is not None else content
        return self._http.request(method, self.url + path, content=content, headers=headers)

    def publish(self, policy):
        document = parse_config(json.dumps(policy).encode()).policy_document()
        return (
            self.http("POST", "/v1/policy", {"document": document})
            .raise_for_status()
            .json()["policy_revision"]
        )

    def succeed(self, *arguments, stdin=""):
        result = self.run(*arguments, stdin=stdin)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def fail(self, *arguments, stdin="", status=1):
        """The one line of error."""
        result = self.run(*arguments, stdin=stdin)
        assert result.returncode == status, result.stdout + result.stderr
        (line,) = result.stderr.splitlines()
        assert "unexpected" not in line
        return line

    def ask(self, command, status=0, **body):
        """The verdict that a command prints."""
        result = self.run(command, "--json", "-", stdin=json.dumps(body))
        assert result.returncode == status, result.stderr
        return json.loads(result.stdout)

    def records(self, **wanted):
        """Through the running service."""
        answer = self.http("POST", "/v1/records/search", {"newest": None} | wanted).raise_for_status()
        *rows, closing = map(json.loads, answer.text.splitlines())
        assert "position" in closing, closing
        return [line["row"] for line in rows]

    def verified(self):
        """How many records `verify` passed, less keys and checkpoints, whose number depends on the clock."""
        counts = re.search(
            r"(\d+) records in (\d+) chain.*\n.* (\d+) signed", self.succeed("verify").replace(",", "")
        )
        records, chains, checkpoints = map(int, counts.groups())
        return records - chains - checkpoints

    def exported(self, *filters):
        """Through the command line."""
        return [json.loads(line) for line in self.succeed("logs", "--export", "jsonl", *filters).splitlines()]
