"""Every deployed query, on chDB, over an archive in which every insert was repeated."""

import re
from collections import Counter
from datetime import UTC, datetime
from urllib.parse import parse_qsl, urlsplit

import pytest

from devtools.dashboards.queries import dashboards, deployed_queries, interpolate, rules
from tests.dashboards.expected import ALERTS, PANELS, VARYING
from tests.dashboards.story import BOB, END, LONG_AGO, ODD, START

CHOSEN = {"session": "s1", "sender": BOB}
# These depend on when checkpoints are written, so their tests count the records.
TESTED_APART = {"health/Checkpoints", "health/Chains", "health/Records by chain"}


def seconds(moment):
    if isinstance(moment, datetime):
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() - START
    return moment / 1e6 - START


def plain(rows):
    return [
        tuple(
            seconds(value) if name in ("Time", "First", "Last") else value
            for name, value in row.items()
            if name not in VARYING
        )
        for row in rows
    ]


def times_in_range(records):
    return [time for record in records if 0 <= (time := seconds(record.header["time_us"])) <= END]


def test_every_query_has_an_expectation():
    expected = [*PANELS, *TESTED_APART, *(f"alert/{name}" for name in ALERTS)]
    assert sorted(query.name for query in deployed_queries()) == sorted(expected)


@pytest.mark.parametrize("name", PANELS)
def test_a_panel_shows_the_story(run, name):
    shown = plain(run(name, **CHOSEN))
    assert [row for row in shown if any(row[1:])] == PANELS[name]


def test_checkpoints_show_a_silent_chain_and_records_that_wait(run, records, damaged):
    rows = {row.pop("Log"): tuple(row.values()) for row in run("health/Checkpoints", end=1400)}
    assert rows == {records[0].head.log_id: (0, 400, 2), damaged[0].head.log_id: (0, 86400, 0)}


def test_records_wait_in_a_chain_that_never_had_a_checkpoint(run, damaged):
    assert plain(run("health/Checkpoints", end=LONG_AGO + 400)) == [(0, 400, len(damaged) - 1)]


def test_chains_tell_a_repeated_insert_from_a_gap_and_a_fork(run, records, damaged):
    assert plain(run("health/Chains")) == [(0, len(times_in_range(records)), 0, 0, 3)]
    assert plain(run("health/Chains", LONG_AGO, LONG_AGO + 60)) == [(0, len(damaged), 2, 1, 1)]


def test_records_by_chain_counts_each_once(run, records):
    counts = Counter(time // 10 * 10 for time in times_in_range(records))
    assert plain(run("health/Records by chain")) == [(time, "0", count) for time, count in counts.items()]


@pytest.mark.parametrize("name", ALERTS)
def test_an_alert_fires_only_when_it_should(run, name):
    (condition,) = rules()[name]["data"][1]["model"]["conditions"]
    assert condition["evaluator"]["type"] == "gt"

    def firing(moment):
        rows = run(f"alert/{name}", end=moment)
        # Grafana takes a table's strings as labels, and allows it one number.
        assert all(isinstance(row[column], str) for row in rows for column in row.keys() - {"value"})
        return plain(row for row in rows if row["value"] > condition["evaluator"]["params"][0])

    fires_at, rows, quiet_at = ALERTS[name]
    assert firing(fires_at) == rows
    assert firing(quiet_at) == []


def test_an_alerts_labels_hold_no_markup(run):
    labels = [row["agent"] for row in run("alert/injections", end=600)]
    assert len(labels) == 2
    assert all(re.fullmatch(r"[\w%.~-]+", label, re.ASCII) for label in labels)


@pytest.mark.parametrize("name", [name for name in PANELS if "$" not in name and "health/" not in name])
def test_choosing_an_agent_hides_the_others(run, name):
    rows = run(name, agent=f"id:{ODD}'", **CHOSEN)
    assert not any(value for row in rows for value in row.values())


@pytest.mark.parametrize("agent", [ODD, "all"])
def test_an_agent_can_be_chosen_whatever_its_id(run, agent):
    (value,) = (row["value"] for row in run("overview/$agent") if row["label"] == agent)
    assert [row["Agent"] for row in run("overview/Agents", agent=value)] == [agent]


@pytest.mark.parametrize(
    ("column", "panel"),
    [("Agent", "Latest injections"), ("Session", "Timeline"), ("Sender", "Sender's history")],
)
def test_a_link_leads_to_the_record_whatever_its_ids(run, column, panel):
    title = "Latest blocks and flags"
    (table,) = (one for one in dashboards()["overview"]["panels"] if one["title"] == title)
    (override,) = (one for one in table["fieldConfig"]["overrides"] if one["matcher"]["options"] == column)
    ((link,),) = (one["value"] for one in override["properties"] if one["id"] == "links")
    (row,) = (row for row in run(f"overview/{title}") if row["Agent"] == ODD)

    url = urlsplit(interpolate(link["url"], {f"__data.fields.{name}": cell for name, cell in row.items()}))
    variables = {name.removeprefix("var-"): value for name, value in parse_qsl(url.query)}
    found = run(f"{url.path.removeprefix('/d/wardstream-')}/{panel}", **variables)
    assert [(one["Agent"], one["Text"]) for one in found] == [(ODD, row["Text"])]


def test_the_timeline_gives_each_records_place_and_explanation(run, records):
    for row in run("session/Timeline", session="s3"):
        record = records[row["Record"]]
        assert (row["Hash"], row["Event"]) == (record.hash, record.header["event_id"])
        assert row["Explanation"] == record.content()["reply"]["explanation"]
    assert row["Kind"] == "session_clear"


def test_a_cleared_session_has_no_marks(run):
    assert [row["Marks now"] for row in run("session/Session", session="s3")] == [""]


def test_an_empty_session_id_is_a_session_and_an_empty_sender_is_nobody(run):
    kinds = [row["Kind"] for row in run("session/Timeline")]
    assert kinds == ["action_gate", "action_confirm", "action_gate", "action_gate", "approval_expiry"]
    assert run("contacts/Sender's history") == []


def test_a_pasted_sender_is_trimmed_and_lowered(run):
    name = "contacts/Sender's history"
    assert plain(run(name, sender=f" {BOB.upper()} ")) == PANELS[name]
