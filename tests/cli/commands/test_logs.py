import csv

from tests.support.deployments import eventually
from wardstream.sinks.clickhouse.archive import Archive
from wardstream.sinks.clickhouse.settings import ClickHouseSettings


def test_logs_and_verify_give_the_same_with_the_service_up_or_down(fresh, tmp_path):
    fresh.serve()
    with fresh.client() as client:
        client.classify(
            "=cmd score=0.6", session_id="\x1b[2J[red]", channel_type="webhook", source_id="X", event_id="m"
        )
        client.gate(session_id="s", action_type="read", event_id="g")

    def read():
        fresh.succeed(
            "logs", "--export", "csv", "--output", str(tmp_path / "out.csv"), "--last", "1h", "--source", "x"
        )
        with (tmp_path / "out.csv").open(newline="") as file:
            return (
                fresh.succeed("logs"),
                fresh.exported("--decision", "ALLOW"),
                list(csv.DictReader(file)),
            )

    table, allowed, spreadsheet = while_up = read()
    assert "\\x1b[2J[red]" in table
    assert [row["event_id"] for row in allowed] == ["g"]
    assert [(row["event_id"], row["snippet"]) for row in spreadsheet] == [("m", "'=cmd score=0.6")]
    assert fresh.verified() == 4 + 3  # The searches.
    fresh.stop()
    assert fresh.succeed("verify").endswith("signed checkpoints.\n"), "stopping leaves no record unsigned"
    assert read() == while_up

    with Archive(ClickHouseSettings(), fresh.home) as archive:
        archive.command(
            f"ALTER TABLE {archive.table} UPDATE decision = 'pass' WHERE seq = 4 SETTINGS mutations_sync = 1"
        )
    found = fresh.fail("verify")
    assert "record 4 of chain 0" in found
    assert "`decision`" in found
    fresh.serve()
    assert fresh.fail("verify") == found


def test_follow_shows_each_record_once_across_a_restart(fresh):
    def gate_and_see(event_id):
        with fresh.client() as client:
            client.gate(session_id="s", action_type="read", event_id=event_id)
        eventually(lambda: event_id in fresh.output.read_text())

    service = fresh.serve()
    follower = fresh.start("logs", "--follow", "--event-type", "action_gate")
    gate_and_see("first-event")
    service.terminate()
    service.wait()
    fresh.serve()
    gate_and_see("second-event")
    assert follower.poll() is None
    assert fresh.output.read_text().count("first-event") == 1
