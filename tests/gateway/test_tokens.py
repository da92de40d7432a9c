"""Tokens' ends, and how copies of the list are put together."""

import json
from dataclasses import replace
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wardstream.errors import Refusal, WardstreamError
from wardstream.gateway.tokens import Grant, Tokens, merged
from wardstream.home import Home


@pytest.fixture
def clock():
    return SimpleNamespace(now=1_800_000_000)


@pytest.fixture
def homes(tmp_path, clock):
    both = [Tokens(Home(tmp_path / name), lambda: clock.now) for name in "ab"]
    for tokens in both:
        tokens.write_first_tokens()
    return both


@pytest.fixture
def tokens(homes):
    return homes[0]


def works(tokens, token):
    try:
        return bool(tokens.authenticate(token))
    except Refusal as refusal:
        assert refusal.code == "unauthorized"
        return False


def test_a_token_works_until_its_end_and_says_when_that_was(tokens, clock):
    token = tokens.create("soc", "auditor", lifetime=60)
    clock.now += 59.9
    assert works(tokens, token)
    clock.now = 1_800_000_060
    with pytest.raises(Refusal, match="expired at 2027-01-15T08:01:00Z"):
        tokens.authenticate(token)


def test_a_rotation_keeps_name_rights_and_lifetime_and_overlaps(tokens, clock):
    old = tokens.create("desk", "approver", "air-*", lifetime=1000)
    clock.now += 500
    new = tokens.rotate("desk", overlap=100)
    was, now = tokens.authenticate(old), tokens.authenticate(new)
    assert (now.name, now.role, now.agents) == (was.name, was.role, was.agents)
    assert (was.expires, now.expires) == (clock.now + 100, clock.now + 1000)
    clock.now += 100
    newest = tokens.rotate("desk", overlap=5000)
    assert [works(tokens, one) for one in (old, new, newest)] == [False, True, True]
    assert tokens.authenticate(new).expires == now.expires
    tokens.revoke("desk")
    assert [works(tokens, one) for one in (new, newest)] == [False, False]
    with pytest.raises(WardstreamError, match="is revoked"):
        tokens.rotate("desk", 0)
    actions = [change.action for change in tokens.unrecorded()]
    assert actions == ["token_create", "token_rotate", "token_rotate", "token_revoke"]


def test_rotating_a_first_token_writes_its_file(tokens, tmp_path):
    old = (tmp_path / "a/admin.token").read_text().strip()
    new = tokens.rotate("admin", overlap=0)
    assert (tmp_path / "a/admin.token").read_text() == new + "\n"
    assert (works(tokens, old), works(tokens, new)) == (False, True)


def test_neither_an_expired_token_nor_a_sign_in_counts_as_a_way_in_for_an_admin(tokens, clock):
    tokens.rotate("admin", overlap=0, lifetime=60)
    tokens.open_sign_in("laptop", "oidc:1", "admin", None, 600)
    assert tokens.restore_admin() is None
    clock.now += 60
    assert tokens.restore_admin() == "admin-2"


def test_a_rotation_elsewhere_does_not_outrun_a_revocation(homes):
    one, other = homes
    one.create("soc", "auditor")
    other.learn(one.grants())
    one.revoke("soc")
    rotated = other.rotate("soc", 60)
    one.learn(other.grants())
    other.learn(one.grants())
    assert [works(tokens, rotated) for tokens in homes] == [False, False]


def test_two_homes_tokens_of_one_name_both_work_and_are_revoked_together(homes):
    one, other = homes
    made = [one.create("soc", "auditor"), other.create("soc", "admin")]
    one.learn(other.grants())
    assert [one.authenticate(token).role for token in made] == ["auditor", "admin"]
    with pytest.raises(WardstreamError, match="different rights"):
        one.rotate("soc", 0)
    one.revoke("soc")
    assert [works(one, token) for token in made] == [False, False]


def test_a_home_that_has_only_learned_tokens_still_gets_its_first_ones(tokens, tmp_path):
    (new := Tokens(home := Home(tmp_path / "new"))).learn(tokens.grants())
    new.write_first_tokens()
    assert new.authenticate(home.token("admin").read_text().strip()).role == "admin"


def test_a_sign_in_ends_and_then_leaves_the_list(tokens, clock):
    for secret in ("laptop", "phone"):
        tokens.open_sign_in(secret, "oidc:1", "admin", None, 60)
    tokens.close_sign_in("laptop")
    assert [works(tokens, secret) for secret in ("laptop", "phone")] == [False, True]
    with pytest.raises(WardstreamError, match="can only be revoked"):
        tokens.rotate("oidc:1", 0)
    clock.now += 60
    assert not works(tokens, "phone")
    tokens.create("soc", "auditor")
    assert [grant.name for grant in tokens.grants()] == ["agent", "admin", "soc"]


_GRANTS = st.builds(
    lambda number, revoked, expires: replace(
        Grant("n", "admin", None, str(number), revoked, expires=expires),
        rotated_from="0" if number == 1 else None,
    ),
    st.integers(0, 2),
    st.booleans(),
    st.none() | st.integers(1, 3),
)


@given(st.lists(_GRANTS, max_size=6), st.randoms(), st.integers(0, 6))
def test_copies_agree_in_whatever_order_and_steps_they_meet(grants, random, cut):
    whole = merged(grants, 0)
    random.shuffle(grants)
    assert merged([*merged(grants[:cut], 0).values(), *grants[cut:]], 0) == whole
    for grant in grants:
        assert whole[grant.sha256].revoked >= grant.revoked
        assert whole[grant.sha256].has_expired(2) >= grant.has_expired(2)


def test_the_commands_make_rotate_and_record_a_token_for_the_metrics(embedded, agent_id):
    old = embedded.succeed("token", "create", agent_id, "--role", "metrics", "--expires-in", "90d").strip()
    assert embedded.http("GET", "/metrics", token=old).status_code == 200
    new = embedded.succeed("token", "rotate", agent_id, "--overlap", "0s").strip()
    assert [embedded.http("GET", "/metrics", token=one).status_code for one in (old, new)] == [401, 200]
    listed = [
        row for row in json.loads(embedded.succeed("token", "list", "--json")) if row["name"] == agent_id
    ]
    assert [row["expired"] for row in listed] == [True, False]
    assert [row["reasons"] for row in embedded.records(subject=agent_id)] == [
        ["token_create"],
        ["token_rotate"],
    ]


@pytest.mark.parametrize(
    "option", [("--expires-in", "0d"), ("--expires-in", "90"), ("--agent", "a")], ids=str
)
def test_a_token_that_could_never_work_is_not_made(fresh, option):
    result = fresh.run("token", "create", "--role", "metrics", *option)
    assert (result.stdout, option[0] in result.stderr, fresh.home.token_registry.exists()) == (
        "",
        True,
        False,
    )
