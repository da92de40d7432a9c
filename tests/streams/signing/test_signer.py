import re
import shutil
import sqlite3

import pytest

from tests.support.deliveries import action, ask, delivery, policy
from tests.support.stacks import Stack, records_in
from wardstream.home import Home
from wardstream.ledger.checkpoints import Checkpoint
from wardstream.ledger.log import Fenced, LostState
from wardstream.ledger.merkle import root_of
from wardstream.ledger.notes import SigningKey, parse_note
from wardstream.ledger.records import Record, seal
from wardstream.streams.decide.stage import Decider
from wardstream.streams.signing.notary import KeyFile, Notary
from wardstream.topics.names import Topic

on_sqlite = pytest.mark.parametrize("settings", [None], ids=["sqlite"])


@pytest.fixture
def home(tmp_path):
    KeyFile(Home(tmp_path / "signer")).ensure()
    return Home(tmp_path / "signer")


def signing(log, home):
    return Decider(log, snapshot_every=1000, notary=Notary(home))


def checkpoint_now():
    return delivery(Topic.CONTROL, "checkpoint")


async def signed_sizes(log):
    notes = [record.header.get("checkpoint") for record in await records_in(log)]
    return [Checkpoint.in_note(note).size for note in notes if note]


@on_sqlite
async def test_activity_is_signed_within_the_minute_and_silence_within_the_hour(log, home, clock):
    decider = signing(log, home)
    await decider.handle([policy(), action()])
    seen = []
    for seconds in (5, 40, 3000, 590):
        clock.skip(seconds)
        await decider.handle([])
        seen.append(await signed_sizes(log))
    assert seen == [[2], [2, 5], [2, 5], [2, 5, 6]]
    leaves = [bytes.fromhex(record.hash) for record in await records_in(log)]
    (kept,) = Notary(home).all_kept()
    assert (kept.size, kept.root) == (6, root_of(leaves[:6]))
    await decider.close()


async def test_not_even_a_void_record_holds_a_conflicting_checkpoint(log, home):
    zombie, owner = signing(log, home), signing(log, home)
    await zombie.handle([policy()])
    await ask(owner, action())
    with pytest.raises(Fenced):
        await zombie.handle([action("read"), checkpoint_now()])
    await ask(owner if not log.holds_void_records else zombie, checkpoint_now())
    leaves = [bytes.fromhex(record.hash) for record in await records_in(log)]
    written = [Record.decode(value) async for page in log.read(*await log.bounds()) for _, value in page]
    signed = [Checkpoint.in_note(one.header["checkpoint"]) for one in written if "checkpoint" in one.header]
    assert len(signed) == 2 + log.holds_void_records
    assert [one.root for one in signed] == [root_of(leaves[: one.size]) for one in signed]


@on_sqlite
async def test_a_log_that_lost_signed_records_gives_no_verdict(log, home, tmp_path):
    decider = signing(log, home)
    await decider.handle([policy(), action()])
    await ask(decider, checkpoint_now())
    with sqlite3.connect(tmp_path / "log.sqlite") as database:
        database.execute("DELETE FROM log WHERE offset > 3")
    with pytest.raises(LostState, match=r"over 5 records.*no longer has it"):
        await ask(signing(log, home), action())


@on_sqlite
async def test_a_worker_that_missed_a_rotation_gives_verdicts_but_signs_nothing(log, home, tmp_path):
    stale = Home(shutil.copytree(home.path, tmp_path / "stale"))
    decider = signing(log, home)
    await decider.handle([policy()])
    new = KeyFile(home).rotate().key.verifier
    assert parse_note((await ask(decider, checkpoint_now()))["checkpoint"]["note"]).signer([new])
    assert stale.signing_key.read_text().split('"')[5] not in home.signing_key.read_text()

    verdict, refusal = await signing(log, stale).handle([action("read"), checkpoint_now()])
    assert (verdict["recommendation"], refusal["error"]["code"]) == ("allow", "no_signing_key")


@on_sqlite
async def test_a_key_with_no_handover_signs_nothing(log, home, tmp_path):
    await signing(log, home).handle([policy()])
    KeyFile(stranger := Home(tmp_path / "stranger")).ensure()
    assert (await ask(signing(log, stranger), checkpoint_now()))["error"]["code"] == "no_signing_key"


def rewritten(records, key=None):
    """With the verdict changed and every link made anew; with a key, the checkpoints too."""
    forged = records[:1]
    for record in records[1:]:
        fields = {
            name: value for name, value in record.header.items() if name not in ("prev", "content_hash")
        }
        fields |= {"decision": "block"} if "decision" in fields else {}
        if key and "key" in fields:
            fields["key"] = str(key.verifier)
        if key and "checkpoint" in fields:
            root = root_of(bytes.fromhex(one.hash) for one in forged)
            fields["checkpoint"] = key.sign(Checkpoint(fields["log_id"], 0, len(forged), root).text)
        place = {"at": fields["at"], "time_us": fields["time_us"]}
        forged.append(
            seal(forged[-1].head, **place, fields=fields, content=record.content(), salt=record.salt)
        )
    return forged


@on_sqlite
@pytest.mark.parametrize(
    ("forge", "cause"),
    [
        (lambda records: records[:4], "record 4 of chain 0.*missing, though a checkpoint was signed"),
        (rewritten, "record 4 of chain 0.*a checkpoint that was kept has another root"),
        (
            lambda records: rewritten(records, SigningKey(bytes(32))),
            "a checkpoint that was kept has another root",
        ),
    ],
    ids=["cut", "re-hashed", "re-signed"],
)
async def test_verify_catches_a_change_to_both_the_log_and_the_archive(
    log, archive, home, tmp_path, forge, cause
):
    async with Stack.open(log, archive, home.path) as stack:
        await stack.gate("read")
        await stack.ask(Topic.CONTROL, "checkpoint")
    forged = forge(await records_in(log))
    with sqlite3.connect(tmp_path / "log.sqlite") as database:
        database.execute("DELETE FROM log")
        database.executemany("INSERT INTO log VALUES (?, ?)", enumerate(record.encode() for record in forged))
    assert re.search(cause, (await stack.verify())["broken"]["message"])


@on_sqlite
async def test_a_rehashed_rewrite_fails_on_its_own_checkpoints_when_none_was_kept(
    log, archive, home, tmp_path
):
    async with Stack.open(log, archive, home.path) as stack:
        await stack.gate("read")
        await stack.ask(Topic.CONTROL, "checkpoint")
    shutil.rmtree(home.checkpoints)
    forged = rewritten(await records_in(log))
    with sqlite3.connect(tmp_path / "log.sqlite") as database:
        database.executemany(
            "REPLACE INTO log VALUES (?, ?)", enumerate(record.encode() for record in forged)
        )
    assert "they were rewritten" in (await stack.verify())["broken"]["message"]
