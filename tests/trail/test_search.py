"""The limit of a search, its pages and its totals."""

import json

import pytest

from tests.support.logs import archive, log, settings
from tests.support.stacks import UNSEEN, Stack, lines_of
from wardstream.gateway.tokens import Tokens
from wardstream.sinks.clickhouse.excerpts import excerpt_in
from wardstream.trail import requests

__all__ = ["archive", "log", "settings"]


def search(deployment, token, **wanted):
    answer = deployment.http("POST", "/v1/records/search", wanted, token=token).raise_for_status()
    *lines, closing = map(json.loads, answer.text.splitlines())
    return [line["row"]["event_id"] for line in lines], closing


def test_pages_give_each_of_a_teams_records_once_while_more_come(deployment, agent_id):
    token = Tokens(deployment.home).create(agent_id, "auditor", f"{agent_id}-*")
    with deployment.client() as agent:

        def gate(name):
            return agent.gate(session_id="s", action_type="read", agent_id=name).event_id

        made, others = [gate(f"{agent_id}-{number % 5}") for number in range(10)], gate(f"not-{agent_id}")
        seen, closing = search(deployment, token, newest=4)
        assert (seen, closing["total"]) == (made[-4:], 10)
        assert closing["counts"] == {"action_gate": {"allow": 10}}
        while closing["next"]:
            gate(f"{agent_id}-0")
            older, closing = search(deployment, token, newest=4, cursor=closing["next"])
            seen = older + seen
    assert (seen, closing["total"]) == (made, 12)
    assert search(deployment, token, event=made[0])[0] == made[:1]
    assert search(deployment, token, event=others)[0] == []
    looks = [row for row in deployment.records(event_type="access") if row["principal"] == agent_id]
    assert len(looks) == 5, "each page and each lookup"
    assert search(deployment, None, event=looks[0]["event_id"])[0] == [looks[0]["event_id"]]


@pytest.mark.parametrize("settings", [None], ids=["sqlite"])
async def test_a_search_with_no_limit_is_cut_short_and_says_so(log, archive, tmp_path, monkeypatch):
    monkeypatch.setattr(requests, "PAGE_ROWS", 2)

    async def answer(**fields):
        search = requests.trail_request("/v1/records/search", {"event_type": "classify", **fields})
        *lines, closing = await lines_of(search.answer(stack.trail, UNSEEN))
        return [line["row"]["snippet"] for line in lines], closing

    async with Stack.open(log, archive, tmp_path) as stack:
        for text in "abc":
            await stack.classify(text)
        texts, closing = await answer()
        assert (texts, closing["total"]) == (["b", "c"], 3)
        texts, closing = await answer(cursor=closing["next"])
        assert (texts, closing["next"]) == (["a"], None)
        # What `logs --export` sends, in 0.1.0 too, and what a follower does.
        assert (await answer(after=None, newest=None))[0] == (await answer(after={}))[0] == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("start", "expected"),
    [(0, "ab"), (2, "ab"), (8, "cd")],
    ids=["at the start", "in the middle", "so near the end that the snippet starts before it"],
)
def test_the_passage_is_found_in_its_snippet(start, expected):
    content = {"snippet": "abcd", "text_length": 10, "reply": {"span": [start, start + 2]}}
    assert excerpt_in(json.dumps(content)) == {
        "length": 4,
        "text_length": 10,
        "start": min(start, 6),
        "passage": expected,
    }


@pytest.mark.parametrize("altered", ["{", "[]", '{"snippet": 1}', '{"reply": {"span": [1]}}'])
def test_an_altered_row_has_no_excerpt(altered):
    assert excerpt_in(altered) is None
