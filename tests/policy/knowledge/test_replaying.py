"""Rules over facts, calls, the caller and the time give the same answers in a replay, or say that they cannot."""

import json
import random
import time
from collections import Counter
from dataclasses import replace

import pytest

from tests.support.core import document_of
from tests.support.deliveries import delivery, message, policy
from wardstream.ledger.records import Head, Record
from wardstream.policy.document import parse_policy
from wardstream.policy.replay import Replay
from wardstream.streams.decide.batch import Batch
from wardstream.streams.decide.partition import Partition
from wardstream.topics.footprint import NOWHERE
from wardstream.topics.names import Topic

ANN = {"channel_type": "public_group", "source_id": "ann"}
RULES = {
    "own": {"when": "facts.order[args.id].owner != caller.customer"},
    "haste": {"when": 'calls.to("refund").exists(c, now - c.time < duration("90s"))'},
    "total": {"when": 'calls.to("refund").sum("amount") + double(args.amount) > 100.0'},
    "daily": {"rate_limit": {"sum": "amount", "at_most": 120, "seconds": 1500, "per": "sender"}},
    "ask": {"when": "args.amount > 30", "outcome": "prompt"},
}


def config(fields=("owner",), rules=RULES, **top):
    get = {"action_type": "read", "remembers": {"name": "order", "key": "id", "fields": list(fields)}}
    section = {
        "serves": "customers",
        "tools": {"get": get, "refund": {"action_type": "payment"}},
        "rules": [{"id": name, "tool": "refund", "outcome": "block", **rule} for name, rule in rules.items()],
    }
    return {"agents": {"*": section}, **top}


def order(session, owner="ann", note="more than a snippet " * 12):
    return message(json.dumps({"id": "A", "owner": owner, "note": note}), session, "tool_result", tool="get")


def refund(session, amount, note="", caller=None, **fields):
    call = {"tool": "refund", "arguments": {"id": "A", "amount": amount, "note": note}}
    caller = caller or {"customer": "ann"}
    return delivery(Topic.ACTIONS, "gate", session_id=session, caller=caller, **call, **ANN, **fields)


def recorded(deliveries, settings):
    """A minute apart, with every prompt approved."""
    partition, records, now_us = Partition(Head("log", 0), 1), [], time.time_ns() // 1000
    waiting = [policy(**settings), *deliveries]
    while waiting:
        now_us += 60 * 10**6
        batch = Batch(partition, len(records), now_us, NOWHERE)
        for one in iter(lambda: waiting.pop(0), None):
            reply = batch.take(replace(one, item=replace(one.item, sent_at=now_us / 1e6)))
            if not (isinstance(reply, dict) and reply.get("recommendation") == "prompt_user"):
                break
            ids = {"session_id": one.item.request.session_id, "approval_id": reply["approval_id"]}
            waiting.insert(0, delivery(Topic.CONTROL, "confirm", decision="approve", **ids))
        records += batch.records
    return [Record.decode(record.encode()) for record in records]


def replayed(records, settings):
    again = Replay(parse_policy(document_of(**settings)))
    return [result for record in records if (result := again.redo(record.body()))]


def test_the_same_policy_changes_nothing():
    chance, steps = random.Random(16), []
    for _ in range(120):
        session = chance.choice("stu")
        note = chance.choice(["", "long " * 2000, "password: Zq8!mm3-xk"])
        steps.append(
            chance.choice(
                [
                    order(session, chance.choice(["ann", "ann", "bob"])),
                    message("hello", session, **ANN),
                    *[refund(session, chance.choice([5, 20, 40]), note)] * 3,
                ]
            )
        )
    records = recorded(steps, config())
    assert Counter(result.status for result in replayed(records, config())).keys() == {"same"}
    findings = (record.content()["reply"].get("findings", ()) for record in records)
    assert {one["rule_id"] for some in findings for one in some} == RULES.keys()


def test_a_resend_counts_once():
    first = refund("s", 30)
    only_sums = config(rules={name: RULES[name] for name in ("total", "daily")})
    records = recorded([first, first, first, refund("s", 70), refund("s", 1)], only_sums)
    assert [record.header["decision"] for record in records[1:]] == ["allow", "allow", "block"]


def test_a_new_rule_sees_the_recorded_facts_calls_and_caller():
    records = recorded([order("s"), refund("s", 5), refund("s", 5), refund("t", 5)], config(rules={}))
    assert [result.after for result in replayed(records, config())] == ["pass", "allow", "block", "block"]


@pytest.mark.parametrize(
    ("before", "caller", "why"),
    [
        (config(fields=["total"], rules={}), None, "the fact order was not remembered so"),
        (config(rules={}), {"customer": "password: Zq8!mm3-xk"}, "`caller`, which is masked"),
    ],
)
def test_what_the_records_lack_is_not_guessed(before, caller, why):
    *_, result = replayed(recorded([order("s"), refund("s", 5, caller=caller)], before), config())
    assert (result.status, why in result.why) == ("not_replayed", True)


def test_a_result_whose_snippet_is_whole_gives_the_facts_that_a_new_profile_asks_for():
    steps = [order("s", note=""), refund("s", 5), order("t", "bob", note=""), refund("t", 5)]
    records = recorded(steps, config(fields=["total"], rules={}))
    assert [result.after for result in replayed(records, config())] == ["pass", "allow", "pass", "block"]
