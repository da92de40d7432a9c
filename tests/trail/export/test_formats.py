"""Parquet and OCSF. The schema is OCSF's own export of 1.8.0, as the `ocsf-json-schema` package ships it."""

import io
import json
from datetime import datetime
from functools import cache
from itertools import product

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner
from jsonschema import Draft202012Validator
from ocsf_json_schema import OcsfJsonSchemaEmbedded, get_ocsf_schema

from wardstream.cli.commands.logs import logs
from wardstream.ledger.records import Head, seal
from wardstream.sinks.clickhouse.filters import DECISIONS, EVENT_TYPES
from wardstream.sinks.clickhouse.pages import iso_time
from wardstream.sinks.clickhouse.rows import READABLE_COLUMNS, row_of
from wardstream.trail.export import parquet
from wardstream.trail.export.ocsf import ocsf_event

OCSF = get_ocsf_schema("1.8.0")
CLASSES = {definition["uid"]: definition for definition in OCSF["classes"].values()}
TIME_US = 1_772_323_200_123_456


@cache
def validator(class_uid, profiles):
    schema = OcsfJsonSchemaEmbedded(OCSF).get_class_schema(CLASSES[class_uid]["name"], list(profiles))
    return Draft202012Validator(schema)


def faults(event):
    checking = validator(event["class_uid"], tuple(event["metadata"]["profiles"]))
    found = [error.message for error in checking.iter_errors(event)]
    if event["type_uid"] != event["class_uid"] * 100 + event["activity_id"]:
        found.append("type_uid")
    return found + list(wrong_captions(event, CLASSES[event["class_uid"]]))


def wrong_captions(value, definition):
    """JSON Schema cannot say that the text beside an id has to be that id's caption."""
    for name, attribute in definition["attributes"].items():
        given = value.get(name)
        if attribute.get("object_type") in OCSF["objects"] and given is not None:
            for child in given if isinstance(given, list) else [given]:
                yield from wrong_captions(child, OCSF["objects"][attribute["object_type"]])
        elif given != 99 and attribute.get("sibling") in value and "enum" in attribute:
            caption = attribute["enum"].get(str(given), {}).get("caption")
            if value[attribute["sibling"]] != caption:
                yield f"{name} {given} is {caption}"


def readable(record):
    row = row_of(record)
    return {name: row[name] for name in READABLE_COLUMNS} | {"time": iso_time(row["time"])}


def row_with(content=None, **fields):
    head = Head("log", 0)
    return readable(seal(head, at=0, time_us=TIME_US, fields=fields, content=content or {}, salt=bytes(32)))


def test_real_records_are_valid_ocsf_whole_and_erased(records):
    records += [record.erased() for record in records]
    events = [ocsf_event(readable(record)) for record in records]
    assert [fault for event in events for fault in faults(event)] == []
    assert {event["class_uid"] for event in events} == {0, 2004, 6003}
    assert [event["metadata"]["uid"] for event in events] == [record.hash for record in records]


@pytest.mark.parametrize("kind", [*EVENT_TYPES, "checkpoint", "erasure", "from_a_later_version", ""])
def test_every_kind_is_valid_ocsf_with_any_decision_and_nothing_else(kind):
    for decision, risk in product([*DECISIONS, "novel", None], ["critical", None]):
        assert faults(ocsf_event(row_with(kind=kind, decision=decision, risk=risk))) == []


@pytest.mark.parametrize(
    "damage",
    [
        {"severity_id": 7},
        {"time": "noon"},
        {"finding_info": {"title": "no uid"}},
        {"evidences": [{"actor": {}}]},
        {"invented": 1},
        {"disposition": "Allowed"},
        {"type_uid": 200402},
    ],
    ids=lambda damage: next(iter(damage)),
)
def test_the_check_refuses_a_damaged_event(damage):
    assert faults(ocsf_event(row_with(kind="classify", decision="block")) | damage)


