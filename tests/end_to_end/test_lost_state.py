"""Lost state stops the embedded service and its commands, and only a recorded command goes on without it."""

import json
import shutil
import sqlite3

import pytest

from tests.support.deployments import Deployment, eventually
from wardstream.home import Home
from wardstream.streams.signing.notary import KeyFile

PAYMENT = json.dumps({"session_id": "marked", "action_type": "payment", "channel_type": "owner_dm"})
WIRE = json.dumps({"session_id": "new", "tool": "wire"})
AFRESH = ("start-afresh", "--reason", "the disk failed")


@pytest.fixture(scope="module")
def used_home(tmp_path_factory):
    """A published rule and a marked session, archived. `early.sqlite` is its log from before the mark."""
    with Deployment(tmp_path_factory.mktemp("used") / "home") as deployment:
        (policy := deployment.home.path / "rules.yaml").write_text(
            "rules: [{id: r, outcome: block, tool: wire}]"
        )
        deployment.succeed("policy", "publish", str(policy))
        shutil.copy(deployment.home.decision_log, deployment.home.path / "early.sqlite")
        message = {"text": "score=1", "session_id": "marked", "channel_type": "tool_result"}
        deployment.run("classify", "--json", json.dumps(message))
        deployment.succeed("verify")
    return deployment.home.path


@pytest.fixture
def used(fresh, used_home):
    shutil.copytree(used_home, fresh.home.path, symlinks=True, dirs_exist_ok=True)
    return fresh


def recommendation(deployment, body):
    return json.loads(deployment.run("gate", "--json", body).stdout)["recommendation"]


def refusal(deployment, *command):
    result = deployment.run(*command)
    assert (result.returncode, result.stdout) == (1, ""), result.stderr
    assert "wardstream start-afresh" in result.stderr
    return result.stderr


def keeping_only(evidence):
    def lose(home):
        home.decision_log.unlink()
        for path in {home.binding, home.checkpoints, home.archive} - {getattr(home, evidence)}:
            shutil.rmtree(path) if path.is_dir() else path.unlink()

    return lose


def empty_its_table(home):
    with sqlite3.connect(home.decision_log) as database:
        database.execute("DELETE FROM log")
    database.close()


def swap_the_key(home):
    other = Home(home.path / "other")
    KeyFile(other).ensure()
    other.signing_key.replace(home.signing_key)


LOSSES = {
    "log emptied": (lambda home: home.decision_log.write_bytes(b""), "missing or empty"),
    "log without rows": (empty_its_table, "missing or empty"),
    "log overwritten": (lambda home: home.decision_log.write_text("junk" * 999), "not a database"),
    "log put back": (
        lambda home: shutil.copy(home.path / "early.sqlite", home.decision_log),
        "lost its last",
    ),
    "only the binding left": (keeping_only("binding"), "missing or empty"),
    "only checkpoints left": (keeping_only("checkpoints"), "missing or empty"),
    "only the archive left": (keeping_only("archive"), "missing or empty"),
    "key deleted": (lambda home: home.signing_key.unlink(), "signing.json is missing"),
    "key emptied": (lambda home: home.signing_key.write_text(""), "signing.json is damaged"),
    "key swapped": (swap_the_key, "holds another"),
    "tokens deleted": (lambda home: home.token_registry.unlink(), "tokens.json is missing"),
    "tokens cut": (lambda home: home.token_registry.write_text('{"v": 1, "tok'), "tokens.json is damaged"),
}


@pytest.mark.parametrize("loss", LOSSES)
def test_a_loss_is_named_and_start_afresh_replaces_only_what_is_lost(used, loss):
    lose, cause = LOSSES[loss]
    lose(used.home)
    assert cause in refusal(used, "gate", "--json", PAYMENT)
    used.succeed(*AFRESH)
    keeps_marks = loss.startswith(("key", "tokens"))
    assert (recommendation(used, PAYMENT) != "allow") == keeps_marks


