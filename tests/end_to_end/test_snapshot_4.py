"""A home with snapshots of version 4 opens whole, and its proofs verify. Its key and tokens guard nothing else.

Its newest snapshot has a row in every table, and was taken after a sender was erased.
"""

import pytest

from tests.support.core import Core
from tests.support.stored import FIXTURES, restore
from wardstream.streams.decide.recovery import recover
from wardstream.streams.decide.snapshots import restore_snapshot
from wardstream.streams.embedded.log import SqliteLog

STORED = FIXTURES / "snapshot-4"
KEY = ("--key", str(STORED / "key.txt"))
KEPT = ("--since-checkpoint", str(STORED / "export" / "checkpoints.txt"))
RECEIPTS = ("--receipt", str(STORED / "receipts.jsonl"))
TABLES = (
    "subjects contacts sessions rates origins scripts facts histories "
    "approvals rules receivers offers evidence tools legal_holds"
)


@pytest.fixture
def restored(fresh, tmp_path):
    return restore(STORED, fresh, tmp_path)


def test_the_export_and_the_home_verify(restored):
    assert "It is the whole trail" in restored.succeed("verify", str(STORED / "export"), *KEY, *RECEIPTS)
    assert "holds the 14 verdicts, unchanged" in restored.succeed("verify", *KEY, *KEPT, *RECEIPTS)


async def test_the_snapshot_has_every_table_and_its_rows_still_decide(restored):
    async with SqliteLog(restored.home.decision_log) as log:
        partition, _, choice = await recover(log)
        saved = await restore_snapshot(choice.snapshot)
        saved.tables.secret = await log.secret(partition.head)
    assert choice.rejected == []
    assert {change["table"] for _, change in saved.tables.frozen_rows()} == set(TABLES.split())
    assert saved.window.entries()
    core = Core()
    core.policy, core.tables, core.now_us = saved.revision.policy, saved.tables, saved.head.time_us

    def is_allowed(tool, session_id="plain", **arguments):
        verdict = core.gate(tool, arguments, session_id=session_id, workspace="/home/user/project")
        return verdict.recommendation == "allow"

    def from_group(sender):
        return core.classify(session_id="new", channel_type="trusted_group", source_id=sender)

    assert core.gate("look", session_id="marked").elevated_scrutiny
    receivers = [f"{name}@example.com" for name in ("ann", "carol", "dan", "eve")]
    assert [is_allowed("mail", to=one) for one in receivers] == [True, True, True, False]
    assert [is_allowed("cancel", id=order) for order in "AB"] == [True, False]
    assert [is_allowed("refund", amount=amount) for amount in (51, 50)] == [False, True]
    assert not is_allowed("count")
    assert not is_allowed("Bash", "coding", command="sh tidy.sh")
    assert not from_group("bob@example.com").is_first_contact
    assert from_group("leaver@example.org").is_first_contact
    assert from_group("mallory@example.net").decision == "block"
