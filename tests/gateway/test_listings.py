"""Lists come a page at a time, and let verdicts pass meanwhile."""

import asyncio
import json
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wardstream.policy.provenance.origins import Origins
from wardstream.policy.state.rows import Contact
from wardstream.policy.state.tables import Tables
from wardstream.streams.listings.rows import Listings, Wanted
from wardstream.topics import limits

STRANGER = {"channel_type": "email_body"}


def pipeline_of(*tables):
    async def partition(chain):
        return SimpleNamespace(tables=tables[chain], revision=None)

    return SimpleNamespace(logs=[SimpleNamespace(chain=n) for n in range(len(tables))], partition=partition)


@given(st.sets(st.text("aZ\u00e9\0", max_size=3), max_size=20), st.integers(1, 7), st.randoms())
def test_pages_give_each_row_once_while_rows_change(names, limit, random):
    tables = Tables(), Tables()
    for name in names:
        tables[len(name) % 2].contacts["a", name + "\ud800"] = Contact()

    async def every_page():
        listings, seen, cursor = Listings(pipeline_of(*tables)), [], None
        while True:
            page = await listings.contacts(Wanted(limit=limit, cursor=cursor))
            assert (page.total, len(page.rows)) == (len(names), min(limit, len(names) - len(seen)))
            seen += [json.loads(row)["source_id"] for row in page.rows]
            if (cursor := page.next) is None:
                return seen
            for contacts in (one.contacts for one in tables if one.contacts):
                key = random.choice(sorted(contacts))
                contacts[key] = contacts.pop(key)

    assert asyncio.run(every_page()) == sorted(name + "\ud800" for name in names)


@pytest.mark.parametrize("name", ["contacts", "sessions"])
async def test_five_listings_of_a_large_table_keep_handing_the_loop_back(name, monkeypatch):
    tables, looked, most = Tables(), 0, 0
    tables.contacts.update(dict.fromkeys((("a", str(number)) for number in range(30_000)), Contact()))
    tables.origins.update(dict.fromkeys(tables.contacts, Origins()))

    def has(*_):
        nonlocal looked
        looked += 1
        return True

    monkeypatch.setattr(Wanted, "has", has)
    listings = Listings(pipeline_of(tables))
    pages = asyncio.gather(*(getattr(listings, name)(Wanted()) for _ in range(5)))
    while not pages.done():
        before = looked
        await asyncio.sleep(0)
        most = max(most, looked - before)
    assert [(page.total, len(page.rows)) for page in await pages] == [(30_000, limits.PAGE_ROWS)] * 5
    assert 0 < most < 10_000


def pages(deployment, name, query):
    cursor = ""
    while cursor is not None:
        page = deployment.http("GET", f"/v1/{name}?{query}{cursor}").raise_for_status().json()
        yield page
        cursor = page["next"] and f"&cursor={page['next']}"


def test_every_list_is_paged_with_its_true_total(deployment, agent_id):
    static = [{"action_type": "booking", "source_scope": "global"}]
    deployment.publish({"action_gating": {"allowlist_learning": True, "static_rules": static}})
    with deployment.client("admin", agent_id=agent_id) as client:
        for name in "cab":
            client.classify("hi", session_id=name, source_id=name, **STRANGER)
            held = client.gate(session_id=name, action_type="read", source_id=name, **STRANGER)
            client.confirm("aa", session_id=name, approval_id=held.approval_id)
            client.gate(session_id=name, action_type="file_read", source_id=name, **STRANGER)
        client.classify("score=1", session_id="c", source_id="c", **STRANGER)
        client.classify("hi", session_id="b", source_id="b", **STRANGER)

    for name, column, query, expected in [
        ("contacts", "source_id", "", [*"abc"]),
        ("sessions", "session_id", "", [*"abc"]),
        ("sessions", "session_id", "&marked=true", ["c"]),
        ("sessions", "session_id", "&order=recent", [*"cba"]),
        ("approvals", "session_id", "", [*"cab"]),
        ("allowlist", "source_id", "", [None, *"cab"]),
        ("allowlist", "source", "&find=STATIC", ["config"]),
    ]:
        found = [*pages(deployment, name, f"agent_id={agent_id}&limit=2{query}")]
        assert [row[column] for page in found for row in page[name]] == expected
        assert [page["total"] for page in found] == [len(expected)] * ((len(expected) + 1) // 2)


def test_a_page_of_large_calls_ends_early_and_the_command_gives_them_all(embedded, agent_id):
    embedded.publish({})
    with embedded.client(agent_id=agent_id) as client:
        for number in range(7):
            client.gate(session_id="s", tool="exec", arguments={"n": number, "a": "x " * 450_000})
    assert [len(page["approvals"]) for page in pages(embedded, "approvals", f"agent_id={agent_id}")] == [5, 2]
    command = ("approvals", "list", "--agent", agent_id, "--json")
    assert [row["arguments"]["n"] for row in json.loads(embedded.succeed(*command))] == [*range(7)]
    cut = embedded.run(*command, "--limit", "1")
    assert (len(json.loads(cut.stdout)), "The first 1 of 7" in cut.stderr) == (1, True)


@pytest.mark.parametrize(
    "query", ["limit=0", "limit=10001", "cursor=x", "cursor=W10", "cursor=%C3%A9", "order=x"]
)
def test_a_wrong_page_is_refused(embedded, query):
    error = embedded.http("GET", f"/v1/sessions?{query}").json()["error"]
    assert (error["code"], error["message"].split(":")[0]) == ("invalid_request", query.split("=")[0])
