"""The proxy's HTTP side: one request in, and the provider's judged answer out."""

import asyncio
import logging
import signal
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any, TypeVar
from weakref import WeakValueDictionary

import aiohttp
from aiohttp import web

from wardstream.client import AsyncClient
from wardstream.client.guarding.call import UNTIL_IT_EXPIRES, WITHDRAWING_SECONDS
from wardstream.client.guarding.registering import register_new
from wardstream.errors import Refusal, WardstreamError
from wardstream.proxies.browsers import is_loopback, refuse_web_pages
from wardstream.proxies.identity import Identity
from wardstream.proxies.llm.apis.base import Api
from wardstream.proxies.llm.bodies import check_size, decompressed, read_body
from wardstream.proxies.llm.judging import ReplyJudge
from wardstream.proxies.llm.memory import Memory
from wardstream.proxies.llm.outlet import Outlet
from wardstream.proxies.llm.routes import api_for_errors, api_of
from wardstream.proxies.llm.screening import screen
from wardstream.proxies.llm.sessions import Session, session_of
from wardstream.proxies.llm.shapes import parse_body
from wardstream.proxies.llm.sse import Event, events_in
from wardstream.proxies.llm.turns import Turn
from wardstream.proxies.llm.upstream import Upstream, UpstreamFailed, blaming_upstream, end_to_end
from wardstream.topics import limits
from wardstream.topics.encoding import Json, shown_key, to_json

logger = logging.getLogger(__name__)

Outcome = TypeVar("Outcome")

STOP_SECONDS = 5

# aiohttp would log the line of a request that it cannot parse, which may be the one with the key.
_UNHEARD = logging.getLogger(f"{__name__}.http")
_UNHEARD.disabled = True


@dataclass(frozen=True)
class Settings:
    upstream: str
    host: str
    port: int
    who: Identity
    wait: float = UNTIL_IT_EXPIRES
    provider_tools: tuple[str, ...] = ()
    """Globs for the types that may be forwarded."""
    is_exposed: bool = False


class Proxy:
    def __init__(self, settings: Settings, client: AsyncClient, memory: Memory) -> None:
        self._settings, self._client, self._memory = settings, client, memory
        self._is_on_loopback = is_loopback(settings.host)
        self._turns: WeakValueDictionary[tuple[str | None, str], asyncio.Lock] = WeakValueDictionary()
        self._tasks: set[asyncio.Task[Any]] = set()
        self._closing = AsyncExitStack()

    async def __aenter__(self) -> str:
        """Listens, and gives the URL."""
        async with AsyncExitStack() as stack:
            self._upstream = Upstream(self._settings.upstream)
            stack.push_async_callback(self._upstream.close)
            application = web.Application()
            application.router.add_route("*", r"/{path:[\s\S]*}", self._handle)
            runner = web.AppRunner(
                application,
                access_log=None,
                logger=_UNHEARD,
                auto_decompress=False,
                handler_cancellation=True,
                shutdown_timeout=STOP_SECONDS / 2,
                max_field_size=limits.HEAD_SIZE,
            )
            await runner.setup()
            stack.push_async_callback(self._let_tasks_end)
            stack.push_async_callback(runner.cleanup)
            await web.TCPSite(runner, self._settings.host, self._settings.port).start()
            self._closing = stack.pop_all()
        host, port = runner.addresses[0][:2]
        return f"http://{f'[{host}]' if ':' in host else host}:{port}"

    async def __aexit__(self, *_: object) -> None:
        await self._closing.aclose()

    async def _let_tasks_end(self) -> None:
        """Requests that were cut short withdraw their prompts, and the last answers are recorded."""
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=WITHDRAWING_SECONDS)

    async def _handle(self, request: web.Request) -> web.StreamResponse:
        if task := asyncio.current_task():
            self._track(task)
        path = request.rel_url.raw_path
        try:
            refuse_web_pages(request.headers, listens_on_loopback=self._is_on_loopback)
            who = self._settings.who.with_headers(request.headers.items())
            body = await _body_of(request)
            if (api := api_of(request.method, path, body)) is not None:
                return await self._take_turn(request, api, who, body)
            async with self._upstream.answer(request, body) as answer:
                return await _pass_on(request, answer)
        except Exception as error:
            status, code, message = _described(error)
            if request.writer.output_size and request.transport:
                request.transport.abort()  # Part of an answer has gone out, and must not look whole.
            api = api_for_errors(path, has_anthropic_header="anthropic-version" in request.headers)
            return web.json_response(api.error(status, code, message), status=status)

    async def _take_turn(
        self, request: web.Request, api: Api, who: Identity, body: bytes
    ) -> web.StreamResponse:
        asked = parse_body(body)
        turn = api.read(asked)
        self._refuse_provider_tools(turn)
        session = session_of(turn, who, self._memory)
        if self._settings.is_exposed:
            session.expose()
        # The model reads every description, even of a tool that it never calls.
        await register_new(self._client, turn.tools, who.agent)
        # To its end even if the client leaves: a scan that is abandoned would mark the session.
        has_changed = await asyncio.shield(self._track(asyncio.create_task(self._screen(turn, session, api))))
        if api.mend(asked, session.refused) or has_changed:
            body = _encoded(asked)
        is_streamed = bool(asked.get("stream"))
        async with self._upstream.answer(request, body, is_streamed=is_streamed) as answer:
            if answer.status >= 400:
                return await _pass_on(request, answer)
            response = web.StreamResponse(status=answer.status, headers=end_to_end(answer.headers))
            if who.session is None and session.id.isascii():
                response.headers["X-Wardstream-Session"] = session.id
            judge = ReplyJudge(session, self._client, self._settings.wait)
            if answer.content_type == "text/event-stream" or (
                is_streamed and "json" not in answer.content_type
            ):
                events = api.judge_stream(asked, events_in(answer.content.iter_any()), judge)
                await response.prepare(request)
                try:
                    async with Outlet(request, response, api.keep_alive.encoded()) as outlet:
                        async for event in _ending_in_an_error(events, api):
                            await outlet.write(event.encoded())
                finally:  # However it ended, and with no wait for the client.
                    self._track(asyncio.create_task(judge.streamed_reply()))
                return response
            with blaming_upstream():
                body = await read_body(answer.content)
        with blaming_upstream():
            reply = parse_body(body)
            # JSON may begin with any number of blanks.
            async with Outlet(request, response, b" ") as outlet:
                if await judge.whole_reply(api, asked, reply):
                    body = _encoded(reply)
        if response.prepared:
            await outlet.write(body)
            return response
        return web.Response(status=response.status, headers=response.headers, body=body)

    def _refuse_provider_tools(self, turn: Turn) -> None:
        for kind in turn.provider_tools:
            if not any(fnmatchcase(kind, allowed) for allowed in self._settings.provider_tools):
                raise Refusal(
                    "forbidden",
                    f"a tool of the type '{shown_key(kind)}' runs at the provider, where its calls cannot be "
                    "judged: leave it out, or start the proxy with --allow-provider-tool TYPE",
                )

    async def _screen(self, turn: Turn, session: Session, api: Api) -> bool:
        # One at a time, so that a request which is sent twice is scanned once.
        async with self._turns.setdefault((session.who.agent, session.id), asyncio.Lock()):
            try:
                return await screen(turn, session, self._client, api.text_type)
            except WardstreamError:
                await self._client.discard_unanswered(session.id, agent_id=session.who.agent)
                raise

    def _track(self, task: asyncio.Task[Outcome]) -> asyncio.Task[Outcome]:
        def forget(task: asyncio.Task[Outcome]) -> None:
            self._tasks.discard(task)
            with suppress(asyncio.CancelledError):
                task.exception()

        self._tasks.add(task)
        task.add_done_callback(forget)
        return task


