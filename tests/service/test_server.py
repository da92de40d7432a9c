"""The embedded service as a process."""

import json
import queue
import sqlite3
import stat
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection

from chaos.fleet import free_port
from tests.support.deployments import Deployment, eventually
from wardstream import guard

OWNER = {"session_id": "s", "channel_type": "owner_dm"}


def revision(deployment):
    return deployment.http("GET", "/v1/health").json()["policy_revision"]


def test_the_first_start_writes_private_tokens_and_a_second_service_is_refused(embedded):
    paths = (embedded.home.path, embedded.home.token("agent"), embedded.home.token("admin"))
    assert [stat.S_IMODE(path.stat().st_mode) for path in paths] == [0o700, 0o600, 0o600]
    assert embedded.token("agent") not in embedded.home.token_registry.read_text()
    assert "already" in embedded.fail("serve", "--port", "0")


def test_marks_prompts_and_verdicts_outlive_kill_9(fresh):
    service = fresh.serve()
    with fresh.client() as client:
        approval_id = client.gate(session_id="p", action_type="exec").approval_id
        before = client.classify("score=0.99", event_id="m", **OWNER)
    service.kill()
    service.wait()
    assert fresh.verified() == 4
    service = fresh.serve()
    with fresh.client() as client:
        assert client.classify("score=0.99", event_id="m", **OWNER).record == before.record
        assert client.gate(action_type="send_email", **OWNER).recommendation == "block"
        assert client.confirm("a", session_id="p", approval_id=approval_id).decision == "allow"
    service.terminate()
    assert service.wait() == 0
    assert "Traceback" not in fresh.output.read_text()


def test_the_file_takes_effect_when_it_changes_and_only_when_valid_and_newer(fresh):
    fresh.serve()
    fresh.configure(fresh.config | {"revision": 7, "trust": {"contacts": {"x": "blocked"}}})
    eventually(lambda: revision(fresh) == 7)
    for text, logged in [
        ("trust: {contacs: {}}", "nearest valid key"),
        ("revision: 3", "not above revision 7"),
    ]:
        fresh.home.config.write_text(text)
        eventually(lambda logged=logged: logged in fresh.output.read_text())
    fresh.home.config.write_text("")
    time.sleep(1)
    with fresh.client() as client:
        verdict = client.classify("hi", source_id="x", **OWNER)
    assert (verdict.reason, verdict.policy_revision) == ("contact_blocked", 7)


def test_a_restart_keeps_a_published_policy(fresh):
    fresh.serve()
    published = fresh.publish({"trust": {"contacts": {"x": "blocked"}}})
    fresh.stop()
    fresh.serve()
    assert revision(fresh) == published


def test_no_verdict_is_given_while_the_log_cannot_be_written(fresh):
    fresh.serve()
    body = {"event_id": "e", "session_id": "s", "action_type": "read"}
    database = sqlite3.connect(fresh.home.decision_log, isolation_level=None)
    database.execute("CREATE TRIGGER full BEFORE INSERT ON log BEGIN SELECT no_such_function(); END")
    answer = fresh.http("POST", "/v1/gate", body)
    assert (answer.status_code, list(answer.json())) == (503, ["error"])
    assert fresh.http("GET", "/v1/health").status_code == 503
    database.execute("DROP TRIGGER full")
    assert fresh.http("GET", "/v1/health").status_code == 200
    assert fresh.http("POST", "/v1/gate", body).json()["replayed"] is False
    assert [row["kind"] for row in fresh.records()] == [
        "genesis",
        "key_change",
        "policy",
        "log_recovery",
        "action_gate",
    ]


def test_verdicts_go_on_while_clickhouse_cannot_be_opened_and_it_catches_up_after(tmp_path):
    in_the_way = tmp_path / "archive"
    in_the_way.write_text("a file, where the folder should be")
    with Deployment(tmp_path / "home", clickhouse={"dsn": f"chdb://{in_the_way}/data"}) as deployment:
        deployment.serve()
        with deployment.client() as client:
            verdict = client.gate(session_id="s", action_type="read")
        assert "ClickHouse" in deployment.fail("verify")
        in_the_way.unlink()
        assert deployment.records()[-1]["hash"] == verdict.record.hash


def test_a_guard_waits_through_a_restart_and_a_scan_that_is_given_up_gets_a_503(fresh):
    service = fresh.serve(port := free_port())
    with fresh.client() as client, ThreadPoolExecutor() as pool:
        prompts = queue.Queue()
        tool = guard(client, session_id="p", tool="exec", on_prompt=prompts.put)(lambda: "it ran")
        running, approval_id = pool.submit(tool), prompts.get(timeout=60).approval_id
        scan = HTTPConnection("127.0.0.1", port)
        body = json.dumps({"text": "sleep=8".ljust(3000), **OWNER})
        scan.request("POST", "/v1/classify", body, {"Authorization": f"Bearer {fresh.token('agent')}"})
        client.health()
        service.terminate()
        assert (scan.getresponse().status, service.wait()) == (503, 0)
        fresh.serve(port)
        fresh.succeed("approvals", "approve", approval_id)
        assert running.result(90) == "it ran"
