import pytest

from wardstream.ledger.chain import BrokenChain
from wardstream.ledger.records import Head, seal
from wardstream.sinks.clickhouse import pages
from wardstream.sinks.clickhouse.archive import ArchiveError
from wardstream.sinks.clickhouse.rows import COLUMNS, CONTENT_TEXTS, row_of
from wardstream.sinks.clickhouse.views import VIEWS
from wardstream.trail import chain_check, quick_check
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


def replace_in_row(archive, change):
    """Through a copy, since ClickHouse cannot update a key column in place."""
    archive.command(
        f"CREATE OR REPLACE TABLE wardstream.t ENGINE = Memory AS SELECT * FROM {archive.table} WHERE seq = {STOPPED}"
    )
    delete(archive, f"seq = {STOPPED}")
    archive.command(f"INSERT INTO {archive.table} SELECT * REPLACE ({change}) FROM wardstream.t")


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
    monkeypatch.setattr(quick_check, "SPAN_ROWS", rows)
    monkeypatch.setattr(quick_check, "ROWS_A_SIZE", 2)
    monkeypatch.setattr(quick_check, "PAGE_BYTES", size)
    assert verified(archive, [records[-1].head]) == (9, 1)


def test_only_a_header_that_clickhouse_cannot_read_is_checked_slowly(archive, records, monkeypatch):
    slow, row_fault = [], chain_check._row_fault
    monkeypatch.setattr(
        chain_check, "_row_fault", lambda row, *rest: slow.append(row["event_id"]) or row_fault(row, *rest)
    )
    assert verified(archive, [records[-1].head]) == (9, 1)
    assert slow == ["odd", "cleared"]


@pytest.mark.parametrize(
    "value",
    [
        [1e16, 1e-7, 0.00001, -0.0, 1.0, 5e-324, 2**80, True, None, {}, [], [[{}]]],
        {"a, b": 'c: "d" \\ / \0\b\x1f\x7f\n', "\u00e9\u2028": "\U0001f600"},
        ["\ud800"],
    ],
)
def test_the_quick_check_spells_a_value_as_the_sink_does(value):
    content = {"arguments": {"of": value}, "snippet": "\u00e9\n", "reply": {"error": {"message": "no"}}}
    record = seal(Head("", 0), at=0, time_us=0, fields={}, content=content, salt=bytes(32))
    texts = [row_of(record)[name].encode() for name in CONTENT_TEXTS]
    assert quick_check.texts_in(record.content_bytes).split(b"\xff") == texts


@pytest.mark.parametrize(("every", "shown"), [(4096, []), (4, [6, 9])])
def test_progress_is_shown_only_on_a_long_trail(archive, records, monkeypatch, every, shown):
    monkeypatch.setattr(quick_check, "SPAN_ROWS", 3)
    monkeypatch.setattr("wardstream.trail.verify.PROGRESS_EVERY", every)
    *lines, _ = verify_archive(archive, archive.chain_ends(), [records[-1].head])
    assert [line["progress"]["records"] for line in lines] == shown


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
    replace_in_row(archive, f"{value} AS {column}")
    assert failure(archive).seq == STOPPED


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("'' AS explanation, explanation || findings AS findings", "column `explanation`"),
        ("'null' AS call_id", "column `call_id`"),
        ("'' AS would_be", "column `would_be`"),
        ("0 AS score", "column `score`"),
        ("upper(salt) AS salt", "column `salt`"),
        ("replaceOne(content, 'sent_us', 'sent_ms') AS content", "do not match the hash in its header"),
    ],
)
def test_a_change_that_looks_like_none_is_named_with_its_event(archive, change, cause):
    replace_in_row(archive, change)
    broken = failure(archive)
    assert (broken.seq, broken.event_id, cause in broken.cause) == (STOPPED, "stopped", True)


def test_a_removed_row_is_named(archive):
    delete(archive, f"seq = {STOPPED}")
    assert "record 4 of chain 0" in str(failure(archive))


@pytest.mark.parametrize("rows", [STOPPED, STOPPED + 1, 100], ids=["first of a page", "last", "within"])
def test_a_fork_stays_in_sight(archive, records, monkeypatch, rows):
    monkeypatch.setattr(quick_check, "SPAN_ROWS", rows)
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
