"""The classify stage: a message's text becomes a reading. It holds no state that a verdict depends on."""

import asyncio
import logging
import threading
import time
from bisect import bisect_left
from collections import Counter, OrderedDict
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeVar

from wardstream.classifier import Detector, Scan
from wardstream.classifier.cutting import LOWEST_SCORE, cut
from wardstream.classifier.factory import FactoryDetector
from wardstream.classifier.stopping import Unwanted, stop_if_unwanted, stopping_when
from wardstream.policy.actions.matrix import normalise_name
from wardstream.policy.inference.reading import text_of_definition, tool_reading_of
from wardstream.policy.messages.reading import failed_reading, reading_of
from wardstream.policy.secrets.catalogue import ScannerFault
from wardstream.streams.pool.child import JobFailed
from wardstream.streams.pool.processes import Pool
from wardstream.topics.encoding import json_digest
from wardstream.topics.events import Event
from wardstream.topics.reading import Cut, Reading, ToolReading
from wardstream.topics.requests import TOOL_RESULT, ClassifyRequest, ToolDefinition, ToolsRequest

logger = logging.getLogger(__name__)

Item = TypeVar("Item")

SHORT_TEXT = 2048
LONG_TEXT = 32_768
SHORT_TEXTS_IN_A_BATCH = 32
RECENT_READINGS = 256
CUTTING_SECONDS = 15
"""A slow detector must not keep a verdict past the time that its client waits."""


def read_message(request: ClassifyRequest, detector: Detector) -> Reading:
    (scan,) = _scan([request], detector)
    return _with_cuts(_reading(request, detector, scan), request, detector, scan)


def _reading(
    request: ClassifyRequest, detector: Detector, scan: Scan | None, pool: Pool | None = None
) -> Reading:
    score, span = (float(scan.score), scan.span) if scan else (None, None)
    job = partial(reading_of, request, detector.name, score, span)
    try:
        # A thread will not do for a long text, since a search keeps the interpreter to itself.
        return pool.submit(job).result() if pool and len(request.text) > LONG_TEXT else job()
    except JobFailed as failure:
        logger.error("a message is blocked, since reading it %s", failure)
        return failed_reading(request, detector.name)
    except ScannerFault as fault:
        logger.error("the search for secrets raised %s, so the message is blocked", fault)
        return failed_reading(request, detector.name)


def _with_cuts(reading: Reading, request: ClassifyRequest, detector: Detector, scan: Scan | None) -> Reading:
    """A fault here leaves the score as it is, and nothing more to hand on."""
    if scan is None or reading.score is None or reading.score < LOWEST_SCORE:
        return reading
    cuts: list[Cut] = []
    deadline = time.monotonic() + CUTTING_SECONDS
    try:
        with stopping_when(lambda: time.monotonic() > deadline):
            for one in cut(request.text, scan, detector, from_tool=_is_from_tool(request)):
                cuts.append(one)  # One by one, so that a fault keeps the rounds before it.
    except Unwanted:
        stop_if_unwanted()
        logger.warning("cutting a message took over %d s, so it was given up", CUTTING_SECONDS)
    except Exception as error:
        logger.error("cutting a message raised %s, so it was given up", type(error).__name__)
    return replace(reading, cuts=cuts)


def _is_from_tool(request: ClassifyRequest) -> bool:
    return normalise_name(request.channel_type) == TOOL_RESULT


def _scan(requests: Sequence[ClassifyRequest], detector: Detector) -> list[Scan | None]:
    """Scan requests of one channel together. None is a failed scan."""
    try:
        scans = detector.scan([request.text for request in requests], from_tool=_is_from_tool(requests[0]))
        return [_if_valid(scan) for _, scan in zip(requests, scans, strict=True)]
    except Exception as error:
        if len(requests) > 1:  # One text's fault must not block the others.
            return [scan for request in requests for scan in _scan([request], detector)]
        # Only the type: the message of someone else's exception may quote the text.
        logger.error("the detector raised %s, so the message is blocked", type(error).__name__)
        return [None]


def _if_valid(scan: Scan) -> Scan | None:
    if 0 <= scan.score <= 1:
        return scan
    logger.error("the detector gave the score %r, so the message is blocked", scan.score)
    return None


@dataclass(eq=False)
class _Job:
    request: ClassifyRequest
    reading: Future[Reading] = field(default_factory=Future)
    is_dropped: bool = False


