"""What was stored in format version 1 opens whole, and its proofs verify. Its key and tokens guard nothing else."""

import json
import os
import sqlite3

import pytest

from tests.support.stored import FIXTURES, restore

STORED = FIXTURES / "format-1"
KEY = ("--key", str(STORED / "key.txt"))
KEPT = ("--since-checkpoint", str(STORED / "kept-checkpoints.txt"))
RECEIPTS = ("--receipt", str(STORED / "receipts.jsonl"))


@pytest.fixture
def restored(fresh, tmp_path):
    return restore(STORED, fresh, tmp_path)


def test_the_exports_verify_under_the_first_key(fresh):
    whole = fresh.succeed("verify", str(STORED / "export"), *KEY, *KEPT, *RECEIPTS)
    assert "1 with content erased on record" in whole
    assert "It is the whole trail" in whole
    assert "holds the 10 verdicts, unchanged" in whole
    assert "Verified 2 records" in fresh.succeed("verify", str(STORED / "filtered-export"), *KEY)


def test_the_home_keeps_its_records_and_its_state_and_goes_on(restored):
    restored.serve()
    rows = map(json.loads, (STORED / "export" / "records.jsonl").read_text().splitlines())
    stored = {row["hash"] for row in rows if '"kind":"checkpoint"' not in row["header"]}
    assert stored < {row["hash"] for row in restored.records()}

    with restored.client() as client:

        def mail(receiver):
            return client.gate(session_id="plain", tool="send_email", arguments={"to": receiver})

        def is_new(sender):
            fields = {"session_id": "new", "channel_type": "trusted_group", "source_id": sender}
            return client.classify("Hello again", **fields).is_first_contact

        assert client.gate(session_id="marked", action_type="read").elevated_scrutiny
        assert mail("ann@example.com").recommendation == "allow"
        assert mail("eve@example.net").recommendation == "prompt_user"
        second_read = client.gate(session_id="plain", tool="Read", arguments={"file_path": "a"})
        assert [finding.code for finding in second_read.findings] == ["rate_limit"]
        assert [is_new("bob@example.com"), is_new("leaver@example.org")] == [False, True]
    assert "carol@example.com" in restored.http("GET", "/v1/allowlist").text
    assert "holds the 10 verdicts, unchanged" in restored.succeed("verify", *KEY, *KEPT, *RECEIPTS)


@pytest.fixture
def published(fresh, tmp_path, altered):
    """Its file sets something in every section, and `no-wires` was then published over it."""
    return restore(STORED.with_name("format-1-published"), fresh, tmp_path)


def ask(deployment, **body):
    return json.loads(deployment.run("gate", "--json", json.dumps(body)).stdout)


@pytest.mark.parametrize("is_later_release", ["", "1"])
def test_a_published_policy_outlasts_the_upgrade(published, is_later_release):
    published.environment["TEST_LATER_RELEASE"] = is_later_release
    for _ in range(2):
        verdict = ask(published, session_id="plain", tool="wire", arguments={"amount": 1})
        assert (verdict["policy_revision"], verdict["findings"][-1]["rule_id"]) == (2, "no-wires")
    assert ask(published, session_id="marked", action_type="read")["elevated_scrutiny"]


def test_a_file_that_was_edited_across_the_upgrade_is_published(published):
    published.home.config.write_text(published.home.config.read_text().replace("0.75", "0.6"))
    os.utime(published.home.config, (2**32, 2**32))
    published.serve()
    assert published.http("GET", "/v1/health").json()["policy_revision"] == 3


@pytest.mark.parametrize(
    ("setting", "snippet"), [("", "Lunch is at noon."), ("audit: {retention_days: 365}", "")]
)
def test_the_retention_that_format_1_filled_in_erases_only_if_the_file_sets_it(published, setting, snippet):
    published.succeed("health")
    published.home.config.write_text(published.home.config.read_text() + setting)
    with sqlite3.connect(published.home.decision_log) as database:
        database.execute("DELETE FROM notes")  # So that the edit is not published.
    for days in (400, 410):
        published.environment["TEST_CLOCK_SHIFT"] = str(days * 86_400)
        assert ask(published, session_id="s", action_type="read")["policy_revision"] == 2
    assert [row["snippet"] for row in published.exported("--event-type", "classify")][:1] == [snippet]


def test_a_home_that_loses_its_log_across_the_upgrade_is_refused(restored):
    restored.home.decision_log.unlink()
    assert "start-afresh" in restored.fail("health")


def test_a_file_that_the_old_service_did_not_use_is_not_published(published):
    published.home.config.write_text("trust: {}")
    os.utime(published.home.config, (0, 0))
    published.serve()
    assert published.http("GET", "/v1/health").json()["policy_revision"] == 2
