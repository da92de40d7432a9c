"""Running the webhook inside a service. It follows the configuration file, and no fault of its own ends it."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from wardstream.errors import WardstreamError
from wardstream.home import Home
from wardstream.ledger.log import DecisionLog
from wardstream.sinks.clickhouse.archive import Archive
from wardstream.sinks.webhook.outlets import Outlet, OutletName, outlet_for
from wardstream.sinks.webhook.sender import Sender
from wardstream.sinks.webhook.settings import WebhookSettings
from wardstream.sinks.webhook.state import DeliveryState
from wardstream.streams.webhook.dispatcher import Dispatcher, place_cursors
from wardstream.streams.webhook.feed import Feed

logger = logging.getLogger(__name__)

POLL_SECONDS = 0.5
FAULT_PAUSE_SECONDS = 2.0


class WebhookStage:
    def __init__(self, logs: Sequence[DecisionLog], archive: Archive, home: Home, outlet: OutletName) -> None:
        self._outlet = outlet
        self._feeds = [Feed(log, archive) for log in logs]
        self._home = home
        self._state = DeliveryState(home.delivery_state(outlet))
        self._fault: str | None = None

    @asynccontextmanager
    async def running(
        self, settings: WebhookSettings, path: Path, parse: Callable[[bytes], WebhookSettings]
    ) -> AsyncIterator[None]:
        """The cursors are placed before this is entered, so that the service's first verdicts are covered."""
        with self._state:
            if settings.url is not None:
                self._home.create()
                with suppress(WardstreamError):  # Delivery meets the same fault, and reports it.
                    await place_cursors(self._feeds, self._state)
            following = asyncio.create_task(self._follow_file(settings, path, parse))
            try:
                yield
            finally:
                await _stop(following)

    async def _follow_file(
        self, settings: WebhookSettings, path: Path, parse: Callable[[bytes], WebhookSettings]
    ) -> None:
        while True:
            applying = asyncio.create_task(self._apply(settings))
            try:
                settings = await _changed_settings(settings, path, parse)
            finally:
                await _stop(applying)
            logger.info("the %s is %s", self._outlet, "on" if settings.url else "off")

    async def _apply(self, settings: WebhookSettings) -> None:
        while True:
            try:
                if settings.url is None:
                    return await asyncio.to_thread(self._state.forget_cursors)
                await self._deliver_to(settings.url, outlet_for(settings))
            except Timeout:
                pass  # Another process of this home is sending. This one stands by.
            except Exception as error:
                await self._report(error)
            await asyncio.sleep(FAULT_PAUSE_SECONDS)

    async def _deliver_to(self, url: str, outlet: Outlet) -> None:
        with _sending_lock(self._home, self._outlet).acquire(blocking=False):
            # Before the secret is read, so that alerts wait for a missing one.
            cursors = await place_cursors(self._feeds, self._state)
            async with Sender(url, outlet.keys()) as sender:
                dispatcher = Dispatcher(self._feeds, cursors, self._state, sender, outlet.alert_of)
                await self._recover()
                while True:
                    pause = await self._pause_after_round(dispatcher)
                    await asyncio.sleep(pause)

    async def _pause_after_round(self, dispatcher: Dispatcher) -> float:
        try:
            is_behind = await dispatcher.run_round()
        except WardstreamError as error:
            await self._report(error)
            return FAULT_PAUSE_SECONDS
        if self._fault is not None:
            await self._recover()
        return 0 if is_behind else POLL_SECONDS

    async def _report(self, error: Exception) -> None:
        # A stranger's error may quote the URL.
        cause = str(error) if isinstance(error, WardstreamError) else f"unexpected {type(error).__name__}"
        if cause != self._fault:
            logger.error("alerts are waiting for the %s: %s", self._outlet, cause)
        self._fault = cause
        with suppress(WardstreamError):
            await asyncio.to_thread(self._state.note_failure, cause, time.time())

    async def _recover(self) -> None:
        self._fault = None
        await asyncio.to_thread(self._state.note_recovery)


def is_sending(home: Home, outlet: OutletName) -> bool:
    if not home.delivery_lock(outlet).exists():
        return False
    try:
        with _sending_lock(home, outlet).acquire(blocking=False):
            return False
    except Timeout:
        return True


def _sending_lock(home: Home, outlet: OutletName) -> FileLock:
    return FileLock(home.delivery_lock(outlet), mode=0o600, thread_local=False)


async def _changed_settings(
    current: WebhookSettings, path: Path, parse: Callable[[bytes], WebhookSettings]
) -> WebhookSettings:
    seen = handled = None
    while True:
        await asyncio.sleep(POLL_SECONDS)
        with suppress(OSError, WardstreamError):
            before, seen = seen, await asyncio.to_thread(path.read_bytes)
            # Half-way through a save the file is empty or cut short, and would turn the webhook off.
            if seen.strip() and seen == before and seen != handled:
                handled = seen
                if (settings := await asyncio.to_thread(parse, seen)) != current:
                    return settings


async def _stop(task: asyncio.Task[None]) -> None:
    task.cancel()
    await asyncio.wait([task])