class _Line:
    """A thread that reads texts in order. Those that arrive while it is busy share its next scan."""

    def __init__(self, detector: Detector, batch_size: int, cuts: bool, pool: Pool | None) -> None:
        self._pool = pool
        self._cuts = cuts
        self._detector = detector
        self._batch_size = batch_size
        self._thread = ThreadPoolExecutor(1, "scan")
        self._waiting: OrderedDict[_Job, None] = OrderedDict()
        self._lock = threading.Lock()
        self._is_closed = False

    def submit(self, job: _Job) -> None:
        with self._lock:
            self._waiting[job] = None
        self._thread.submit(self._read_waiting)

    def drop(self, job: _Job) -> None:
        """Its text is let go at once, since nothing counts it as waiting any more."""
        with self._lock:
            self._waiting.pop(job, None)
        job.is_dropped = True

    def close(self) -> None:
        self._is_closed = True
        self._thread.shutdown(wait=False, cancel_futures=True)
        with self._lock:
            for job in self._waiting:
                job.reading.cancel()

    def _read_waiting(self) -> None:
        with self._lock:
            count = min(len(self._waiting), self._batch_size)
            taken = [self._waiting.popitem(last=False)[0] for _ in range(count)]
        batch = [job for job in taken if job.reading.set_running_or_notify_cancel()]
        try:
            with stopping_when(lambda: self._is_closed or all(job.is_dropped for job in batch)):
                scans = {
                    from_tool: iter(_scan(requests, self._detector))
                    for from_tool in (False, True)
                    if (requests := [job.request for job in batch if _is_from_tool(job.request) == from_tool])
                }
        except Unwanted:
            for job in batch:
                job.reading.set_exception(CancelledError())
            return
        scanned = [(job, next(scans[_is_from_tool(job.request)])) for job in batch]
        # The harmless ones first, so that they do not wait while another is cut.
        for job, scan in sorted(
            scanned, key=lambda pair: pair[1] is not None and pair[1].score >= LOWEST_SCORE
        ):
            self._finish(job, scan)

    def _finish(self, job: _Job, scan: Scan | None) -> None:
        try:
            reading = _reading(job.request, self._detector, scan, self._pool)
            if self._cuts:
                with stopping_when(lambda: self._is_closed or job.is_dropped):
                    reading = _with_cuts(reading, job.request, self._detector, scan)
            job.reading.set_result(reading)
        except Unwanted:
            job.reading.set_exception(CancelledError())
        except Exception as error:
            job.reading.set_exception(error)


class Classifier:
    """Scans off the event loop, with a line for each size of text so that short ones do not wait for long ones."""

    def __init__(self, detector: Detector, *, cuts: bool = True, pool: Pool | None = None) -> None:
        self._pool = pool
        # A user's own scorer may keep state, so it is never asked about a text again after a failed batch.
        batch_size = 1 if isinstance(detector, FactoryDetector) else SHORT_TEXTS_IN_A_BATCH
        self._lines = [_Line(detector, size, cuts, pool) for size in (batch_size, 1, 1)]
        self._recent: OrderedDict[tuple[str, str, str], asyncio.Future[Reading]] = OrderedDict()
        self._callers: Counter[asyncio.Future[Reading]] = Counter()

    async def read(self, job: Callable[[], Item], *, is_large: bool) -> Item:
        """`job` checks an event and makes its digest."""
        return await self._pool.run_anywhere(job) if is_large and self._pool else job()

    async def classify(self, event: Event) -> Event:
        """The scan stops when its last caller is cancelled."""
        request = event.request
        if isinstance(request, ToolsRequest):
            readings = [await self._read_tool(tool, event) for tool in request.tools]
            return replace(event, request=request.model_copy(update={"tools": []}), tool_readings=readings)
        if not isinstance(request, ClassifyRequest):
            return event
        # A client resends while it waits, and each copy would otherwise cost another scan.
        key = (request.agent_id, event.event_id, event.digest)
        if key not in self._recent:
            self._recent[key] = self._begin(request)
        scan = self._recent[key]
        self._forget_finished()
        self._callers[scan] += 1
        try:
            reading = await asyncio.shield(scan)
        finally:
            self._callers[scan] -= 1
            if not self._callers[scan]:
                del self._callers[scan]
                if scan.cancel():
                    del self._recent[key]
        return replace(event, request=request.model_copy(update={"text": ""}), reading=reading)

    def close(self) -> None:
        for line in self._lines:
            line.close()

    async def _read_tool(self, tool: ToolDefinition, event: Event) -> ToolReading:
        """One at a time, so that a long list takes turns with the messages that agents are waiting for."""
        scanned = None
        if text := await asyncio.to_thread(text_of_definition, tool):
            message = ClassifyRequest.model_construct(
                agent_id=event.request.agent_id, text=text, session_id="", channel_type=TOOL_RESULT
            )
            scanned = (await self.classify(replace(event, request=message, digest=json_digest(text)))).reading
        return await asyncio.to_thread(tool_reading_of, tool, scanned)

    def _begin(self, request: ClassifyRequest) -> asyncio.Future[Reading]:
        line, job = self._lines[bisect_left((SHORT_TEXT, LONG_TEXT), len(request.text))], _Job(request)
        line.submit(job)
        scan = asyncio.wrap_future(job.reading)
        scan.add_done_callback(lambda _: line.drop(job))
        return scan

    def _forget_finished(self) -> None:
        # A long scan outlasts many short ones, and is the one that most needs remembering.
        while len(self._recent) > RECENT_READINGS:
            oldest = next((key for key, reading in self._recent.items() if reading.done()), None)
            if oldest is None:
                return
            del self._recent[oldest]
