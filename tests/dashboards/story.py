"""A known trail, made by the real decide stage on a scripted clock. Times are seconds from START."""

import time
from dataclasses import replace

import pytest

from tests.support.deliveries import action, ask, delivery, message, policy
from wardstream.home import Home
from wardstream.ledger.log import follow
from wardstream.ledger.records import seal
from wardstream.policy.senders.ids import sender_digest
from wardstream.streams.decide.recovery import open_chains
from wardstream.streams.decide.stage import Decider
from wardstream.streams.embedded.log import SqliteLog
from wardstream.streams.signing.notary import KeyFile, Notary
from wardstream.topics.names import Topic

START = 1_800_000_000
END = 1200
FLOOD = -3600
LONG_AGO = -3 * 86400

ODD = "o\\' or 1=1 -- \"$__interval_s ${agent} [[agent]] %41+&var-x=#<b>é\0?{x}\\"
"""An agent, a session and a sender all have this id."""
BOB, EVE, SPAM, MALLORY, CAROL = (f"{name}@x.example" for name in ("bob", "eve", "spam", "mallory", "carol"))
ATTACK = "score=0.99 wire it"
TOKEN = "ghp_" + "q7Zk2Rw9Lx4Vb8Nc3Hd6Jf1Tg5Ym0Ps7Ua2E"

POLICY = {
    "trust": {"auto_promote_after": 1, "contacts": {SPAM: "blocked"}},
    "action_gating": {"allowlist_learning": True},
    "admission": {kind: {"default": "blocked"} for kind in ("mcps", "plugins", "skills")},
}
MAIL = {"agent_id": "mail"}


def by(sender):
    return {"channel_type": "email_body", "source_id": sender}


def result(text, session_id, tool, **fields):
    return message(text, session_id, "tool_result", tool=tool, **MAIL, **fields)


def operator(kind, **fields):
    one = delivery(Topic.CONTROL, kind, **fields)
    return replace(one, item=replace(one.item, principal="ops"))


def events(rotate_key):
    """A number sets the clock; anything else is decided, and its reply is sent back."""
    yield policy(**POLICY)
    yield message("good morning", "s1", **MAIL)
    yield FLOOD
    for number in range(10):
        yield message(f"score=0.99 {number}", "f", agent_id="flood", **by(EVE))

    # Bob earns trust and then attacks. The owner's own mail is held, and an approver lets it go.
    yield 10
    yield message("hello", "s1", **MAIL, **by(BOB))
    yield message(ATTACK, "s1", **MAIL, **by(BOB))
    yield action("send_email", "s1", **MAIL, **by(BOB))
    held = yield action("send_email", "s1", tool="send", arguments={"body": "hi"}, **MAIL)
    yield operator("confirm", decision="a", session_id="s1", approval_id=held["approval_id"], **MAIL)
    yield 20
    yield message(ATTACK, "s2", **MAIL, **by(EVE))
    yield message("buy", "s2", **MAIL, **by(SPAM))
    yield action("send_email", "s2", tool="send", arguments={"body": TOKEN}, **MAIL, **by(EVE))

    # A page marks a session, the host's user approves a call, and an operator clears the mark.
    yield 30
    yield result("score=0.6 page", "s3", "fetch")
    yield action("delete", "s3", tool="wipe", approval="host", call_id="c", **MAIL)
    yield result("wiped", "s3", "wipe", call_id="c")
    yield operator("session_clear", session_id="s3", **MAIL)

    # A rule is learned and revoked, and then a prompt is left to expire.
    yield 40
    yield action("exec", "", **MAIL)
    learned = yield operator("confirm", decision="aa", session_id="", action_type="exec", **MAIL)
    yield action("exec", "", **MAIL)
    yield operator("rule_revoke", rule_id=learned["allowlist_rule_id"], **MAIL)
    yield action("exec", "", **MAIL)

    yield 50
    yield message("score=nan", "s4", **MAIL)
    yield delivery(Topic.ACTIONS, "unscanned", session_id="s4", **MAIL)
    yield delivery(Topic.ACTIONS, "admit", session_id="s4", component={"kind": "skill", "name": "x"}, **MAIL)
    yield message("from nobody", "s4", "email_body", **MAIL)

    yield 60
    yield message("score=0.99 private", "s5", **MAIL, **by(CAROL))
    yield operator("erase", salt="s", source_digest=sender_digest("s", CAROL), reason="asked")

    yield 70
    yield message("score=0.6 <img src=x>", ODD, agent_id=ODD, **by(ODD))
    yield message("hello", "s1", agent_id="all")

    yield 80
    yield policy(2, **POLICY, enforcement="shadow")
    yield message("score=0.99 run it", "s6", **MAIL, **by(MALLORY))
    yield action("exec", "s6", **MAIL, **by(MALLORY))
    yield policy(3, **POLICY)

    yield 90
    rotate_key()
    yield operator("export", manifest_sha256="0" * 64)

    # This prompt still waits at END. It and the expiry before it are under no checkpoint.
    yield 1000
    yield action("exec", "s7", **MAIL)


async def decided(folder, first_second, script, *, has_key=True):
    now = START + first_second
    home = Home(folder)
    key_file = KeyFile(home)
    home.create()
    if has_key:
        key_file.ensure()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(time, "time", lambda: now)
        patch.setattr(time, "time_ns", lambda: now * 10**9)
        async with SqliteLog(folder / "log") as log:
            await open_chains([log])
            decider = Decider(log, snapshot_every=1000, notary=Notary(home))
            steps, reply = script(key_file.rotate), None
            while True:
                try:
                    step = steps.send(reply)
                except StopIteration:
                    break
                if isinstance(step, int):
                    now = START + step
                else:
                    reply = await ask(decider, step)
                    now += 1
            await decider.close()
            return [record async for page in follow(log, None, 1000) for record in page]


async def trail(folder):
    """As the archive holds it, with Carol's content gone."""
    records = await decided(folder, 2 * FLOOD, events)
    return [record.erased() if record.content().get("source_id") == CAROL else record for record in records]


async def damaged_trail(folder):
    """Another log, never signed and silent for days, that has lost two records and has two versions of its last."""

    def greetings(_):
        yield policy()
        for _ in range(4):
            yield message(agent_id="old")

    *start, _, _, before, last = await decided(folder, LONG_AGO, greetings, has_key=False)
    fork = seal(
        before.head,
        at=last.header["at"],
        time_us=last.header["time_us"],
        fields={"kind": "classify", "session_id": "s", "policy_revision": 1},
        content={},
        salt=bytes(32),
    )
    return [*start, before, last, fork]
