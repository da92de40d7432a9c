"""A home with snapshots of version 3 opens whole, and its proofs verify. Its key and tokens guard nothing else.

It has keyed digests, shortened and masked arguments, an erased sender and an erased session, a clock that was set
back, and a revoked key.
"""

import json

import pytest

from tests.support.stored import FIXTURES, exported_records, restore
from wardstream.streams.decide.recovery import recover
from wardstream.streams.embedded.log import SqliteLog

STORED = FIXTURES / "snapshot-3"
KEY = ("--key", str(STORED / "key.txt"))
KEPT = ("--since-checkpoint", str(STORED / "export" / "checkpoints.txt"))
RECEIPTS = ("--receipt", str(STORED / "receipts.jsonl"))


@pytest.fixture
def restored(fresh, tmp_path):
    return restore(STORED, fresh, tmp_path)


def test_the_export_verifies(fresh):
    said = fresh.succeed("verify", str(STORED / "export"), *KEY, *RECEIPTS)
    assert "4 with content erased on record" in said
    assert "It is the whole trail" in said
    assert "holds the 18 verdicts, unchanged" in said


async def test_the_state_comes_from_the_newest_snapshot(restored):
    async with SqliteLog(restored.home.decision_log) as log:
        partition, _, choice = await recover(log)
    assert choice.rejected == []
    assert choice.snapshot.head.seq >= partition.status.erasure_seq == 47
    assert (len(partition.status.keys), partition.status.revoked) == (2, partition.status.keys[:1])


def test_the_home_keeps_its_records_and_its_state_and_goes_on(restored):
    restored.serve()
    stored = {record.hash for record in exported_records(STORED) if record.header["kind"] != "checkpoint"}
    assert stored < {row["hash"] for row in restored.records()}

    with restored.client() as client:

        def mail(session, receiver):
            verdict = client.gate(session_id=session, tool="send_email", arguments={"to": receiver})
            return verdict.recommendation

        def is_marked(session):
            return client.gate(session_id=session, action_type="read").elevated_scrutiny

        def is_new(sender):
            fields = {"session_id": "new", "channel_type": "trusted_group", "source_id": sender}
            return client.classify("Hello again", **fields).is_first_contact

        assert [is_marked(session) for session in ("marked", "unread", "cleared")] == [True, True, False]
        assert [mail("plain", f"{name}@example.com") for name in ("ann", "dan", "eve")] == [
            "allow",
            "allow",
            "prompt_user",
        ]
        assert [mail("learning", f"{name}@example.com") for name in ("carol", "frank")] == [
            "allow",
            "prompt_user",
        ]
        second_read = client.gate(session_id="plain", tool="Read", arguments={"file_path": "a"})
        assert [finding.code for finding in second_read.findings] == ["rate_limit"]
        assert [is_new("bob@example.com"), is_new("leaver@example.org")] == [False, True]
    assert "holds the 18 verdicts, unchanged" in restored.succeed("verify", *KEY, *KEPT, *RECEIPTS)


def test_its_own_policy_replays_it_unchanged(restored):
    said = restored.succeed("policy", "replay", str(restored.home.config), "--json")
    summary = json.loads(said)["summary"]
    assert (summary["replayed"], summary["changed"], summary["not_replayed"]) == (
        19,
        0,
        {"its content is erased": 4},
    )
