"""State is loaded by field name, so these names are part of the stored format. Add to them; never change one."""

import inspect
import time

import pytest

from tests.support.deliveries import action, delivery, message, policy
from tests.support.snapshots import rewritten
from tests.support.stored import FIXTURES, exported_records
from wardstream.errors import WardstreamError
from wardstream.ledger.records import Head, Record, seal
from wardstream.policy.provenance.origins import Origins
from wardstream.policy.state import rows, tables
from wardstream.sinks.clickhouse.rows import row_of
from wardstream.streams.decide.batch import Batch
from wardstream.streams.decide.clock import Clock
from wardstream.streams.decide.folding import fold
from wardstream.streams.decide.partition import ChainStatus, Partition, Revision
from wardstream.streams.decide.replay_window import Seen
from wardstream.streams.decide.snapshots import restore_snapshot, take_snapshot
from wardstream.topics.footprint import NOWHERE
from wardstream.topics.names import Topic
from wardstream.topics.reading import Cut, FieldClue, LinkClue, Objects, Reading, ToolReading

# Those after the bar have defaults, which is what lets older data load.
STORED = {
    ChainStatus: (
        "| keys successions revoked checkpoint checkpoint_seq checkpoint_us erasure_seq retained_from_us "
        "has_expired_any held_times replaced_logs continues successor"
    ),
    Revision: "number digest document is_retention_unsure |",
    Clock: "| last_us believed_us stepped_us doubted_until_us",
    Seen: "offset sent_us digest | subject line session is_open_call",
    Reading: (
        "model score span text_sha256 text_length excerpt excerpt_focus | secrets named fields instructed "
        "forbidden has_quotation is_failure links sole_email own_files cuts objects addresses"
    ),
    LinkClue: "fingerprint domain |",
    Objects: "text | left_out",
    Cut: "removed score |",
    ToolReading: "name digest profile reasons score passage |",
    FieldClue: "path fingerprint is_address is_prose |",
    Origins: (
        "| salt named vouched calls has_forgotten_calls sender changed_us approved_at_host withdrawn "
        "has_quotation speakers has_lost_withdrawals written may_have_written_anywhere reads keyed_by "
        "secret links composed may_hold_own_links bits_told has_download own_files own_addresses "
        "may_have_changed_files"
    ),
    rows.Subject: "tag last_seen_us |",
    rows.Contact: "| messages passed first_seen_us last_seen_us forfeited override is_just_demoted",
    rows.Session: (
        "| elevated_by mismatch_by lowest_standing used_tool asked_at_host limits_at_host customer "
        "elevated_again_by mismatch_again_by is_customers_flag"
    ),
    rows.Approval: (
        "session_id event_id request_digest offset source_id action_type declared_type tool check risk "
        "finding_codes destinations expires_us | status vouches hold is_asker_presumed "
        "is_asker_identified call_id call_key resumable_until_us candidates joined_by answer answered_by "
        "answered_us is_relayed denial_reason"
    ),
    rows.Hold: (
        "channel doubt was_exposed checked_origins read_only_the_asker is_counted types own_type is_bare "
        "has_claims has_component findings grounds trust rule_ids rules_digest checks_digest | shown usage"
    ),
    rows.LearnedRule: "rule_id action_type tool check destination source_id every_sender created_us |",
    rows.Candidate: "action_type tool argument covers digest address |",
    rows.Receiver: "action_type tool argument covers digest address receiver_id session_id approver created_us |",
    rows.Offer: "session_id tool source_id candidates expires_us |",
    rows.LegalHold: "hold_id on name reason placed_at | placed_by tags sessions",
    rows.Rate: "times_us | amounts lapses_us",
    tables.Facts: "| entries lost not_replayed",
    tables.History: "| calls lost at_host",
    rows.Evidence: "generation received_us digest bundle |",
}


@pytest.mark.parametrize("state", STORED)
def test_the_stored_names_stay(state):
    fields = inspect.signature(state).parameters.values()
    needed = [field.name for field in fields if field.default is field.empty]
    optional = [field.name for field in fields if field.default is not field.empty]
    assert [*needed, "|", *optional] == STORED[state].split()


@pytest.fixture
def partition():
    return Partition(Head("log", 0), 1)


@pytest.fixture
def records(partition):
    batch = Batch(partition, 0, time.time_ns() // 1000, NOWHERE)
    for one in [
        policy(),
        message("score=0.6", channel_type="email_body", source_id="x"),
        action("exec", "held"),
        delivery(Topic.CONTROL, "confirm", decision="d", session_id="held", action_type="exec"),
        delivery(Topic.CONTROL, "confirm", decision="d", session_id="held", action_type="exec"),
        delivery(Topic.ACTIONS, "admit", session_id="s", component={"kind": "skill", "name": "notes"}),
        delivery(Topic.ACTIONS, "unscanned", session_id="s"),
        delivery(Topic.CONTROL, "session_clear", session_id="s"),
    ]:
        batch.take(one)
    return batch.records


def test_fields_are_written_in_the_order_in_which_they_were_stored(records):
    stored = [record for record in exported_records(FIXTURES / "snapshot-3") if not record.is_erased]
    for record in records:
        earlier = [one for one in stored if one.header["kind"] == record.header["kind"]]
        assert earlier
        for one in earlier:
            for now, before in zip(map(vars, record.body()), map(vars, one.body()), strict=True):
                assert [name for name in now if name in before] == [name for name in before if name in now]


def test_a_later_releases_kinds_and_fields_are_folded_and_archived(partition, records):
    later = Partition(Head("log", 0), 1)
    bodies = [(record.header, record.content()) for record in records]
    for header, content in [*bodies, ({"kind": "novel", "time_us": partition.head.time_us}, {})]:
        fields = {name: value for name, value in header.items() if name not in ("prev", "content_hash")}
        novel = {"trace": {"id": 1}, "of": 2, "__class__": 3}
        sealed = seal(
            later.head,
            at=later.head.at + 1,
            time_us=0,
            fields=fields | novel,
            content=content | novel,
            salt=bytes(32),
        )
        record = Record.decode(sealed.encode())
        fold(later, record, record.body())
        assert row_of(record)["kind"] == header["kind"]
    assert list(later.tables.frozen_rows()) == list(partition.tables.frozen_rows())
    assert (later.window.entries(), later.revision) == (partition.window.entries(), partition.revision)


@pytest.mark.parametrize(
    ("known", "later"),
    [
        (b'"erasure_seq":', b'"novel":1,"erasure_seq":'),
        (b'"is_retention_unsure":', b'"novel":1,"is_retention_unsure":'),
        (b'"declared_type":', b'"novel":1,"declared_type":'),
        (b'"elevated_by",', b'"novel","elevated_by",'),
        (b'"table":"approvals"', b'"table":"novel"'),
        (b'"table":"sessions"', b'"table":"novel"'),
    ],
)
async def test_a_later_releases_state_is_not_dropped_in_silence(partition, records, known, later):
    snapshot = await rewritten(await take_snapshot(partition), lambda line: line.replace(known, later))
    with pytest.raises(WardstreamError, match="'novel', which needs a newer wardstream"):
        await restore_snapshot(snapshot)
