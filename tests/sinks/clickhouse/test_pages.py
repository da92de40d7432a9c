import csv
import io
from datetime import datetime

import pytest

from wardstream.sinks.clickhouse.filters import RecordFilter
from wardstream.sinks.clickhouse.pages import matching_lines, position_before_newest
from wardstream.trail.export.formats import write_csv


def rows(archive, after=None, **wanted):
    lines = matching_lines(archive, archive.chain_ends(), RecordFilter(**wanted), after or {})
    return [line["row"] for line in lines]


def ids(archive, after=None, **wanted):
    return [row["event_id"] for row in rows(archive, after, **wanted)]


@pytest.mark.parametrize(
    ("wanted", "expected"),
    [
        ({"source": " BOB@example.com"}, ["promoted", "flagged", "stopped"]),
        ({"source": "x' OR 1=1 --"}, []),
        ({"session": ""}, ["held", "learned"]),
        ({"session": "it's \\N \0 {x} %s \ud800"}, ["odd"]),
        ({"agent": "other"}, ["odd"]),
        ({"event_type": "action_gate"}, ["stopped", "held"]),
        ({"event_type": "trust_update"}, ["promoted"]),
        ({"event_type": "allowlist_creation"}, ["learned"]),
        ({"decision": "block", "session": "s"}, ["stopped"]),
    ],
)
def test_a_filter_selects_its_records(archive, wanted, expected):
    assert ids(archive, **wanted) == expected


def test_since_is_inclusive_and_until_is_not(archive):
    times = {row["event_id"]: datetime.fromisoformat(row["time"]) for row in rows(archive)}
    assert ids(archive, since=times["flagged"], until=times["held"]) == ["flagged", "stopped"]


def test_the_newest_rows_are_counted_among_those_that_match(archive):
    after = position_before_newest(archive, archive.chain_ends(), RecordFilter(event_type="classify"), 2)
    assert ids(archive, after, event_type="classify") == ["flagged", "odd"]


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r=1", "  =1", "\n=1", "\uff1d1"])
def test_csv_text_cannot_act_as_a_formula(archive, text):
    file = io.StringIO(newline="")
    write_csv([rows(archive)[2] | {"snippet": text, "session_id": 'a;=1,"b"\nc'}], file)
    (row,) = csv.DictReader(io.StringIO(file.getvalue(), newline=""))
    assert (row["snippet"], row["session_id"], row["event_id"]) == (f"'{text}", 'a;=1,"b"\nc', "promoted")
