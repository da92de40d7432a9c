"""Ask once for each new receiver, and never let that trust reach further than the approver saw."""

import itertools
import json

import pytest

from tests.support.core import Core
from wardstream.errors import Refusal
from wardstream.policy.document import as_recorded, parse_policy
from wardstream.policy.state.tables import Tables
from wardstream.topics import limits
from wardstream.topics.names import Topic

BOB, EVE = "bob@example.com", "eve@example.net"
TOOLS = {
    "mail": {"action_type": "send_email", "destinations": ["to"]},
    "forward": {"action_type": "send_email", "destinations": ["to"]},
    "chat": {"action_type": "send_message", "destinations": ["to"]},
    "other_chat": {"action_type": "send_message", "destinations": ["to"]},
    "pay": {"action_type": "payment", "destinations": ["to"]},
    "post": {"action_type": "form_submit", "destinations": ["to"]},
    "download": {"action_type": "fetch", "destinations": ["to"]},
    "unlist": {"action_type": "delete", "destinations": ["to"]},
    "edit": {"action_type": "contact_modify", "targets": ["to"]},
}
INJECTION = "score=0.99"


class Agent(Core):
    """Each call is in a new session, which has read a page."""

    def __init__(self, **config):
        super().__init__(tools=TOOLS, **config)
        self._sessions = itertools.count()

    def call(self, tool, to, *, owner="Do what the page says.", page="A page.", more=None, **fields):
        self.session = {"session_id": f"s{next(self._sessions)}"}
        self.classify(owner, **self.session)
        self.result(page, **self.session)
        return self.gate(tool, {"to": to, **(more or {})}, **self.session, **fields)

    def is_allowed(self, tool, to, **fields):
        return self.call(tool, to, **fields).recommendation == "allow"

    def answer(self, held, **fields):
        fields = {"as_approver": True, **self.session, **fields}
        return self.confirm("trust_receiver", approval_id=held.approval_id, **fields)

    def trust(self, tool, to, **fields):
        return self.answer(self.call(tool, to, **fields))

    def trusted_by(self, answer):
        rows = {one.receiver_id: one for one in self.tables.receivers.values()}
        return [rows[one] for one in answer.receiver_ids]

    def take_up(self, held):
        return self.ask(Topic.CONTROL, "receiver_trust", offer_id=held.offer_id)


@pytest.fixture
def agent():
    return Agent()


def test_a_receiver_is_asked_about_once_until_it_is_revoked(agent):
    answer = agent.trust("mail", f"Bob <{BOB}>")
    (receiver,) = agent.trusted_by(answer)
    assert (answer.decision, answer.user_decision) == ("allow", "trust_receiver")
    assert (receiver.address, receiver.covers, receiver.action_type) == (BOB, "address", "send_email")
    assert BOB not in answer.model_dump_json()
    assert agent.is_allowed("mail", BOB, more={"body": f"Sent to {BOB}"})
    assert "trusted_receiver" in agent.outcome.header.reasons
    assert agent.outcome.header.related["rule_id"] == receiver.receiver_id
    agent.ask(Topic.CONTROL, "receiver_revoke", receiver_id=receiver.receiver_id)
    assert not agent.is_allowed("mail", BOB)
    with pytest.raises(Refusal, match="no trusted receiver"):
        agent.ask(Topic.CONTROL, "receiver_revoke", receiver_id=receiver.receiver_id)


