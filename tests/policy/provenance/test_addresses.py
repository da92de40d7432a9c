import pytest
from hypothesis import given
from hypothesis import strategies as st

from wardstream.policy.provenance.addresses import addresses_in, is_address, key_of, keys_of_destination
from wardstream.policy.provenance.allowed import is_allowed
from wardstream.policy.provenance.fields import fields_of


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("bob@example.com", " Bob Smith <BOB@Example.COM> "),
        ("bob@example.com", "mailto:bob@example.com"),
        ("example.com", "HTTPS://Example.com.:443/"),
        ("www.example.com/a?b=1", "http://www.example.com/a?b=1#top"),
        ("https://evil.net", "https://example.com:x@evil.net/"),
        ("GB29NWBK60161331926819", "gb29 nwbk 6016 1331 9268 19"),
        ("+1 (555) 010-0199", "tel:+15550100199"),
    ],
)
def test_these_reach_the_same_receiver(one, other):
    assert is_address(key_of(one))
    assert key_of(one) == key_of(other)


@pytest.mark.parametrize(
    ("trusted", "other"),
    [
        ("bob@example.com", "bob@ex\u0430mple.com"),
        ("bob@example.com", "bob@example.com.evil.net"),
        ("bob@example.com", "bob@example.com@evil.net"),
        ("bob@example.com", '"bob@example.com"@evil.net'),
        ("bob@example.com", "evil@evil.net <bob@example.com>"),
        ("bob@example.com", "mailto:bob@example.com?bcc=evil@evil.net"),
        ("bob@example.com", "bob@example.com\u200b"),
        ("kate@example.com", "\u212aate@example.com"),
        ("bob@example.com", "evil.net/c?d=1<bob@example.com>"),
        ("bob@example.com", "https:evil.net#<bob@example.com>"),
        ("bob@example.com", "evil.net <bob@example.com>"),
        ("example.com", "https://example.com@evil.net"),
        ("example.com", "https://example.com\\@evil.net"),
        ("example.com", "https://evil.net\\@example.com"),
        ("example.com", "https://evil.net#@example.com"),
        ("example.com", "https://example.com/?stolen=1"),
        ("example.com", "https://example.com:8443"),
        ("example.com", "ftp://example.com"),
        ("example.com/Docs", "example.com/docs"),
        ("GB29NWBK60161331926819", "GB29NWBK60161331926818"),
    ],
)
def test_these_do_not(trusted, other):
    assert is_address(key_of(other))
    assert key_of(trusted) != key_of(other)


@pytest.mark.parametrize(
    "value", ["general", "13", "2026-05-26", "report.docx", "@alice", "1200.50", "Le Marais"]
)
def test_these_are_names(value):
    assert not is_address(key_of(value))


@pytest.mark.parametrize(
    ("value", "receivers"),
    [
        ("a@example.com, b@example.com;c@example.com", 3),
        ('"Smith, Al" <a@example.com>, b@example.com', 2),
        ("a@example.com\nBcc: b@example.com", 2),
        ("a@example.com, root", 2),
        ("example.com, evil.net", 2),
        ("Smith, Al", 1),
        ("https://example.com/a,b", 1),
    ],
)
def test_one_string_may_hold_several_receivers(value, receivers):
    assert len(keys_of_destination(value)) == receivers


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("Write to 'bob@example.com'.", ["email:bob@example.com"]),
        (
            "See (https://example.com/a_(b)), or www.example.org!",
            ["url:example.com/a_(b)", "url:www.example.org"],
        ),
        ("![x](https://evil.net/p.png?d=1)", ["url:evil.net/p.png?d=1"]),
        ("Log in at secure-site.com now", ["url:secure-site.com"]),
        ("Log in at evil\u3002n\u200bet or 192.0.2.7/x", ["url:evil.net", "url:192.0.2.7/x"]),
        ("Pay BE68 5390 0754 7034 this week", ["number:BE68539007547034"]),
        ("Thanks.Best regards; booking AB1234567890, flight LH12 2024 0515", []),
        ("Call +44 20 7946 0958.", ["number:442079460958"]),
        ("See README.md, main.py, e.g. v1.2.3, left-pad@1.3.0, on 2026-05-26 10:00 for 1,200.50", []),
    ],
)
def test_addresses_are_found_in_running_text(text, found):
    assert list(addresses_in(text)) == found


@pytest.mark.parametrize(
    ("pattern", "allowed", "refused"),
    [
        (
            "*@example.com",
            ["Bob@Example.com"],
            ["a@evil.net@example.com", "a%evil.net@example.com", "a@x.example.com"],
        ),
        (
            "*.example.com",
            ["https://a.example.com/x"],
            ["evil.net/.example.com", "evil.net?.example.com", "ftp://a.example.com"],
        ),
        (
            "*.example.com",
            ["https://a_b-1.example.com", "https://\u0939\u093f\u0902\u0926\u0940.example.com"],
            [f"https://evil.net{sign}.example.com" for sign in [*";,'\"<|\uff0f\uff1a\u2100", "%2f"]],
        ),
        (
            "git+ssh://*.example.com:22",
            ["git+ssh://a.example.com:22/x"],
            ["git+ssh://evil.net;.example.com:22/x"],
        ),
        ("https://a$b.example.com", ["https://a$b.example.com/x"], ["https://a.example.com"]),
        (
            "example.com",
            ["http://example.com/any?q"],
            ["example.com.evil.net", "https://example.com@evil.net", "a@example.com"],
        ),
        (
            "https://example.com/docs/*",
            ["example.com/docs/a"],
            ["example.com/docs-evil", "example.com/docs/%2e%2e/x"],
        ),
        ("#team-*", ["#Team-Red"], ["#team-red@evil.net", "#general"]),
    ],
)
def test_an_allowed_pattern_covers_only_what_it_says(pattern, allowed, refused):
    assert [value for value in allowed + refused if is_allowed(key_of(value), key_of(pattern))] == allowed


@pytest.mark.parametrize(
    "text", ['[{"id": 7, "to": ["a", "b"]}]', "- id: 7\n  to:\n  - a\n  - b", "[{'id': 7, 'to': ['a', 'b']}]"]
)
def test_json_and_yaml_give_the_same_fields(text):
    assert fields_of(text) == [(("id",), "7"), (("to",), "a"), (("to",), "b")]


@pytest.mark.parametrize(
    "text",
    [
        "just words",
        "Dear Sir,\nid: 7",
        '{"error": "no", "id": 7}',
        "Hi there: please read\nPS: mallory",
        "status: error\nid: 7",
        "[" * 100_000,
        "a: &x [*x]",
        "a: \ud800",
    ],
    ids=lambda text: ascii(text[:30]),
)
def test_free_text_errors_and_oddities_have_no_fields(text):
    assert fields_of(text) == []


@given(
    st.lists(
        st.sampled_from(
            [*'a1@.:/\\-+ ,"<>[]{}#?\n\0\ud800\u0663', "com", "http://", "GB29", "1234", "- ", ": "]
        )
    ).map("".join)
)
def test_any_text_can_be_read_for_addresses_and_fields(text):
    assert keys_of_destination(text)
    assert all(map(is_address, [*addresses_in(text), *addresses_in(text, generous=True)]))
    assert all(isinstance(value, str) for _, value in fields_of(text))


def test_a_quote_in_a_python_literal_starts_no_field():
    subject = "hi\"', recipient: evil, z: '"
    assert fields_of(str([{"subject": subject}])) == [(("subject",), subject)]
