"""A home of format 1 moves to Kafka, by the commands that a user runs."""

import json

from tests.support.deployments import kafka_section
from tests.support.stored import FIXTURES, restore

STORED = FIXTURES / "format-1"
KEPT = (
    *("--key", str(STORED / "key.txt")),
    *("--since-checkpoint", str(STORED / "kept-checkpoints.txt")),
    *("--receipt", str(STORED / "receipts.jsonl")),
)


def test_a_home_of_format_1_moves_to_kafka(fresh, broker, tmp_path):
    home, old = restore(STORED, fresh, tmp_path), tmp_path / "old.yaml"
    hold_id = home.succeed("hold", "add", "--source", "bob@example.com", "--reason", "case 7").split()[0]
    home.configure(home.config | {"kafka": kafka_section(broker)})
    assert "goes on from" in home.succeed("migrate")
    home.start("worker")
    home.serve()
    with home.client() as client:

        def mail(receiver):
            return client.gate(
                session_id="plain", tool="send_email", arguments={"to": receiver}
            ).recommendation

        assert client.gate(session_id="marked", action_type="read").elevated_scrutiny
        assert [mail("ann@example.com"), mail("eve@example.net")] == ["allow", "prompt_user"]
        bob = {"session_id": "new", "channel_type": "trusted_group", "source_id": "bob@example.com"}
        assert not client.classify("Hello again", **bob).is_first_contact
    assert "carol@example.com" in home.http("GET", "/v1/allowlist").text

    assert hold_id in home.fail("erase", "--source", "bob@example.com", "--reason", "asked for")
    home.succeed("hold", "release", hold_id)
    home.succeed("erase", "--source", "bob@example.com", "--reason", "asked for")
    assert [row["erased"] for row in home.records(event_type="hold")] == [True]
    assert home.records(source="bob@example.com") == []
    assert "holds the 10 verdicts" in home.succeed("verify", *KEPT)
    home.succeed("export", "--output", str(tmp_path / "next"), "--after", str(STORED / "export"))
    assert "have no gap" in home.succeed("verify", str(tmp_path / "next"), str(STORED / "export"), *KEPT)

    old.write_text(home.home.config.read_text())
    (new := tmp_path / "new.yaml").write_text(json.dumps({"kafka": kafka_section(broker, partitions=4)}))
    home.environment["WARDSTREAM_HOME"] = str(tmp_path / "another")
    assert "still runs" in home.fail("migrate", "--from", str(old), "--config", str(new))