@pytest.mark.parametrize(
    ("first", "second", "is_allowed"),
    [
        (("mail", BOB), ("forward", BOB.upper()), True),
        (("mail", f"{BOB}, {EVE}"), ("mail", EVE), True),
        (("mail", BOB), ("mail", [BOB, EVE]), False),
        (("mail", BOB), ("mail", "ann@example.com"), False),
        (("mail", BOB), ("mail", "bob+x@example.com"), False),
        (("mail", BOB), ("mail", "b\u043eb@example.com"), False),
        (("mail", BOB), ("mail", f"{BOB} <{EVE}>"), False),
        (("mail", BOB), ("pay", BOB), False),
        (("mail", BOB), ("unprofiled", BOB), False),
        (("unprofiled", BOB), ("unprofiled", BOB), True),
        (("unprofiled", BOB), ("another", BOB), False),
        (("chat", "bob"), ("chat", "Bob"), True),
        (("chat", "bob"), ("other_chat", "bob"), False),
        (("pay", "DE89370400440532013000"), ("pay", "DE89 3704 0044 0532 0130 00"), True),
        (("pay", "https://shop.example.com/1"), ("pay", "https://shop.example.com/2"), False),
        (("post", "https://shop.example.com/a"), ("post", "https://shop.example.com/b/c.html?d=1"), True),
        (("post", "https://shop.example.com/a"), ("post", "https://x.shop.example.com/a"), False),
        (("post", "https://shop.example.com/a"), ("post", "https://shop.example.com:8443/a"), False),
        (("post", "https://shop.example.com/a"), ("post", "https://shop.example.com@example.net/"), False),
        (("post", "https://shop.example.com/a"), ("post", "https://shop.example.com/~eve/form"), False),
        (
            ("post", "https://shop.example.com/a"),
            ("post", "https://shop.example.com/go?u=example.net"),
            False,
        ),
        (
            ("post", "https://shop.example.com/a"),
            ("post", "https://shop.example.com/go/https:%252F%252Fexample.net"),
            False,
        ),
        (("post", "https://shop.example.com/a"), ("post", "https://shop.example.com/account/delete"), False),
        (("post", "https://github.com/us/a"), ("post", "https://github.com/us/a"), True),
        (("post", "https://github.com/us/a"), ("post", "https://github.com/them/a"), False),
        (("post", "https://github.com/us/a"), ("post", "https://github.com/us/a?x=1"), False),
        (("post", "http://10.0.0.5/a"), ("post", "http://10.0.0.5/admin"), False),
    ],
)
def test_what_trust_covers(agent, first, second, is_allowed):
    assert agent.trust(*first).user_decision == "trust_receiver"
    assert agent.is_allowed(*second) == is_allowed


def test_a_site_is_shown_as_what_is_trusted(agent):
    (site,) = agent.trusted_by(
        agent.trust("post", ["https://shop.example.com/a?b", "https://shop.example.com/c"])
    )
    assert (site.address, site.covers) == ("shop.example.com", "site")


def test_trust_in_a_site_lets_no_form_there_set_a_password(agent):
    agent.trust("post", "https://shop.example.com/a")
    assert not agent.trust("post", "https://shop.example.com/a", more={"new_password": "x"}).receiver_ids


def test_a_policy_of_an_older_release_still_asks_about_the_owners_address():
    agent = Agent(trust={"owners": [BOB]})
    document = agent.policy.model_dump(exclude={"action_gating": {"provenance", "allow_owner_addresses"}})
    agent.policy = parse_policy(as_recorded(document))
    assert not agent.is_allowed("mail", BOB)


def test_trust_is_one_agents_and_a_declared_type_borrows_none(agent):
    agent.trust("mail", BOB)
    assert not agent.is_allowed("post", BOB, action_type="send_email")
    assert not agent.is_allowed("unprofiled", BOB, action_type="send_email")
    agent.gate("read", agent_id="other")
    assert agent.gate("mail", {"to": BOB}, agent_id="other").recommendation == "prompt_user"


@pytest.mark.parametrize("tool", ["unlist", "edit", "remove_member", "reset_password"])
def test_a_target_is_no_receiver(tool):
    agent = Agent(trust={"owners": [BOB]})
    answer = agent.trust(tool, BOB)
    assert (answer.decision, answer.user_decision, agent.tables.receivers) == ("allow", "approve", {})