async def serve(proxy: Proxy, on_listening: Callable[[str], None]) -> None:
    """Until the process is told to stop."""
    stopping = asyncio.Event()
    with suppress(NotImplementedError):  # On Windows, where Ctrl-C cancels this task.
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, stopping.set)
    async with proxy as url:
        on_listening(url)
        await stopping.wait()


async def _body_of(request: web.Request) -> bytes:
    check_size(request.content_length or 0)
    try:
        body = await read_body(request.content, stall_seconds=limits.STALL_SECONDS)
    except TimeoutError:
        raise Refusal("request_timeout", f"the body has stalled for {limits.STALL_SECONDS} s") from None
    except web.RequestPayloadError:
        raise Refusal("invalid_http", "the body is not whole") from None
    if encoding := ",".join(request.headers.getall("Content-Encoding", ())):
        return await asyncio.to_thread(decompressed, body, encoding)
    return body


def _encoded(value: Json) -> bytes:
    try:
        return to_json(value)
    except (ValueError, RecursionError):
        raise Refusal(
            "invalid_json", "the JSON has a number that is too large, or is nested too deeply"
        ) from None


async def _pass_on(request: web.Request, answer: aiohttp.ClientResponse) -> web.StreamResponse:
    response = web.StreamResponse(status=answer.status, headers=end_to_end(answer.headers))
    await response.prepare(request)
    with blaming_upstream():
        async for chunk in answer.content.iter_any():
            await response.write(chunk)
    return response


async def _ending_in_an_error(events: AsyncIterator[Event], api: Api) -> AsyncIterator[Event]:
    """The status has gone out by then."""
    try:
        with blaming_upstream():
            async for event in events:
                yield event
    except Exception as error:
        yield api.error_event(*_described(error))


def _described(error: Exception) -> tuple[int, str, str]:
    """The status, code and message that the client is given."""
    if isinstance(error, Refusal) and error.code != "unauthorized":
        return 400 if error.status == 422 else error.status, error.code, f"wardstream: {error.message}"
    if isinstance(error, WardstreamError):
        # With the proxy's own token among them, since a 401 would be taken for the provider's.
        logger.warning("%s", error)
        status, code = (502, "upstream_failed") if isinstance(error, UpstreamFailed) else (503, "no_verdict")
        return status, code, f"wardstream: {error}"
    if not isinstance(error, ConnectionError):  # The client has left.
        logger.error("a request failed", exc_info=error)
    return 500, "internal_error", "wardstream: the proxy failed; its log says where"
