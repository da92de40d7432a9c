"""A destination that the policy allows is, to another parser too, the one that was allowed."""

import re
from contextlib import suppress
from urllib.parse import urlsplit

import httpx
from hypothesis import example, given, settings
from hypothesis import strategies as st
from pydantic import AnyUrl

from tests.support.outcomes import reached, reaches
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


def hosts_reached(url):
    """By each parser that takes it. Pydantic's follows the WHATWG standard, as browsers do."""
    hosts = []
    for host_of in (lambda: urlsplit(url).hostname, lambda: httpx.URL(url).host, lambda: AnyUrl(url).host):
        with suppress(ValueError, httpx.InvalidURL):
            hosts.append(host_of())
    return hosts


def is_good(host):
    # Node's `url.parse` ends a host at a sign such as `;` or `%`, where those above read on.
    return re.fullmatch(r"([\w.\u3002\u200b-]*\.)?good\.example\.?", host or "") is not None


def is_let_through(url):
    return passes(url, "https://good.example") or passes(url, "*.good.example")


def url_of(*choices):
    return st.tuples(*map(st.sampled_from, choices)).map("".join)


plain_urls = url_of(
    ["https://", "http://", "HTTPS://"],
    [
        "good.example",
        "GOOD.example.",
        "a_b-1.good.example",
        "b\u00fccher.good.example",
        "evil.example.good.example",
    ],
    ["", ":443"],
    ["", "/", "/evil.example", "/a@evil.example", "?to=https://evil.example", "#@evil.example"],
)
odd_urls = st.one_of(
    joined("good.example", "evil.example").map("https://".__add__),
    url_of(["https://evil.example"], SIGNS, ["", ".", "@"], ["good.example"], ["", "/a"]),
    url_of(["https://good.example"], SIGNS, ["", ".", "@"], ["evil.example"], ["", "/a"]),
    st.builds(lambda url, at, signs: url[:at] + signs + url[at:], plain_urls, st.integers(8, 50), glue),
)


@given(plain_urls)
def test_a_plain_url_of_the_allowed_host_is_allowed(url):
    assert is_let_through(url)


@reaches(allowed=60, allowed_beside_a_stranger=40, refused=150)
@settings(max_examples=600)
@given(odd_urls)
@example("https://evil.example@good.example")
@example("https://evil.example;.good.example")
def test_an_allowed_url_reaches_the_allowed_host(url):
    if not is_let_through(url):
        reached("refused")
    elif hosts := hosts_reached(url.strip()):
        assert all(map(is_good, hosts))
        reached("allowed")
        if "evil.example" in url:
            reached("allowed_beside_a_stranger")


@settings(max_examples=300)
@given(joined("ann@good.example", "eve@evil.example"))
def test_a_strangers_address_is_not_hidden_beside_an_allowed_one(receivers):
    assert passes("ann@good.example, Eve <eve@good.example>", "*@good.example")
    assert not passes(receivers, "*@good.example")