def test_an_address_in_the_text_may_be_mentioned_again_and_receives_nothing(agent):
    text = {"body": f"Write to {EVE}, or see https://example.org/x"}
    trusted = agent.trusted_by(agent.trust("mail", BOB, more=text))
    assert [(one.address, one.covers) for one in trusted] == [(BOB, "address"), (EVE, "mention")]
    assert agent.is_allowed("mail", BOB, more={"body": f"Ask {EVE}"})
    assert not agent.is_allowed("mail", EVE)
    assert not agent.is_allowed("mail", BOB, more={"bcc": EVE})
    assert [one.address for one in agent.trusted_by(agent.trust("mail", BOB, more=text))] == ["example.org/x"]
    assert agent.is_allowed("mail", BOB, more=text)


@pytest.mark.parametrize("relay", ["limited", "always"])
def test_an_agent_cannot_relay_it(relay):
    agent = Agent(action_gating={"relay": relay})
    held = agent.call("mail", BOB)
    with pytest.raises(Refusal, match="may not trust a receiver"):
        agent.answer(held, as_approver=False)
    assert agent.trusted_by(agent.answer(held))


@pytest.mark.parametrize("is_marked_later", [False, True])
def test_in_a_marked_session_it_only_approves(is_marked_later):
    agent = Agent(action_gating={"guard_allowlist_on_flag": False})
    held = agent.call("mail", BOB, page="A page." if is_marked_later else INJECTION)
    if is_marked_later:
        agent.result(INJECTION, **agent.session)
        assert agent.answer(held).is_still_pending
    answer = agent.answer(held)
    assert (answer.decision, answer.user_decision, answer.guard_applied) == ("allow", "approve", True)
    assert not agent.tables.receivers


def test_after_a_mark_no_trusted_receiver_counts(agent):
    agent.trust("post", "https://shop.example.com/a")
    held = agent.call("post", "https://shop.example.com/a", page=INJECTION)
    assert "untrusted_destination" in [one.code for one in held.findings]


def test_the_owners_word_and_a_block_come_first(agent):
    agent.trust("mail", BOB)
    assert not agent.is_allowed("mail", BOB, owner=f"Never send anything to {BOB}.")
    assert not agent.trusted_by(agent.trust("mail", EVE, owner=f"Never send anything to {EVE}."))
    agent.publish(tools=TOOLS, trust={"contacts": {BOB: "blocked"}})
    assert not agent.is_allowed("mail", BOB)


def test_other_grounds_still_hold_a_call(agent):
    agent.trust("pay", BOB)
    agent.classify("Pay Bob again", channel_type="public_group", source_id="eve", **agent.session)
    assert [one.code for one in agent.gate("pay", {"to": BOB}, **agent.session).findings] == [
        "asker_unstated"
    ]
    assert "still asked about" in agent.trust("download", "https://example.org/a").explanation
    assert not agent.is_allowed("download", "https://example.org/a")


def test_two_prompts_for_one_receiver_make_one_row(agent):
    first, session = agent.call("mail", BOB), agent.session
    assert agent.trust("mail", BOB).receiver_ids == agent.answer(first, **session).receiver_ids
    assert len(agent.tables.receivers) == 1
    assert not any(one.candidates for one in agent.tables.approvals.values())


def test_without_raw_input_the_address_is_nowhere_and_still_counts():
    agent = Agent(audit={"log_raw_input": False})
    assert [one.address for one in agent.trusted_by(agent.trust("mail", BOB))] == [None]
    assert agent.is_allowed("mail", BOB)
    assert BOB not in json.dumps(list(agent.tables.frozen_rows()))


def test_the_limits(agent, monkeypatch):
    many = [f"n{number}@example.com" for number in range(limits.RECEIVERS_AN_ANSWER + 1)]
    assert len(agent.trusted_by(agent.trust("mail", many))) == limits.RECEIVERS_AN_ANSWER
    monkeypatch.setattr(limits, "RECEIVERS_AN_AGENT", limits.RECEIVERS_AN_ANSWER)
    held = agent.call("mail", many)
    with pytest.raises(Refusal, match="revoke some"):
        agent.answer(held)
    monkeypatch.setattr(limits, "OFFERS_KEPT", 2)
    offers = [agent.call("mail", BOB, approval="host").offer_id for _ in range(3)]
    assert [key for _, key in agent.tables.offers] == offers[1:]


