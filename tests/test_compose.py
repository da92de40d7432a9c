"""What can be checked of compose.yaml with no Docker engine."""

import json
import os
import re
import shutil
import subprocess

import pytest

from tests.support.deployments import ROOT


def compose_config(**environment):
    command = ["docker-compose"] if shutil.which("docker-compose") else ["docker", "compose"]
    if not shutil.which(command[0]) or subprocess.run([*command, "version"], capture_output=True).returncode:
        pytest.skip("needs Docker Compose")
    command += ["--env-file", os.devnull, "config", "--format", "json"]
    return subprocess.run(
        command, cwd=ROOT, env={"PATH": os.environ["PATH"], **environment}, capture_output=True, text=True
    )


def test_there_is_no_default_password():
    assert "choose a password" in compose_config().stderr


def test_images_are_pinned_ports_are_on_loopback_and_services_have_health_checks():
    services = json.loads(compose_config(CLICKHOUSE_PASSWORD="chosen").stdout)["services"]
    assert {"kafka", "clickhouse", "worker", "gateway"} <= set(services)
    for name, service in services.items():
        assert "build" in service or re.search(r":\d+\.\d+\.\d+", service["image"]), name
        assert all(port["host_ip"] == "127.0.0.1" for port in service.get("ports", [])), name
        assert service["restart"] == "no" or service["healthcheck"]["test"], name
