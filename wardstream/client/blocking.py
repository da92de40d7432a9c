"""The blocking client: the asyncio one, run on a thread of its own."""

import asyncio
import functools
import threading
import weakref
from collections.abc import Callable, Coroutine, Sequence
from concurrent.futures import Future
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from wardstream.client.asynchronous import AsyncClient
from wardstream.errors import WardstreamError
from wardstream.topics.kafka import KafkaSettings

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


def _blocking(
    method: Callable[Concatenate[AsyncClient, Parameters], Coroutine[Any, Any, Result]],
) -> Callable[Concatenate["Client", Parameters], Result]:
    @functools.wraps(method)
    def call(self: "Client", /, *args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        future = self.submit(lambda client: method(client, *args, **kwargs))
        try:
            return future.result()
        finally:
            future.cancel()

    return call


class Client:
    """`AsyncClient` for code that is not async. Threads may share one."""

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        kafka: str | Sequence[str] | KafkaSettings | None = None,
        agent_id: str | None = None,
        timeout: float | None = None,
        proceed_in_shadow: bool = False,
    ) -> None:
        self._client = AsyncClient(
            url, token, kafka=kafka, agent_id=agent_id, timeout=timeout, proceed_in_shadow=proceed_in_shadow
        )
        self._loop = asyncio.new_event_loop()
        closing = asyncio.Event()
        self._thread = threading.Thread(
            target=_run_until, args=(self._loop, closing, self._client), name="wardstream", daemon=True
        )
        self._thread.start()
        self._finalise = weakref.finalize(self, _stop, self._loop, closing, self._thread)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._finalise()

    def submit(self, work: Callable[[AsyncClient], Coroutine[Any, Any, Result]]) -> Future[Result]:
        """Run async work on this client's thread."""
        if not self._thread.is_alive():
            raise WardstreamError("this client is closed, or was made before a fork; make a new one")
        return asyncio.run_coroutine_threadsafe(work(self._client), self._loop)

    classify = _blocking(AsyncClient.classify)
    gate = _blocking(AsyncClient.gate)
    confirm = _blocking(AsyncClient.confirm)
    register_tools = _blocking(AsyncClient.register_tools)
    approval = _blocking(AsyncClient.approval)
    lease = _blocking(AsyncClient.lease)
    health = _blocking(AsyncClient.health)
    wait_for_scans = _blocking(AsyncClient.wait_for_scans)
    discard_unanswered = _blocking(AsyncClient.discard_unanswered)


def _run_until(loop: asyncio.AbstractEventLoop, closing: asyncio.Event, client: AsyncClient) -> None:
    async def until_closed() -> None:
        async with client:
            await closing.wait()

    with asyncio.Runner(loop_factory=lambda: loop) as runner:
        runner.run(until_closed())


def _stop(loop: asyncio.AbstractEventLoop, closing: asyncio.Event, thread: threading.Thread) -> None:
    if thread.is_alive():
        loop.call_soon_threadsafe(closing.set)
        if thread is not threading.current_thread():
            thread.join(timeout=10)