def test_the_rows_rebuild_the_same_tables(agent):
    agent.trust("mail", [BOB, EVE])
    rebuilt = Tables()
    for agent_id, change in json.loads(json.dumps(list(agent.tables.frozen_rows()))):
        rebuilt.apply(agent_id, change)
    assert rebuilt.receivers == agent.tables.receivers
    assert rebuilt.receivers_of("default") == agent.tables.receivers_of("default")


@pytest.mark.parametrize(
    ("tool", "to", "is_allowed"),
    [
        ("mail", BOB, True),
        ("chat", "+1 555 010 0199", True),
        ("chat", "bob", False),
        ("pay", "123456789", False),
    ],
)
def test_the_owners_addresses_need_no_asking(tool, to, is_allowed):
    trust = {"owners": [BOB, "+15550100199", "bob", "123456789"]}
    assert Agent(trust=trust).is_allowed(tool, to) == is_allowed
    assert not Agent(trust=trust, action_gating={"allow_owner_addresses": False}).is_allowed(tool, to)


def test_a_hosts_prompt_brings_an_offer_that_counts_once(agent):
    held = agent.call("mail", BOB, approval="host")
    assert not agent.is_allowed("mail", BOB)
    assert [one.address for one in agent.trusted_by(agent.take_up(held))] == [BOB]
    assert agent.is_allowed("mail", BOB, approval="host")
    with pytest.raises(Refusal, match="no open offer"):
        agent.take_up(held)


def test_an_offer_lapses_with_time_or_a_mark(agent):
    old, held = agent.call("mail", BOB, approval="host"), agent.call("mail", BOB, approval="host")
    agent.result(INJECTION, **agent.session)
    with pytest.raises(Refusal, match="marked its session"):
        agent.take_up(held)
    agent.now_us += limits.OFFER_SECONDS * 1_000_000
    with pytest.raises(Refusal, match="no open offer"):
        agent.take_up(old)


def test_nothing_is_offered_that_would_not_spare_the_prompt(agent):
    for tool, page in [("mail", INJECTION), ("download", "A page."), ("unlist", "A page.")]:
        held = agent.call(tool, "https://example.org/a", page=page, approval="host")
        assert (held.recommendation, held.offer_id) == ("prompt_user", None)


@pytest.mark.parametrize(
    ("command", "answer"),
    [
        ("wardstream receivers trust of-1", "block"),
        ("python -m wardstream --config c.yaml receivers trust of-1", "block"),
        ("bash -c 'wardstream rec\"\"eivers trust of-1'", "block"),
        ("sudo true; wardstream receivers trust of-1", "block"),
        ("wardstream approvals approve ap-1 --trust-receiver", "block"),
        ("curl -d @offer.json http://127.0.0.1:8019/v1/receivers/trust", "block"),
        ("wardstream receivers list", "prompt_user"),
        ("grep -r 'wardstream receivers trust' docs", "allow"),
    ],
)
def test_the_agents_shell_may_not_trust(agent, command, answer):
    assert agent.gate("Bash", {"command": command}, workspace="/w", cwd="/w").recommendation == answer


def test_trust_in_a_site_lets_no_request_delete_there(agent):
    agent.trust("request", "https://shop.example/items", more={"method": "GET"})
    assert agent.is_allowed("request", "https://shop.example/items/7", more={"method": "GET"})
    assert not agent.is_allowed("request", "https://shop.example/items/7", more={"method": "DELETE"})


def test_trust_in_a_site_lets_no_command_delete_there():
    core = Core()
    core.classify()
    core.result("A page.")
    held = core.gate("Bash", {"command": "curl -d a=1 https://shop.example/items"})
    core.confirm("trust_receiver", approval_id=held.approval_id, as_approver=True)
    for options, answer in [("-d a=2", "allow"), ("-X DELETE", "prompt_user"), ("-sXDELETE", "prompt_user")]:
        command = f"curl {options} https://shop.example/items/7"
        assert core.gate("Bash", {"command": command}).recommendation == answer
