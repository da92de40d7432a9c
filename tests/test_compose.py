"""What can be checked of compose.yaml with no Docker engine."""

import hashlib
import json
import os
import re
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml

from devtools.dashboards.files import DASHBOARDS
from devtools.dashboards.panels import DATASOURCE, PLUGIN_VERSION
from tests.support.deployments import ROOT

PASSWORDS = {
    "CLICKHOUSE_PASSWORD": "one",
    "GRAFANA_ADMIN_PASSWORD": "two",
    "GRAFANA_READER_PASSWORD": "three",
}


def compose_config(**environment):
    command = ["docker-compose"] if shutil.which("docker-compose") else ["docker", "compose"]
    if not shutil.which(command[0]) or subprocess.run([*command, "version"], capture_output=True).returncode:
        pytest.skip("needs Docker Compose")
    command += ["--env-file", os.devnull, "config", "--format", "json"]
    return subprocess.run(
        command, cwd=ROOT, env={"PATH": os.environ["PATH"], **environment}, capture_output=True, text=True
    )


def services_with(**environment):
    return json.loads(compose_config(**PASSWORDS, **environment).stdout)["services"]


@pytest.fixture(scope="module")
def services():
    return services_with()


def mounts(service):
    return {volume["target"]: volume["source"] for volume in service["volumes"]}


@pytest.mark.parametrize("name", PASSWORDS)
def test_there_is_no_default_password(name):
    error = compose_config(**PASSWORDS | {name: ""}).stderr
    assert name in error
    assert "choose a password" in error


def test_images_are_pinned_ports_are_on_loopback_and_services_have_health_checks(services):
    assert {"kafka", "clickhouse", "worker", "gateway", "grafana"} <= set(services)
    for name, service in services.items():
        assert "build" in service or re.search(r":\d+\.\d+\.\d+", service["image"]), name
        assert all(port["host_ip"] == "127.0.0.1" for port in service.get("ports", [])), name
        assert service["restart"] == "no" or service["healthcheck"]["test"], name


def test_every_mounted_file_exists(services):
    volumes = [volume for service in services.values() for volume in service["volumes"]]
    assert {Path(volume["source"]).exists() for volume in volumes if volume["type"] == "bind"} == {True}


def test_the_signing_key_and_checkpoints_are_shared_by_those_who_need_them(services):
    def holders(volume):
        path = f"/var/lib/wardstream/{volume}"
        return {name for name, service in services.items() if mounts(service).get(path) == volume}

    assert holders("keys") == {"topics", "worker", "gateway"}
    assert holders("checkpoints") == {"worker", "gateway"}


def test_the_webhook_secret_is_passed_on_only_if_set(services):
    name = "WARDSTREAM_WEBHOOK_SECRET"
    assert services["worker"]["environment"].get(name) is None
    assert services_with(**{name: "four"})["worker"]["environment"][name] == "four"


def test_grafana_needs_a_sign_in_and_knows_only_the_readers_password(services):
    environment = services["grafana"]["environment"]
    assert environment["GF_AUTH_ANONYMOUS_ENABLED"] == "false"
    assert environment["GF_SECURITY_ADMIN_PASSWORD"] == PASSWORDS["GRAFANA_ADMIN_PASSWORD"]
    assert environment["GF_PLUGINS_PREINSTALL_SYNC"] == f"{DATASOURCE['type']}@{PLUGIN_VERSION}"
    assert PASSWORDS["CLICKHOUSE_PASSWORD"] not in environment.values()


def test_grafana_finds_the_dashboards_and_signs_in_to_clickhouse_as_the_reader(services):
    grafana, clickhouse = services["grafana"], services["clickhouse"]
    provisioning = Path(mounts(grafana)["/etc/grafana/provisioning"])
    (provider,) = yaml.safe_load((provisioning / "dashboards/wardstream.yaml").read_text())["providers"]
    assert Path(mounts(grafana)[provider["options"]["path"]]) == DASHBOARDS

    (source,) = yaml.safe_load((provisioning / "datasources/clickhouse.yaml").read_text())["datasources"]
    assert DATASOURCE.items() <= source.items()
    users = ElementTree.parse(mounts(clickhouse)["/etc/clickhouse-server/users.d/grafana-reader.xml"])
    user = users.find(f"users/{source['jsonData']['username']}")
    assert [grant.text for grant in user.find("grants")] == ["GRANT SELECT ON wardstream.*"]
    assert users.findtext(f"profiles/{user.findtext('profile')}/readonly") == "1"
    sent = grafana["environment"][source["secureJsonData"]["password"].removeprefix("$")]
    assert sent == clickhouse["environment"]["GRAFANA_READER_PASSWORD"]


@pytest.mark.parametrize("password", ["a&b<c>", "a&amp;b", "]]><x/>", " %s \\n 'q' \"\u00e9\" ", "-n"])
def test_any_password_of_the_reader_reaches_clickhouse_as_its_digest(password):
    if not shutil.which("sha256sum"):
        pytest.skip("needs sha256sum, which the image has")
    made = compose_config(**PASSWORDS | {"GRAFANA_READER_PASSWORD": password})
    clickhouse = json.loads(made.stdout)["services"]["clickhouse"]
    shell, script, _ = clickhouse["entrypoint"]
    users = ElementTree.parse(mounts(clickhouse)["/etc/clickhouse-server/users.d/grafana-reader.xml"])
    (setting,) = users.iterfind(".//*[@from_env]")
    value = subprocess.check_output(
        [shell, mounts(clickhouse)[script], "printenv", setting.get("from_env")],
        env={"PATH": os.environ["PATH"], **clickhouse["environment"]},
        text=True,
    )
    assert (setting.tag, value.strip()) == (
        "password_sha256_hex",
        hashlib.sha256(password.encode()).hexdigest(),
    )


def test_the_documented_scrape_configuration_covers_the_gateway_and_the_workers(services):
    example = re.search(r"```yml\n(.*?)```", (ROOT / "docs/monitoring.md").read_text(), re.DOTALL)[1]
    jobs = {
        job["static_configs"][0]["targets"][0].rpartition(":")[2]: "authorization" in job
        for job in yaml.safe_load(example)["scrape_configs"]
    }
    worker_port = services["worker"]["command"][-1].rpartition(":")[2]
    # A worker's port is plain HTTP with no token, so it must not be sent one.
    assert jobs == {str(services["gateway"]["ports"][0]["target"]): True, worker_port: False}
