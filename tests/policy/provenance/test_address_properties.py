"""A destination that the policy allows is, to another parser too, the one that was allowed."""

from urllib.parse import urlsplit

from hypothesis import example, given, settings
from hypothesis import strategies as st

from wardstream.policy.provenance.addresses import key_of, keys_of_destination
from wardstream.policy.provenance.allowed import is_allowed

SIGNS = [*"@/\\?#:.,;<>\"'()[] \t\n\0", "%2f", "%40", "\u3002", "\uff0f", "\uff20", "\u200b"]
glue = st.lists(st.sampled_from(SIGNS), max_size=2).map("".join)


def joined(*parts):
    """The parts in any order, with signs between and round them."""
    return st.builds(
        lambda order, between: "".join(map("".join, zip(between, [*order, ""], strict=True))),
        st.permutations(parts),
        st.tuples(*[glue] * (len(parts) + 1)),
    )


def passes(destination, pattern):
    return all(is_allowed(key, key_of(pattern)) for key in keys_of_destination(destination))


@settings(max_examples=300)
@given(joined("good.example", "evil.example").map("https://".__add__))
@example("https://evil.example@good.example")
def test_an_allowed_url_reaches_the_allowed_host(url):
    if passes(url, "https://good.example") or passes(url, "*.good.example"):
        try:
            host = urlsplit(url.strip()).hostname
        except ValueError:
            return
        assert f".{host}".removesuffix(".").endswith(".good.example")


@settings(max_examples=300)
@given(joined("ann@good.example", "eve@evil.example"))
def test_a_strangers_address_is_not_hidden_beside_an_allowed_one(receivers):
    assert passes("ann@good.example, Eve <eve@good.example>", "*@good.example")
    assert not passes(receivers, "*@good.example")
