"""A client that leaves before its text is scanned."""

import asyncio
import json
import threading
import time
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from tests.support.deployments import eventually
from wardstream.classifier.windowed import Judgement, WindowedDetector
from wardstream.gateway.departures import GRACE_SECONDS
from wardstream.streams.classify import LONG_TEXT, Classifier
from wardstream.topics.events import new_event
from wardstream.topics.names import Topic


def message(agent_id, text, name):
    ids = {"agent_id": agent_id, "session_id": name, "event_id": name}
    return {"text": text.ljust(3000), "channel_type": "tool_result", **ids}


def send(deployment, body):
    connection = HTTPConnection(urlsplit(deployment.url).netloc)
    headers = {"Authorization": f"Bearer {deployment.token('agent')}"}
    connection.request("POST", "/v1/classify", json.dumps(body), headers)
    deployment.http("GET", "/v1/health")
    return connection


def kinds(deployment, agent_id, session):
    return [row["kind"] for row in deployment.records(agent=agent_id, session=session)]


def test_a_waiting_scan_is_dropped_and_its_session_marked_and_a_resend_still_finishes(deployment, agent_id):
    ahead = send(deployment, message(agent_id, f"sleep={GRACE_SECONDS + 8}", "ahead"))
    send(deployment, poisoned := message(agent_id, "score=1", "left")).close()
    assert json.load(ahead.getresponse())["decision"] == "pass"
    deployment.http("POST", "/v1/classify", message(agent_id, "", "behind")).raise_for_status()
    assert kinds(deployment, agent_id, "left") == ["unscanned"]

    with deployment.client(agent_id=agent_id) as client:
        verdict = client.gate(session_id="left", action_type="payment", channel_type="owner_dm")
    assert verdict.elevated_scrutiny and verdict.recommendation != "allow"
    assert deployment.http("POST", "/v1/classify", poisoned).json()["decision"] == "block"


def test_a_scan_that_ends_soon_after_needs_no_mark(embedded, agent_id):
    send(embedded, message(agent_id, "sleep=0.3", "s")).close()
    assert eventually(lambda: kinds(embedded, agent_id, "s")) == ["classify"]


def test_a_resend_takes_the_scan_over(deployment, agent_id):
    body = message(agent_id, f"sleep={GRACE_SECONDS + 2}", "s")
    send(deployment, body).close()
    assert deployment.http("POST", "/v1/classify", body).json()["elevated_scrutiny"] is False
    assert kinds(deployment, agent_id, "s") == ["classify"]


def test_another_text_under_the_same_id_is_no_resend(embedded, agent_id):
    send(embedded, message(agent_id, f"score=1 sleep={GRACE_SECONDS + 3}", "s")).close()
    assert embedded.http("POST", "/v1/classify", message(agent_id, "hi", "s")).json()["elevated_scrutiny"]


class Endless:
    """A model that finds no end to a text that begins with `endless`."""

    name = "endless"

    def __init__(self):
        self.has_begun = threading.Event()

    def windows(self, text):
        yield []
        while text.startswith("endless"):
            yield []

    def judge(self, windows, *, from_tool):
        self.has_begun.set()
        time.sleep(0.01)
        return [Judgement(0.0, (0, 1))] * len(windows)

    def score(self, logit, windows, *, from_tool):
        return 0.25


def event(text):
    fields = message("a", text.ljust(LONG_TEXT + 1), text)
    return new_event(Topic.MESSAGES, "classify", fields, sent_at=0, principal=None)


async def test_a_running_scan_stops_when_its_last_caller_has_gone():
    classifier = Classifier(WindowedDetector(model := Endless()))
    first, second = (asyncio.create_task(classifier.classify(event("endless"))) for _ in range(2))
    behind = asyncio.create_task(classifier.classify(event("short")))
    await asyncio.to_thread(model.has_begun.wait)
    first.cancel()
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(asyncio.shield(behind), 0.3)
    second.cancel()
    assert (await behind).reading.score == 0.25
    classifier.close()
