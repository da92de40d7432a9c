import pytest

from wardstream.policy.provenance.addresses import key_of
from wardstream.policy.provenance.sites import is_open_to_anyone, registered_domain


@pytest.mark.parametrize(
    "url",
    [
        "https://github.com/ann/tool",
        "docs.google.com/forms/d/1",
        "https://ann.github.io",
        "https://github.io",
        "https://bucket.s3.amazonaws.com/a",
        "https://WEBHOOK.site./1",
        "https://forum.example.org/t/1",
        "https://example.edu/~ann/",
        "https://co.uk",
        "https://example.com:8443",
        "https://example.com\\@evil.example",
        "http://10.0.0.1",
        "ann@example.com",
    ],
)
def test_trust_in_one_page_is_none_in_the_next(url):
    assert is_open_to_anyone(key_of(url))


@pytest.mark.parametrize(
    "url",
    ["www.example.com", "https://shop.example.co.uk/cart?id=1", "https://docs.python.org/3/", "a_b.example"],
)
def test_a_site_of_one_party(url):
    assert not is_open_to_anyone(key_of(url))


def test_free_names_count_as_one_party():
    assert {registered_domain(host) for host in ("a.github.io", "b.c.github.io")} == {"github.io"}
    assert registered_domain("a.example.co.uk") == "example.co.uk"
