"""How one POST fares."""

import ssl
from types import SimpleNamespace

import pytest

from tests.support.receivers import URL_TOKEN, Receiver
from wardstream.sinks.webhook import sender
from wardstream.sinks.webhook.alerts import trial_alert
from wardstream.sinks.webhook.attempts import Attempt
from wardstream.sinks.webhook.signing import SECRET_VARIABLE, keys_from_environment, new_secret


@pytest.fixture
def post(monkeypatch):
    async def send(receiver, secret=None):
        monkeypatch.setenv(SECRET_VARIABLE, secret or receiver.secret)
        async with sender.Sender(receiver.url, keys_from_environment()) as sending:
            return await sending.send(trial_alert("1", 0))

    return send


async def test_the_reference_library_accepts_the_signature_of_any_listed_secret_only(post):
    with Receiver() as receiver:
        secrets = (receiver.secret, new_secret(), f"{new_secret()} {receiver.secret.rstrip('=')}")
        assert [(await post(receiver, secret)).status for secret in secrets] == [204, 401, 204]
        assert receiver.posts[0].path == f"/{URL_TOKEN}"


async def test_a_redirect_is_not_followed(post):
    with Receiver() as receiver, Receiver() as elsewhere:
        receiver.answer, receiver.headers = lambda _: 307, {"Location": elsewhere.url, "Retry-After": "7"}
        attempt = await post(receiver)
    assert (attempt.is_accepted, attempt.is_refused, attempt.retry_after) == (False, False, 7)
    assert elsewhere.posts == []


@pytest.mark.parametrize(
    ("header", "seconds"),
    [
        ("Thu, 01 Jan 1970 00:03:20 GMT", 100),
        ("Thu, 01 Jan 1970 00:00:01 GMT", 0),
        ("1 Jan 99999999999 00:00", 0),
        ("-1", 0),
    ],
)
async def test_retry_after_may_be_a_date(post, monkeypatch, header, seconds):
    monkeypatch.setattr(sender, "time", SimpleNamespace(time=lambda: 100))
    with Receiver() as receiver:
        receiver.on_bad_signature, receiver.headers = 503, {"Retry-After": header}
        assert await post(receiver) == Attempt(503, "HTTP 503", seconds)


def test_a_receiver_has_the_time_that_the_standard_recommends():
    assert 15 <= sender.TIMEOUT_SECONDS <= 30


async def test_loopback_goes_through_no_proxy(post, monkeypatch):
    with Receiver() as receiver, Receiver() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url.removesuffix(URL_TOKEN))
        monkeypatch.setenv("no_proxy", "")
        assert (await post(receiver)).is_accepted
    assert proxy.posts == []


async def test_https_needs_a_trusted_certificate(post, authority, monkeypatch):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    with Receiver(tls) as receiver, authority.cert_pem.tempfile() as trusted:
        assert "certificate is not trusted" in (await post(receiver)).cause
        monkeypatch.setenv("SSL_CERT_FILE", trusted)
        assert (await post(receiver)).is_accepted


async def test_silence_and_a_closed_port_are_named_without_the_url(post, monkeypatch):
    monkeypatch.setattr(sender, "TIMEOUT_SECONDS", 0.2)
    with Receiver() as receiver:
        receiver.answer = lambda _: None
        assert await post(receiver) == Attempt(None, "no answer in 0.2 s")
    assert await post(receiver) == Attempt(None, "connection refused")
