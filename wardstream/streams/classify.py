"""The classify stage: a message's text becomes a reading. It holds no state that a verdict depends on."""

import asyncio
import logging
from collections import OrderedDict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from wardstream.classifier import Detector, Scan
from wardstream.policy.matrix import normalise_name
from wardstream.policy.reading import reading_of
from wardstream.topics.events import Event
from wardstream.topics.reading import Reading
from wardstream.topics.requests import TOOL_RESULT, ClassifyRequest

logger = logging.getLogger(__name__)

LONG_TEXT = 16_384
RECENT_READINGS = 256


def read_message(request: ClassifyRequest, detector: Detector) -> Reading:
    scan = _scan(request, detector)
    score, span = (float(scan.score), scan.span) if scan else (None, None)
    return reading_of(request, detector.name, score, span)


def _scan(request: ClassifyRequest, detector: Detector) -> Scan | None:
    try:
        (scan,) = detector.scan([request.text], from_tool=normalise_name(request.channel_type) == TOOL_RESULT)
        if 0 <= scan.score <= 1:
            return scan
        logger.error("the detector gave the score %r, so the message is blocked", scan.score)
    except Exception as error:
        # Only the type: the message of someone else's exception may quote the text.
        logger.error("the detector raised %s, so the message is blocked", type(error).__name__)
    return None


class Classifier:
    """Scans off the event loop, with a thread of their own for long texts so that short ones do not wait."""

    def __init__(self, detector: Detector) -> None:
        self._detector = detector
        self._short_texts = ThreadPoolExecutor(1, "scan-short")
        self._long_texts = ThreadPoolExecutor(1, "scan-long")
        self._recent: OrderedDict[tuple[str, str, str], asyncio.Future[Reading]] = OrderedDict()

    async def classify(self, event: Event) -> Event:
        request = event.request
        if not isinstance(request, ClassifyRequest):
            return event
        # A client resends while it waits, and each copy would otherwise cost another scan.
        key = (request.agent_id, event.event_id, event.digest)
        if key not in self._recent:
            thread = self._long_texts if len(request.text) > LONG_TEXT else self._short_texts
            self._recent[key] = asyncio.wrap_future(thread.submit(read_message, request, self._detector))
            if len(self._recent) > RECENT_READINGS:
                self._recent.popitem(last=False)
        reading = await asyncio.shield(self._recent[key])
        return replace(event, request=request.model_copy(update={"text": ""}), reading=reading)

    def close(self) -> None:
        for thread in (self._short_texts, self._long_texts):
            thread.shutdown(wait=False, cancel_futures=True)
