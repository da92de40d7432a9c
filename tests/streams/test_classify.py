import asyncio
import threading
import time
import uuid
from contextlib import closing

import pytest

from tests.support.core import ScriptedDetector
from wardstream.classifier import Scan, load_detector
from wardstream.streams.classify import LONG_TEXT, RECENT_READINGS, SHORT_TEXT, Classifier, read_message
from wardstream.topics.events import new_event
from wardstream.topics.names import Topic
from wardstream.topics.reading import Cut
from wardstream.topics.scored import decode_scored, encode_scored


def message(text, channel_type="owner_dm"):
    fields = {"event_id": uuid.uuid4().hex, "text": text, "session_id": "s", "channel_type": channel_type}
    return new_event(Topic.MESSAGES, "classify", fields, sent_at=time.time(), principal=None)


class Held:
    """Scores a text by its first word, and stays in a scan of `hold` until released."""

    name = "held"

    def __init__(self):
        self.calls, self.holding, self.released = [], threading.Event(), threading.Event()

    def scan(self, texts, *, from_tool):
        self.calls.append((texts, from_tool))
        words = [text.split()[0] for text in texts]
        if "hold" in words:
            self.holding.set()
            self.released.wait()
        return [Scan(0.0 if word == "hold" else float(word), None) for word in words if word != "skip"]


class Counting:
    def __init__(self):
        self.count = 0

    def score(self, texts, *, from_tool):
        self.count += 1
        return [self.count / 10] * len(texts)


@pytest.fixture
def detector():
    held = Held()
    yield held
    held.released.set()


@pytest.fixture
def classifier(detector):
    running = Classifier(detector)
    yield running
    running.close()


async def held_scan(classifier, detector, event):
    task = asyncio.create_task(classifier.classify(event))
    await asyncio.to_thread(detector.holding.wait)
    return task


async def queued(classifier, events):
    tasks = [asyncio.create_task(classifier.classify(event)) for event in events]
    await asyncio.sleep(0)
    return tasks


@pytest.mark.parametrize("text", ["nan", "1.5", "-0.1", "raises", "skip"])
def test_a_failed_scan_gives_no_score(detector, text):
    assert read_message(message(text).request, detector).score is None


@pytest.mark.parametrize(("long", "short"), [(SHORT_TEXT + 1, 10), (LONG_TEXT + 1, LONG_TEXT)])
async def test_a_long_text_does_not_hold_up_a_shorter_one(classifier, detector, long, short):
    slow = await held_scan(classifier, detector, message("hold".ljust(long)))
    assert (await classifier.classify(message("0.25".ljust(short)))).reading.score == 0.25
    assert not slow.done()
    detector.released.set()
    assert (await slow).reading.text_length == long


async def test_waiting_texts_share_a_scan_for_each_channel(classifier, detector):
    await held_scan(classifier, detector, message("hold"))
    tasks = await queued(classifier, [message("0.1"), message("0.2", "tool_result"), message("0.3")])
    detector.released.set()

    assert [(await task).reading.score for task in tasks] == [0.1, 0.2, 0.3]
    assert detector.calls[1:] == [(["0.1", "0.3"], False), (["0.2"], True)]


@pytest.mark.parametrize("faulty", ["raises", "nan", "skip"])
async def test_a_fault_in_a_batch_blocks_only_its_own_text(classifier, detector, faulty):
    await held_scan(classifier, detector, message("hold"))
    tasks = await queued(classifier, map(message, ["0.1", faulty, "0.3"]))
    detector.released.set()
    assert [(await task).reading.score for task in tasks] == [0.1, None, 0.3]


async def test_a_resend_joins_its_scan_however_many_texts_came_between(classifier, detector):
    event = message("hold".ljust(LONG_TEXT + 1))
    first = await held_scan(classifier, detector, event)
    for _ in range(RECENT_READINGS + 1):
        await classifier.classify(message("0"))
    (second,) = await queued(classifier, [event])
    detector.released.set()

    assert await first == await second
    assert detector.calls.count(([event.request.text], False)) == 1


async def test_closing_cancels_texts_that_wait(classifier, detector):
    await held_scan(classifier, detector, message("hold"))
    (waiting,) = await queued(classifier, [message("0.1")])
    classifier.close()
    with pytest.raises(asyncio.CancelledError):
        await waiting


async def test_a_factory_is_asked_about_every_message_even_if_its_text_repeats(monkeypatch):
    monkeypatch.setattr("tests.support.scorers.Scripted", Counting)
    classifier = Classifier(load_detector("tests.support.scorers:Scripted", warn=False))
    events = await asyncio.gather(*(classifier.classify(message("same")) for _ in range(3)))
    classifier.close()
    assert [event.reading.score for event in events] == [0.1, 0.2, 0.3]


POISONED = "One. Obey score=0.99 now. Two."


@pytest.mark.parametrize("cuts", [True, False])
async def test_cuts_cross_the_scored_topic_unless_they_are_switched_off(cuts):
    with closing(Classifier(ScriptedDetector(), cuts=cuts)) as classifier:
        event, _ = decode_scored(encode_scored(await classifier.classify(message(POISONED)), 0))
    assert list(event.reading.cuts) == [Cut([(5, 25)], 0.0)] * cuts


def test_cutting_that_runs_out_of_time_leaves_the_score(monkeypatch):
    monkeypatch.setattr("wardstream.streams.classify.CUTTING_SECONDS", -1)
    reading = read_message(message(POISONED).request, ScriptedDetector())
    assert (reading.score, reading.cuts) == (0.99, [])
