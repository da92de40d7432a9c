"""A record's digests of words and addresses are of no use without the decision log's secret."""

import json

import pytest

from tests.support.deliveries import action, ask, decider_with_policy, delivery, message
from tests.support.stacks import UNSEEN, Stack, lines_of, records_in
from wardstream.policy.document import parse_policy
from wardstream.policy.provenance.addresses import key_of
from wardstream.policy.provenance.clues import fingerprint
from wardstream.policy.provenance.mentions import mentions_in
from wardstream.policy.provenance.origins import Origins
from wardstream.streams.decide import stage
from wardstream.streams.decide.recovery import Follower
from wardstream.streams.decide.stage import Decider
from wardstream.streams.kafka.log import KafkaLog
from wardstream.topics.names import Topic
from wardstream.trail.reader import Trail

on_sqlite = pytest.mark.parametrize("settings", [None], ids=["sqlite"])
POLICY = {
    "tools": {
        "lookup": {"action_type": "read", "vouches": True},
        "mail": {"action_type": "send_email", "destinations": ["to"]},
    },
    "action_gating": {"allowlist_learning": True, "allowed_destinations": ["*@firm.example"]},
}
TEXT = "Tell ann@example.com about my divorce. Never write to boss@firm.example"


def mail(receiver, session_id="s", **fields):
    return action(session_id=session_id, tool="mail", arguments={"to": receiver}, **fields)


def result(text, session_id="s", **fields):
    return message(text, session_id, "tool_result", **{"tool": "lookup"} | fields)


def answer(decision, held):
    return delivery(
        Topic.CONTROL, "confirm", decision=decision, session_id="s", approval_id=held["approval_id"]
    )


async def converse(decider):
    for one in (message(TEXT), result('{"email": "carl@example.com"}')):
        await ask(decider, one)
    await ask(decider, answer("aa", await ask(decider, mail("learned@example.com"))))
    await ask(decider, answer("deny", await ask(decider, mail("denied@example.com", call_id="c"))))


async def allowed(decider, *more):
    receivers = ["ann@example.com", "carl@example.com", "learned@example.com", "eve@example.com", *more]
    receivers += ["boss@firm.example", "clerk@firm.example"]
    replies = {one: await ask(decider, mail(one)) for one in receivers}
    return {one.partition("@")[0] for one, reply in replies.items() if reply["recommendation"] == "allow"}


async def guessed(log, *, after=0):
    """What a dictionary finds in the records, with every salt that they have."""
    contents = [record.content() for record in await records_in(log)]
    rows = [change["row"] or {} for content in contents for change in content.get("changes", ())]
    mentions = mentions_in(TEXT)
    others = [fingerprint(key_of(f"{name}@example.com")) for name in ("carl", "learned", "denied")]
    guesses = [*mentions.named, *mentions.forbidden, *others]
    guesses += [Origins(row["salt"]).digest(one)[1:] for row in rows if "salt" in row for one in guesses]
    return [guess for guess in guesses if guess in json.dumps(contents[after:])]


def another_worker(log):
    return Decider(KafkaLog(log._cluster, 0) if isinstance(log, KafkaLog) else log, snapshot_every=1000)


async def replayed(log, archive):
    trail = Trail([log], archive, runs_sink=True, trim_every=1000)
    return (await lines_of(trail.replay(parse_policy(POLICY), None, UNSEEN)))[-1]["summary"]


@on_sqlite
@pytest.mark.parametrize("keeps_input", [True, False])
async def test_a_dictionary_finds_no_word_or_address(log, keeps_input):
    await converse(await decider_with_policy(log, audit={"log_raw_input": keeps_input}, **POLICY))
    assert await guessed(log) == []


@on_sqlite
async def test_the_digests_do_not_keep_the_order_of_the_words(log):
    decider = await decider_with_policy(log)
    await ask(decider, message(TEXT))
    named = (await records_in(log))[-1].content()["changes"][-1]["row"]["named"].split()
    assert len(named) > 4
    assert named == sorted(named)


async def test_the_secret_is_in_no_record_row_export_or_reply(log, archive, tmp_path):
    async with Stack.open(log, archive, tmp_path, **POLICY) as stack:
        replies = [await stack.classify(TEXT), await stack.desk.status()]
        secret = (await stack.pipeline.partition(0)).tables.secret
        exported = [path.read_text() for path in (await stack.export(tmp_path / "export")).iterdir()]
        rows = archive.query(f"SELECT * FROM {archive.table}")
    assert len(secret) == 32
    assert secret not in json.dumps([replies, exported, rows])


@pytest.mark.parametrize("snapshot_every", [2, 1000])
async def test_each_worker_that_takes_over_goes_on_with_the_same_secret(log, archive, snapshot_every):
    first = await decider_with_policy(log, snapshot_every, **POLICY)
    await converse(first)
    await first.close()
    for _ in range(2):
        worker = another_worker(log)
        assert await allowed(worker) == {"ann", "carl", "learned", "clerk"}
    assert (await Follower(log).current()).tables.secret == (await worker.settled()).tables.secret
    assert await replayed(log, archive) == {"replayed": 18, "changed": 0, "not_replayed": {}}


@on_sqlite
async def test_a_session_from_before_there_was_a_secret_goes_on_and_is_keyed(log, archive, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(stage, "new_secret", lambda: "")
        before = await decider_with_policy(log, **POLICY)
        await converse(before)
        await ask(before, mail("host@example.com", approval="host", call_id="h"))
    assert len(await guessed(log)) > 8, "the dictionary must be able to find unkeyed digests"
    unkeyed = len(await records_in(log))

    worker = another_worker(log)
    await ask(worker, result("sent", tool="mail", call_id="h"))
    assert await allowed(worker, "host@example.com") == {"ann", "carl", "learned", "clerk", "host"}
    await ask(worker, message(f"{TEXT}. Never write to carl@example.com"))
    assert await allowed(another_worker(log)) == {"ann", "learned", "clerk"}
    assert await guessed(log, after=unkeyed) == []
    assert await replayed(log, archive) == {"replayed": 22, "changed": 0, "not_replayed": {}}


@on_sqlite
async def test_losing_the_secret_only_adds_prompts(log, archive):
    await converse(await decider_with_policy(log, **POLICY))
    await log.keep_secret("")
    worker = another_worker(log)
    assert await allowed(worker) == set()
    assert (await ask(worker, mail("denied@example.com", call_id="c")))["recommendation"] == "block"
    await ask(worker, message("Write to ann@example.com"))
    await ask(worker, message("I had lunch with boss@firm.example"))
    assert await allowed(another_worker(log)) == {"ann"}
    summary = await replayed(log, archive)
    assert (summary["changed"], summary["replayed"]) == (0, 4)
