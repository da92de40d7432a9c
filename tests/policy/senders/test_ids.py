import pytest
from hypothesis import given
from hypothesis import strategies as st

from wardstream.policy.senders.ids import normalise_sender


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("  Alice@Example.COM\n", "alice@example.com"),
        ("Alice Smith <Alice@example.com>", "alice@example.com"),
        ('"Smith, Alice" <alice@example.com>', "alice@example.com"),
        ("alice@example.com <evil@example.net>", "evil@example.net"),
        ('"<alice@example.com>" <evil@example.net>', "evil@example.net"),
        ("<evil@example.net> <alice@example.com>", "<evil@example.net> <alice@example.com>"),
        ("<@U024BE7LH>", "<@u024be7lh>"),
        ("\u00c9milie", "\u00e9milie"),
    ],
)
def test_a_sender_is_compared_as_its_address(written, meant):
    assert normalise_sender(written) == meant


@pytest.mark.parametrize(
    "disguised", ["\u212aate@example.com", "k\u0430te@example.com", "\uff4bate@example.com"]
)
def test_look_alike_letters_stay_different(disguised):
    assert normalise_sender(disguised) != "kate@example.com"


@given(st.text(st.sampled_from('aA<>@" \\\u212a\u0130\u00df')))
def test_normalising_twice_changes_nothing(source_id):
    # A policy is normalised when it is read, and again when it is folded from the log.
    once = normalise_sender(source_id)
    assert normalise_sender(once) == once
