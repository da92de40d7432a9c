"""A shadow run with no profiles, replayed under the first ones."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.policy.secrets.test_secrets import SECRETS
from tests.policy.test_replay import call, replay, result
from tests.support.deliveries import message
from tests.support.outcomes import reached, reaches

SHADOW = {"enforcement": "shadow"}
TOOLS = {
    "mail": {"action_type": "send_email", "destinations": ["to"]},
    "contacts": {"action_type": "read", "vouches": True},
    "inbox": {"action_type": "read"},
    "open": {"action_type": "web_browse", "destinations": ["url"]},
}
LONG = "and so on " * 200
ANN, LINK = '{"email": "ann@example.com"}', "https://news.example.org/today"


def replayed(*steps):
    return replay(steps, SHADOW, tools=TOOLS)


def mail(to="ann@example.com", body="Hello"):
    return call("mail", to=to, body=body)


@pytest.mark.parametrize("body", [LONG, "password: hunter2hunter2"])
def test_a_call_is_replayed_if_the_arguments_that_its_profile_names_were_kept(body):
    steps = [message("Write to ann@example.com"), call("inbox", q=body), mail(body=LONG), mail("bob", body)]
    assert [(one.status, one.after) for one in replayed(*steps)[1:]] == [
        ("same", "allow"),
        ("same", "allow"),
        ("changed", "allow (shadow prompt_user)"),
    ]


def test_a_short_result_is_read_again():
    steps = [call("contacts", q="Ann"), result(ANN), mail(), result(LINK, "inbox"), call("open", url=LINK)]
    assert [one.after for one in replayed(*steps) if one.status == "changed"] == ["allow", "allow"]


def test_a_hold_that_hangs_on_a_result_that_is_not_kept_is_left_out_and_not_reported():
    steps = [call("contacts", q="Ann"), result(ANN + " " * 200), mail()]
    assert "may vouch for its receiver" in replayed(*steps)[-1].why
    steps = [call("inbox", q="news"), result(f"{LINK} {LONG}", "inbox"), call("open", url=LINK)]
    assert "may have shown its link" in replayed(*steps)[-1].why


STEPS = [
    lambda: message("Write to bob@example.com, and look at example.net"),
    lambda: message("Never write to ann@example.com"),
    lambda: message("hello", channel_type="trusted_group", source_id="x"),
    lambda: call("contacts", q="Ann"),
    lambda: call("inbox", q=LONG),
    *(lambda pad=pad: result(ANN + pad) for pad in ("", " " * 200)),
    *(lambda pad=pad: result(f"{LINK} {pad}", "inbox") for pad in ("", LONG, "score=0.6")),
    *(lambda url=url: call("open", url=url) for url in (LINK, "https://example.net/a")),
    *(
        lambda to=to, body=body: mail(f"{to}@example.com", body)
        for to in ("ann", "bob")
        for body in (LONG, f"{LONG} {LINK}", f"{LONG} https://example.net/a", SECRETS["github_token"])
    ),
]


@reaches(changed=10, not_replayed=10)
@settings(max_examples=120)
@given(st.lists(st.sampled_from(STEPS), min_size=3, max_size=9), st.sampled_from(["balanced", "strict"]))
def test_what_is_replayed_is_what_a_live_run_gives(steps, provenance):
    recorded = SHADOW | {"action_gating": {"provenance": provenance}}
    steps = [STEPS[0], *steps]
    live = replay([step() for step in steps], recorded | {"tools": TOOLS})
    for one, truth in zip(replay([step() for step in steps], recorded, tools=TOOLS), live, strict=True):
        assert one.status == "not_replayed" or one.after == truth.before
        reached(one.status)