def test_with_the_log_deleted_nothing_starts_or_verifies_until_the_fresh_start_which_keeps_the_policy(used):
    assert "nothing is lost" in used.fail(*AFRESH)
    used.succeed("hold", "add", "--agent", "default", "--reason", "case 7")
    used.home.decision_log.unlink()
    for command in (["serve", "--port", "0"], ["health"], ["verify", "--other-logs"], ["sessions", "list"]):
        assert "decisions.sqlite is missing" in refusal(used, *command)
    assert not used.home.decision_log.exists()
    assert [row["decision"] for row in used.exported("--event-type", "classify")] == ["block"]

    assert "Policy revision 2 is in force" in used.succeed(*AFRESH)
    used.serve()
    assert recommendation(used, WIRE) == "block"
    assert [hold["reason"] for hold in used.http("GET", "/v1/holds").json()["holds"]] == ["case 7"]
    (record,) = used.records(event_type="fresh_start")
    assert (record["reasons"], record["description"]) == (["log_lost"], "the disk failed")
    verified = used.run("verify")
    assert ("in 2 chains" in verified.stdout, "without lost state" in verified.stderr) == (True, True)


def test_a_new_key_is_never_made_in_silence_and_verify_points_out_the_recorded_one(used):
    used.home.signing_key.unlink()
    for command in (["serve", "--port", "0"], ["keys", "show"]):
        refusal(used, *command)
    assert not used.home.signing_key.exists()
    new_key = used.succeed(*AFRESH).splitlines()[0].split()[-1]
    assert f"the key {new_key} took over with no handover" in used.run("verify").stderr


def test_a_running_service_fails_its_check_without_its_tokens_and_stops_without_its_log(used):
    service = used.serve()
    tokens = used.home.token_registry.read_text()
    for damaged in ("", "[]", tokens.replace('"revoked": false', '"revoked": "no"')):
        used.home.token_registry.write_text(damaged)
        assert "tokens.json" in used.http("GET", "/v1/health").json()["error"]["message"]
    used.home.token_registry.write_text(tokens)
    assert used.http("GET", "/v1/health").status_code == 200
    used.home.signing_key.unlink()
    assert "signing.json is missing" in used.http("GET", "/v1/health").text

    used.home.decision_log.unlink()
    eventually(lambda: service.poll() == 1)
    assert "deleted, emptied or replaced" in used.output.read_text()


def test_a_command_without_the_services_file_does_not_fill_another_archive(fresh, tmp_path):
    (named := tmp_path / "service.yaml").write_text(
        json.dumps(fresh.config | {"clickhouse": {"dsn": f"chdb://{tmp_path}/archive"}})
    )
    fresh.environment["WARDSTREAM_CONFIG"] = str(named)
    fresh.serve()
    fresh.stop()
    del fresh.environment["WARDSTREAM_CONFIG"]
    assert f"--config {named}" in fresh.fail("logs")
    fresh.home.decision_log.unlink()
    assert f"--config {named}" in fresh.fail(*AFRESH)


def test_another_homes_log_is_not_adopted(used, tmp_path):
    with Deployment(tmp_path / "other") as other:
        other.succeed("health")
        shutil.copy(other.home.decision_log, used.home.decision_log)
    assert "is another one" in refusal(used, "gate", "--json", WIRE)
    used.succeed(*AFRESH)
    assert recommendation(used, WIRE) == "block"


def test_a_files_edit_that_only_the_lost_log_knew_is_published_again(fresh):
    fresh.succeed("health")
    fresh.succeed("verify")
    fresh.configure(fresh.config | {"rules": [{"id": "r", "outcome": "block"}]})
    fresh.home.decision_log.unlink()
    fresh.succeed(*AFRESH)
    assert recommendation(fresh, WIRE) == "block"


def test_a_log_that_is_only_busy_is_not_given_up(used):
    database = sqlite3.connect(used.home.decision_log, isolation_level=None)
    database.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE")
    assert used.fail(*AFRESH).endswith("database is locked")
    database.close()
    assert recommendation(used, PAYMENT) != "allow"
