"""An officer's and an auditor's commands, against real processes."""

import json
import socket
import subprocess
import sys

import httpx
from prometheus_client.parser import text_string_to_metric_families

from tests.support.deployments import Deployment, eventually, kafka_section
from wardstream.ledger.notes import SigningKey
from wardstream.streams.signing.notary import KeyFile


def samples(text):
    families = text_string_to_metric_families(text)
    return [(one.name, one.labels, one.value) for family in families for one in family.samples]


def total(text, name, **labels):
    return sum(value for its, has, value in samples(text) if its == name and labels.items() <= has.items())


def test_export_erase_and_prove(deployment, agent_id, tmp_path):
    sender = f"{agent_id}@example.com"
    with deployment.direct_client(agent_id=agent_id) as client:
        verdicts = [
            client.classify("hello", session_id="s", channel_type="email_body", source_id=sender),
            client.gate(session_id="s", tool="send_email", arguments={"to": sender}),
        ]
        client.gate(session_id="another", tool="send_email", arguments={"to": sender})
    key, receipts, kept = tmp_path / "key.txt", tmp_path / "receipts.json", tmp_path / "kept.txt"
    deployment.succeed("export", "--output", str(tmp_path / "before"), "--agent", agent_id)
    # As a Windows editor would save them.
    for path, text in [
        (key, deployment.succeed("keys", "show")),
        (receipts, "\n\n".join(verdict.model_dump_json(indent=1) for verdict in verdicts)),
        (kept, (tmp_path / "before/checkpoints.txt").read_text().rstrip()),
    ]:
        path.write_text(text, encoding="utf-8-sig", newline="\r\n")

    deployment.succeed("keys", "rotate")
    report = deployment.succeed("erase", "--source", sender, "--reason", "asked for")
    assert "Erased 2 records" in report
    assert "the id is in 1 record" in report
    assert ("Kafka's copies" in report) == bool(deployment.kafka)

    kept_things = ("--key", str(key), "--since-checkpoint", str(kept), "--receipt", str(receipts))
    deployment.succeed("export", "--output", str(tmp_path / "after"), "--agent", agent_id, *kept_things[2:4])
    offline = subprocess.run(
        [
            sys.executable,
            "-X",
            "importtime",
            "-m",
            "wardstream",
            "verify",
            str(tmp_path / "after"),
            *kept_things,
        ],
        capture_output=True,
        text=True,
        check=True,
    )
    assert not {"chdb", "clickhouse_connect", "faust", "onnxruntime"} & set(offline.stderr.split())
    for output in (offline.stdout, deployment.succeed("verify", *kept_things)):
        assert "It extends the" in output
        assert "holds the 2 verdicts, unchanged. The content of 2 is gone" in output


def test_erase_a_session(deployment, agent_id):
    session = f"of-{agent_id}"
    with deployment.client(agent_id=agent_id) as client:
        for session_id in (session, "another"):
            client.classify("xylophone", session_id=session_id, channel_type="owner_dm")
    for ids in ({}, {"source_id": "ann", "session_id": session}):
        assert deployment.http("POST", "/v1/erase", {"reason": "asked for", **ids}).status_code == 422
    assert "either --source or --session" in deployment.fail("erase", "--reason", "asked for", status=2)
    command = ("erase", "--session", session, "--reason", "asked for")
    assert "Erased 1 record of 1 session" in deployment.succeed(*command)
    assert "no record has that session" in deployment.fail(*command)
    assert [row["snippet"] for row in deployment.records(agent=agent_id)] == ["", "xylophone"]


def test_it_all_works_with_no_service(fresh, tmp_path):
    assert "no trail" in fresh.fail("export", "--output", str(tmp_path / "out"))
    request = {"text": "xylophone", "session_id": "s", "channel_type": "webhook", "source_id": "zq7leaver"}
    (tmp_path / "receipt").write_text(fresh.succeed("classify", "--json", json.dumps(request)))
    assert "no record has that sender" in fresh.fail("erase", "--source", "zq7", "--reason", "a typo")
    fresh.succeed("erase", "--source", "zq7leaver", "--reason", "asked for")
    files = [path for path in fresh.home.path.rglob("*") if path.is_file()]
    assert [
        path for path in files if b"zq7leaver" in path.read_bytes() or b"xylophone" in path.read_bytes()
    ] == []

    fresh.succeed("verify", "--receipt", str(tmp_path / "receipt"), "--save-proof", str(tmp_path / "proof"))
    assert (tmp_path / "proof").read_text().startswith("c2sp.org/tlog-proof@v1\nindex 4\n")
    assert "is not empty" in fresh.fail("export", "--output", str(tmp_path))
    assert "--key" in fresh.fail("verify", str(tmp_path), status=2)

    has_signed_nothing = str(KeyFile(fresh.home).rotate().key.verifier)
    assert "Verified" in fresh.succeed("verify", "--key", has_signed_nothing)
    assert "not by the key given" in fresh.fail("verify", "--key", str(SigningKey(bytes(32)).verifier))


def test_the_gateways_metrics_count_and_quote_nothing(deployment, agent_id):
    before = deployment.http("GET", "/metrics").text
    with deployment.client(agent_id=agent_id) as client:
        client.classify("score=0.99", session_id="s", channel_type="webhook", source_id="stranger-4711")
    after = deployment.http("GET", "/metrics").text
    blocks = [total(text, "wardstream_gateway_requests_total", outcome="block") for text in (before, after)]
    assert blocks[1] - blocks[0] == 1
    assert total(after, "wardstream_up") == 2
    assert 0 < total(after, "wardstream_checkpoint_age_seconds", chain="0") < 3600
    assert "wardstream_lag_events" in after
    assert [text in after for text in ("stranger-4711", "score=")] == [False, False]


def test_a_worker_reports_on_itself_and_signs_as_it_stops(broker, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def get(path):
        try:
            return httpx.get(f"http://127.0.0.1:{port}{path}", trust_env=False)
        except httpx.TransportError:
            return httpx.Response(503)

    with Deployment(tmp_path / "home", kafka=kafka_section(broker, partitions=1)) as own:
        own.succeed("topics", "create")
        worker = own.start("worker", "--monitor", str(port))
        with own.direct_client(timeout=60) as client:
            verdict = client.classify("xylophone score=nan", session_id="s", channel_type="owner_dm")
        eventually(
            lambda: get("/health").status_code == 200 and "wardstream_lag_events{" in get("/metrics").text
        )
        metrics = get("/metrics").text
        assert total(metrics, "wardstream_verdicts_total", kind="classify", decision="block") == 1
        assert total(metrics, "wardstream_verdict_seconds_count") == 1
        worker.terminate()
        assert worker.wait(30) == 0
        (kept,) = own.home.checkpoints.iterdir()
        assert int(kept.read_text().splitlines()[1]) > verdict.record.seq
        logged = [json.loads(line) for line in own.output.read_text().splitlines()]
        assert any(
            "the message is blocked" in line["message"] and line["level"] == "error" for line in logged
        )
        assert "xylophone" not in own.output.read_text()
