"""The steps of a sign-in against a mock provider, with no service."""

import secrets

import pytest
from joserfc import jwk

from tests.support.sign_on import GROUPS, MockProvider
from wardstream.config.oidc import SECRET_VARIABLE, OidcSettings
from wardstream.errors import Refusal
from wardstream.gateway.console.people import Person, person_in, pseudonym
from wardstream.gateway.console.provider import Provider
from wardstream.topics.validation import parse_as

CONSOLE = "https://ward.example.com/console"
SECTION = {"issuer": "https://id.example.com", "client_id": "ward", "console_url": CONSOLE, "groups": GROUPS}
ANN = Person("u-ann", "ann@example.com", ["staff", "air-desk"])


@pytest.fixture(scope="module")
def running():
    with (mock := MockProvider()).running():
        yield mock, Provider(OidcSettings.model_validate(mock.section(CONSOLE)))


@pytest.fixture
def mock(running, monkeypatch):
    monkeypatch.setenv(SECRET_VARIABLE, "made-up")
    running[0].claims, running[0].key = {}, None
    return running[0]


@pytest.fixture
def provider(running):
    return running[1]


async def returned(mock, provider):
    attempt = secrets.token_urlsafe(32)
    return {"attempt": attempt, **mock.visit(await provider.address_for(attempt), "u-ann")}


async def refused(step):
    with pytest.raises(Refusal) as refusal:
        await step
    return refusal.value.code


async def test_any_gateway_finishes_a_sign_in_once(mock, provider):
    back = await returned(mock, provider)
    assert await Provider(provider.settings).person_of(**back) == ANN
    assert await refused(provider.person_of(**back)) == "forbidden"


async def test_a_return_counts_only_for_the_attempt_that_began_it(mock, provider):
    own, other = await returned(mock, provider), await returned(mock, provider)
    assert await refused(provider.person_of(**own | {"state": other["state"]})) == "forbidden"
    assert await refused(provider.person_of(**own | {"code": other["code"]})) == "forbidden"
    assert await provider.person_of(**own) == ANN


@pytest.mark.parametrize(
    "claims",
    [
        {"nonce": "another"},
        {"nonce": None},
        {"aud": "another"},
        {"iss": "https://other.example.com"},
        {"exp": 1_000_000_000},
        {"sub": "u-bob", "groups": None},
    ],
    ids=str,
)
async def test_an_id_token_that_is_not_for_this_sign_in_is_refused(mock, provider, claims):
    mock.claims = claims
    assert await refused(provider.person_of(**await returned(mock, provider))) == "forbidden"


async def test_an_id_token_with_another_signature_is_refused(mock, provider):
    mock.key = jwk.RSAKey.generate_key(2048)
    assert await refused(provider.person_of(**await returned(mock, provider))) == "forbidden"


async def test_what_the_id_token_lacks_comes_from_userinfo(mock, provider):
    mock.claims = {"groups": None, "email": None}
    assert await provider.person_of(**await returned(mock, provider)) == ANN


@pytest.mark.parametrize(("ending", "code"), [("/", "forbidden"), ("/no-such-realm", "unavailable")])
async def test_a_wrong_issuer_is_in_the_log(mock, caplog, ending, code):
    settings = OidcSettings.model_validate(mock.section(CONSOLE, issuer=mock.issuer + ending))
    assert await refused(Provider(settings).address_for("attempt")) == code
    assert f"a sign-in through {settings.issuer} failed" in caplog.text


@pytest.mark.parametrize(
    ("claims", "name", "groups"),
    [
        ({}, "u-1", []),
        ({"email": "a@example.com", "groups": "one"}, "a@example.com", ["one"]),
        ({"email": "a@example.com", "email_verified": False, "groups": {"security": 1}}, "u-1", []),
        ({"email": "a\n@example.com", "groups": [1, None, ["security"], "one"]}, "u-1", ["one"]),
    ],
)
def test_claims_of_any_shape_give_a_name_and_groups(claims, name, groups):
    assert person_in({"sub": "u-1", **claims}, OidcSettings(**SECTION)) == ("u-1", name, groups)


def test_the_first_entry_that_matches_a_whole_group_gives_the_role():
    role_of = OidcSettings(**SECTION).role_of
    assert role_of(["air-desk", "security"]).role == "admin"
    assert role_of(["air-desk"]).agent == "airline-*"
    assert role_of(["Security", "security-fans", "air"]) is None


def test_a_pseudonym_depends_on_the_logs_secret_the_issuer_and_the_person():
    cases = [("00" * 16, "a", "b"), ("01" * 16, "a", "b"), ("00" * 16, "c", "b"), ("00" * 16, "a", "c")]
    assert len({pseudonym(*case) for case in cases * 2}) == len(cases)


def test_the_consoles_origin_is_spelt_as_a_browser_does():
    settings = OidcSettings(**SECTION | {"console_url": "https://Ward.Example.com:443/console"})
    assert settings.console_origin == "https://ward.example.com"


@pytest.mark.parametrize(
    ("change", "place"),
    [
        ({"issuer": "http://id.example.com"}, "issuer"),
        ({"console_url": "http://ward.example.com/console"}, "console_url"),
        ({"console_url": "https://ward.example.com"}, "console_url"),
        ({"groups": []}, "groups"),
        ({"groups": [{"group": "a", "role": "agent"}]}, "groups[0].role"),
        ({"groups": [{"group": "a", "role": "admin", "agent": None}]}, "groups[0].agent"),
        ({"groups": [{"group": "a", "role": "admin", "agents": "a-*"}]}, "groups[0].agents"),
        ({"sign_in_minutes": 0}, "sign_in_minutes"),
    ],
)
def test_a_section_that_would_let_in_too_much_or_nobody_is_refused(change, place):
    with pytest.raises(Refusal) as refusal:
        parse_as(OidcSettings, SECTION | change)
    assert refusal.value.message.startswith(f"{place}: ")