@pytest.mark.parametrize(
    ("kind", "decision", "would_be", "expected"),
    [
        ("action_gate", "allow", "allow", (6003, 1, 1, 1)),
        ("action_gate", "block", "block", (2004, 2, 2, 4)),
        ("action_gate", "prompt_user", "prompt_user", (2004, 99, 14, 2)),
        ("action_gate", "allow", "block", (2004, 3, 17, 4)),
        ("classify", "flag", "flag", (2004, 1, 15, 3)),
        ("action_confirm", "allow", "allow", (6003, 1, 8, 1)),
        ("action_confirm", "deny", "deny", (6003, 2, 25, 2)),
        ("refusal", "refused", "refused", (6003, 2, 27, 2)),
    ],
)
def test_a_decision_sets_class_action_disposition_and_severity(kind, decision, would_be, expected):
    event = ocsf_event(
        row_with(kind=kind, decision=decision, would_be=would_be, enforced=decision == would_be)
    )
    assert (event["class_uid"], event["action_id"], event["disposition_id"], event["severity_id"]) == expected
    assert event["time"] == 1_772_323_200_123
    assert faults(event) == []


@pytest.mark.parametrize("kind", ["action_gate", "from_a_later_version"])
def test_ocsf_loses_no_column(kind):
    row = row_with(kind=kind, related={"rule_id": "r"}) | {"later_column": ""}
    texts = {name: f"<{name}>" for name, value in row.items() if value == ""}
    written = json.dumps(ocsf_event(row | texts)).lower()
    assert [name for name, text in texts.items() if text not in written] == []


def as_parquet(rows):
    file = io.BytesIO()
    parquet.write_parquet(rows, file)
    return pq.ParquetFile(file)


def test_parquet_gives_back_every_value_with_its_type(records):
    rows = [readable(record) for record in (*records, records[-1].erased())]
    table = as_parquet(rows).read()
    assert table.to_pylist() == [row | {"time": datetime.fromisoformat(row["time"])} for row in rows]
    assert [table.schema.field(name).type for name in ("time", "enforced", "score", "seq", "reasons")] == [
        pa.timestamp("us", "UTC"),
        pa.bool_(),
        pa.float64(),
        pa.int64(),
        pa.list_(pa.string()),
    ]


def test_an_empty_parquet_file_still_has_its_columns():
    table = as_parquet([]).read()
    assert (table.num_rows, tuple(table.column_names)) == (0, READABLE_COLUMNS)


@pytest.mark.parametrize(
    ("snippet", "most_held"), [("", parquet.GROUP_ROWS), ("x" * (1 << 20), 16)], ids=["many", "large"]
)
def test_parquet_is_written_while_rows_still_come(snippet, most_held):
    file, row = io.BytesIO(), row_with({"snippet": snippet}, kind="classify")

    def rows():
        empty = file.tell()
        yield from [row] * most_held
        assert file.tell() > empty
        yield row

    parquet.write_parquet(rows(), file)
    assert pq.ParquetFile(file).metadata.num_rows == most_held + 1


def test_the_command_writes_both_formats(embedded, agent_id, tmp_path):
    embedded.publish({})
    with embedded.client(agent_id=agent_id) as client:
        verdicts = [
            client.classify(text, session_id="s", channel_type="owner_dm")
            for text in ("hi", "score=1 \ud800")
        ]
    hashes = [verdict.record.hash for verdict in verdicts]

    def export(*arguments):
        return CliRunner().invoke(
            logs, ["--agent", agent_id, "--export", *arguments], env=embedded.environment
        )

    events = [json.loads(line) for line in export("ocsf").stdout.splitlines()]
    assert [(event["metadata"]["uid"], faults(event)) for event in events] == [(one, []) for one in hashes]

    export("parquet", "--output", str(tmp_path / "trail.parquet"))
    assert pq.read_table(tmp_path / "trail.parquet")["hash"].to_pylist() == hashes
    assert "needs --output" in export("parquet").stderr
