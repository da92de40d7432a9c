"""What an alert says, where it may go, and how one POST fares."""

import hashlib
import json
import ssl
from types import SimpleNamespace

import pytest

from tests.support.deliveries import action, decider_with_policy, delivery, message
from tests.support.receivers import URL_TOKEN, Receiver
from wardstream.ledger.log import follow
from wardstream.sinks.webhook import sender
from wardstream.sinks.webhook.alerts import alert_of, trial_alert
from wardstream.sinks.webhook.attempts import Attempt, pause_after
from wardstream.sinks.webhook.settings import url_fault
from wardstream.sinks.webhook.signing import SECRET_VARIABLE, BadSecret, keys_from_environment, new_secret
from wardstream.streams.decide.recovery import open_chains
from wardstream.streams.embedded.log import SqliteLog
from wardstream.topics.names import Topic

STRANGER = {"channel_type": "email_body", "source_id": "+15550100123"}
TOKEN = "ghp_" + "a1B2" * 9


@pytest.fixture
def decided(tmp_path):
    async def decide(*deliveries, **policy):
        async with SqliteLog(tmp_path / "log") as log:
            await open_chains([log])
            await (await decider_with_policy(log, **policy)).handle(deliveries)
            return [record async for page in follow(log, None, 1000) for record in page]

    return decide


def bodies(records):
    return [json.loads(alert.body) for alert in map(alert_of, records) if alert]


def one_of_each():
    return [
        message(event_id="passed", session_id="1"),
        message("score=0.6", event_id="flagged", session_id="2", **STRANGER),
        message("score=1", event_id="injected", session_id="3", **STRANGER),
        action("read", event_id="allowed", session_id="4"),
        action("exec", event_id="stopped", session_id="5", **STRANGER),
        action("exec", event_id="held", session_id="6"),
        action("exec", event_id="asked-at-host", session_id="7", approval="host"),
        delivery(Topic.CONTROL, "confirm", decision="deny", session_id="6", action_type="exec"),
    ]


async def test_blocks_flags_and_pending_approvals_raise_alerts_and_nothing_else_does(decided):
    alerts = bodies(await decided(*one_of_each()))
    assert [(one["type"], *map(one["data"].get, ("event_id", "severity", "rule"))) for one in alerts] == [
        ("verdict.flagged", "flagged", "medium", "prompt_injection_detected"),
        ("verdict.blocked", "injected", "high", "prompt_injection_detected"),
        ("verdict.blocked", "stopped", "critical", "risk_and_trust"),
        ("approval.pending", "held", "medium", "risk_and_trust"),
    ]
    assert alerts[-1]["data"]["approval_id"]
    assert len({one["id"] for one in alerts}) == 4


async def test_shadow_mode_has_types_of_its_own_and_nothing_pending(decided):
    alerts = bodies(await decided(*one_of_each(), enforcement="shadow"))
    assert [(one["type"], one["data"]["event_id"], one["data"]["enforced"]) for one in alerts] == [
        ("shadow.flagged", "flagged", False),
        ("shadow.blocked", "injected", False),
        ("shadow.blocked", "stopped", False),
    ]


async def test_an_alert_names_rule_and_component_and_erasure_takes_only_the_component(decided):
    call = action("read", tool="mcp__notes__find", component={"kind": "mcp_tool", "name": "notes"})
    rule = {"id": "no-notes", "outcome": "block", "tool": "mcp__notes__*"}
    record = (await decided(call, rules=[rule]))[-1]
    whole, erased = bodies([record, record.erased()])
    assert whole["data"]["component"] == {"kind": "mcp_tool", "name": "notes"}
    assert (whole["data"]["rule"], whole["data"]["tool"]) == ("no-notes", "mcp__notes__find")
    assert "argument_rule" in whole["data"]["evidence_kinds"]
    assert erased == whole | {"data": whole["data"] | {"component": None}}


@pytest.mark.parametrize(
    "private", ["/srv/payroll", "C:\\payroll", "ann@example.com", "wire the money", TOKEN, "sms:15550100123"]
)
async def test_nothing_private_gets_out_through_any_field(decided, private):
    ids = {"event_id": private, "session_id": private, "agent_id": private, **STRANGER}
    call = {
        "tool": private,
        "arguments": {private: private},
        "action_description": private,
        "component": {"kind": "skill", "name": private, "source": private, "scope": private},
    }
    alerts = bodies(await decided(message(f"score=1 {private}", **ids), action("exec", **call, **ids)))
    assert len(alerts) == 2
    assert json.dumps(private)[1:-1] not in json.dumps(alerts)
    assert "15550100123" not in json.dumps(alerts)
    assert alerts[0]["data"]["session_id"] == f"sha256:{hashlib.sha256(private.encode()).hexdigest()}"


async def test_an_alert_sent_after_an_erasure_does_not_name_the_sender(decided):
    ids = dict.fromkeys(("event_id", "session_id", "agent_id", "tool"), "sms:15550100123")
    record = (await decided(action("exec", **ids, **STRANGER)))[-1]
    whole, erased = bodies([record, record.erased()])
    assert "15550100123" not in json.dumps(erased)
    assert erased == whole


@pytest.mark.parametrize(
    "url",
    ["https://soc.example/in?k=1", "http://localhost:8/", "http://127.0.0.1", "HTTP://[::1]:8/a@b"],
)
def test_https_and_loopback_are_taken(url):
    assert url_fault(url) is None


@pytest.mark.parametrize(
    "url",
    [
        "",
        "soc.example/in",
        "http://soc.example/in",
        "http://localhost.soc.example/",
        "http://127.0.0.1.soc.example/",
        "http://127.0.0.1@soc.example/",
        "http://soc.example\\@127.0.0.1/",
        "http://192.0.2.1/",
        "ftp://localhost/",
        "https:///in",
        "https://ann:word@soc.example/",
        "https://soc.example/#part",
        "https://soc.example:port/",
        "https://soc.example/a b",
        "https://[soc.example/",
    ],
)
def test_other_urls_are_refused_without_being_quoted(url):
    assert "soc.example" not in url_fault(url)


@pytest.mark.parametrize("secret", ["", "hunter2", "whsec_c2hvcnQ=", "whsec_" + "!" * 44, "é" * 44])
def test_a_missing_short_or_malformed_secret_is_refused(monkeypatch, secret):
    monkeypatch.setenv(SECRET_VARIABLE, secret)
    with pytest.raises(BadSecret, match=SECRET_VARIABLE):
        keys_from_environment()


def test_pauses_double_up_to_five_minutes_and_heed_retry_after():
    down = Attempt(503, "")
    assert [pause_after(down, failures) for failures in (1, 2, 3, 9, 10, 10**6)] == [1, 2, 4, 256, 300, 300]
    assert [pause_after(down._replace(retry_after=asked), 2) for asked in (1, 60, 1e9)] == [2, 60, 300]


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
