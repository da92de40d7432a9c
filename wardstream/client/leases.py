"""Telling the service that this process still waits on its prompts, so that they expire soon after it dies."""

import asyncio
import os
import threading
import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING

from wardstream.errors import WardstreamError
from wardstream.topics.encoding import Json
from wardstream.topics.limits import LEASE_SECONDS
from wardstream.topics.requests import LeaseRequest
from wardstream.topics.verdicts import GateVerdict

if TYPE_CHECKING:
    from wardstream.client.asynchronous import Transport

RENEWALS_A_LEASE = 4
FIRST_ANSWER_SECONDS = 2.0


class Leases:
    """With `connect`, it renews from a thread of its own, since an agent may block its loop or end it."""

    def __init__(self, transport: "Transport", connect: Callable[[], "Transport"] | None) -> None:
        self._transport, self._connect = transport, connect
        self._own_transport: Transport | None = None
        self._renewing: set[asyncio.Task[None]] = set()

    async def keep(self, verdict: GateVerdict) -> None:
        """Until the prompt ends or another try joins it. If this fails, the prompt waits out its time."""
        lease = {
            "agent_id": verdict.agent_id,
            "approval_id": verdict.approval_id,
            "gate_event_id": verdict.event_id,
            "seconds": LEASE_SECONDS,
        }
        # Unanswered, it may have been taken all the same, so the renewals start first.
        loop = _loop_of(os.getpid()) if self._connect else asyncio.get_running_loop()
        loop.call_soon_threadsafe(lambda: self._renewing.add(loop.create_task(self._renew(lease))))
        with suppress(WardstreamError):
            await _is_renewed(self._transport, lease, FIRST_ANSWER_SECONDS)

    async def _renew(self, lease: Json) -> None:
        pause, failures = lease["seconds"] / RENEWALS_A_LEASE, 0
        try:
            while failures < RENEWALS_A_LEASE:
                await asyncio.sleep(pause)
                try:
                    if not await _is_renewed(self._renewer(), lease, pause):
                        return
                    failures = 0
                except WardstreamError:
                    failures += 1
        finally:
            self._renewing -= {asyncio.current_task()}
            if not self._renewing and (idle := self._own_transport):
                self._own_transport = None
                await idle.aclose()

    def _renewer(self) -> "Transport":
        if self._connect and self._own_transport is None:
            self._own_transport = self._connect()
        return self._own_transport or self._transport

    def close(self) -> None:
        """Those on the thread go on, as the next try may come through another client."""
        for task in () if self._connect else self._renewing:
            task.cancel()


async def _is_renewed(transport: "Transport", lease: Json, seconds: float) -> bool:
    reply = await transport.ask(LeaseRequest.kind, lease | {"event_id": uuid.uuid4().hex}, seconds)
    return reply.get("is_waiting") is True


@cache
def _loop_of(process_id: int) -> asyncio.AbstractEventLoop:
    """By process, since a fork has none of its parent's threads."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name=f"wardstream-leases-{process_id}", daemon=True).start()
    return loop
