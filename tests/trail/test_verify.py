import pytest

from wardstream.ledger.chain import BrokenChain
from wardstream.ledger.records import Head, seal
from wardstream.sinks.clickhouse import pages
from wardstream.sinks.clickhouse.archive import ArchiveError
from wardstream.sinks.clickhouse.rows import COLUMNS
from wardstream.sinks.clickhouse.views import VIEWS
from wardstream.trail.verify import Unaccounted, verify_archive

STOPPED = 4


def verified(archive, anchors, **options):
    *_, last = verify_archive(archive, archive.chain_ends(), anchors, **options)
    return last["verified"]["records"], last["verified"]["chains"]


def failure(archive, anchors=()):
    with pytest.raises(BrokenChain) as raised:
        list(verify_archive(archive, archive.chain_ends(), anchors))
    return raised.value


def delete(archive, condition):
    archive.command(f"ALTER TABLE {archive.table} DELETE WHERE {condition} SETTINGS mutations_sync = 1")


def forged(record, after, **fields):
    kept = {
        name: value for name, value in record.header.items() if name not in ("seq", "prev", "content_hash")
    }
    header = record.header
    return seal(
        after,
        at=header["at"],
        time_us=header["time_us"],
        fields=kept | fields,
        content=record.content(),
        salt=record.salt,
    )


@pytest.mark.parametrize(("rows", "size"), [(4096, 1 << 24), (2, 1 << 24), (3, 1)])
def test_an_untouched_archive_verifies_however_it_is_paged(archive, records, monkeypatch, rows, size):
    monkeypatch.setattr(pages, "PAGE_ROWS", rows)
    monkeypatch.setattr(pages, "PAGE_BYTES", size)
    assert verified(archive, [records[-1].head]) == (9, 1)


def test_the_checked_columns_are_all_the_columns(archive):
    assert tuple(row["name"] for row in archive.query(f"DESCRIBE {archive.table}")) == COLUMNS


@pytest.mark.parametrize("column", COLUMNS)
def test_a_change_to_any_column_is_caught_at_that_record(archive, column):
    kind = next(row["type"] for row in archive.query(f"DESCRIBE {archive.table}") if row["name"] == column)
    changed = {
        "Arr": "['x']",
        "Boo": f"NOT {column}",
        "Nul": "0.5",
        "Dat": "time + 1",
        "UIn": f"{column} + 100",
    }
    value = changed.get(kind[:3], f"concat({column}, ' ')")
    # Through a copy, since ClickHouse cannot update a key column in place.
    archive.command(
        f"CREATE OR REPLACE TABLE wardstream.t ENGINE = Memory AS SELECT * FROM {archive.table} WHERE seq = {STOPPED}"
    )
    delete(archive, f"seq = {STOPPED}")
    archive.command(f"INSERT INTO {archive.table} SELECT * REPLACE ({value} AS {column}) FROM wardstream.t")
    assert failure(archive).seq == STOPPED


def test_a_removed_row_is_named(archive):
    delete(archive, f"seq = {STOPPED}")
    assert "record 4 of chain 0" in str(failure(archive))


def test_a_fork_stays_in_sight(archive, records):
    archive.insert([forged(records[STOPPED], records[STOPPED - 1].head, decision="allow")])
    assert (failure(archive).seq, failure(archive).cause) == (STOPPED, "it is there twice")


def test_a_rehashed_record_breaks_the_next_link(archive, records):
    delete(archive, f"seq = {STOPPED}")
    archive.insert([forged(records[STOPPED], records[STOPPED - 1].head, decision="allow")])
    assert "does not link to record 4" in failure(archive).cause


def test_the_decision_log_shows_a_cut_tail_a_rewritten_tail_and_a_missing_chain(archive, records):
    anchors = [records[-1].head]
    delete(archive, "seq = 8")
    assert failure(archive, anchors).seq == 8
    archive.insert([forged(records[-1], records[-2].head, session_id="other")])
    assert "differs from the decision log" in failure(archive, anchors).cause
    delete(archive, "1")
    assert "whole chain is missing" in failure(archive, anchors).cause


def test_a_record_added_after_the_logs_last_is_named(archive, records):
    archive.insert([forged(records[-1], records[-1].head)])
    assert (failure(archive, [records[-1].head]).seq, failure(archive, [records[-1].head]).cause) == (
        9,
        "the decision log has no such record",
    )


def test_a_chain_that_the_log_does_not_know_passes_only_when_asked(archive, records):
    archive.insert([forged(records[0], Head("made-up", 0), log_id="made-up")])
    with pytest.raises(Unaccounted, match="made-up"):
        list(verify_archive(archive, archive.chain_ends(), [records[-1].head]))
    assert verified(archive, [records[-1].head], other_logs=True) == (10, 2)


def test_a_doctored_view_is_caught(archive, records):
    honest = VIEWS["records"].format(db="wardstream")
    archive.command(f"CREATE OR REPLACE VIEW wardstream.records AS {honest} WHERE decision != 'block'")
    with pytest.raises(Unaccounted, match=r"view wardstream\.records"):
        list(verify_archive(archive, archive.chain_ends(), [records[-1].head]))
    archive.command(f"CREATE OR REPLACE VIEW wardstream.records AS {honest}")


def test_a_newer_schema_is_refused(archive):
    archive.command("INSERT INTO wardstream.schema_version VALUES (99)")
    archive.close()
    with pytest.raises(ArchiveError, match="schema version 99"):
        archive.chain_ends()
