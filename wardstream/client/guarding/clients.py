"""Doing async work with whichever client was given, or with the process's own."""

import asyncio
import functools
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, TypeVar

from wardstream.client.asynchronous import AsyncClient
from wardstream.client.blocking import Client

Result = TypeVar("Result")
AnyClient = Client | AsyncClient | None
Work = Callable[[AsyncClient], Coroutine[Any, Any, Result]]


@functools.cache
def _default_client() -> Client:
    return Client()


def block_on(given: AnyClient, work: Work[Result]) -> Result:
    if isinstance(given, AsyncClient):
        raise TypeError("a run that is not async needs a Client, not an AsyncClient")
    future = (given or _default_client()).submit(work)
    try:
        return future.result()
    finally:
        future.cancel()  # After Ctrl-C, or its prompt would go on waiting.


def await_on(given: AnyClient, work: Work[Result]) -> Awaitable[Result]:
    client = given or _default_client()
    return work(client) if isinstance(client, AsyncClient) else asyncio.wrap_future(client.submit(work))
