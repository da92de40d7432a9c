"""Messages between one client and one server. Whatever goes wrong with one, it is not passed on."""

import asyncio
import logging
import math
import time
import uuid
from collections.abc import AsyncIterator, Coroutine
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Protocol

from wardstream.client import AsyncClient
from wardstream.client.guarding.call import WITHDRAWING_SECONDS
from wardstream.client.guarding.unfinished import UnfinishedCalls
from wardstream.client.http import HttpTransport
from wardstream.errors import NoVerdict, WardstreamError
from wardstream.hosts.osv.source import AdvisorySource
from wardstream.proxies.identity import Identity
from wardstream.proxies.mcp import messages
from wardstream.proxies.mcp.admission import Admission
from wardstream.proxies.mcp.answers import Answers
from wardstream.proxies.mcp.calls import ToolCall
from wardstream.proxies.mcp.catalogue import Catalogue
from wardstream.proxies.mcp.connection import Connection
from wardstream.proxies.mcp.messages import CALL, CANCELLED, INTERNAL_ERROR, INVALID_REQUEST, BadMessage, Id
from wardstream.proxies.mcp.resources import Resources
from wardstream.proxies.mcp.results import has_words
from wardstream.proxies.mcp.screening import Screen
from wardstream.proxies.mcp.servers import Connect
from wardstream.topics.encoding import Json, to_json

logger = logging.getLogger(__name__)

OPEN_REQUESTS = 1024
QUESTIONS_AT_ONCE = 8
LAST_ANSWERS_SECONDS = 30
OUTAGE_PAUSE_SECONDS = 30


class Client(Protocol):
    async def send(self, line: bytes) -> None: ...

    def lines(self) -> AsyncIterator[bytes]: ...


@dataclass(frozen=True)
class Settings:
    name: str
    entry: Json
    """The server as `mcpServers` would give it, for admission."""
    session_id: str
    who: Identity
    advisories: AdvisorySource
    wait: float = math.inf
    timeout: float | None = None


@dataclass
class _Open:
    request: Json
    task: "asyncio.Task[None] | None" = None
    call: ToolCall | None = None

    @property
    def may_wait_for_ever(self) -> bool:
        return self.call.is_held if self.call else self.request["method"] == "subscriptions/listen"


class Relay:
    def __init__(self, settings: Settings, client: Client, connect: Connect, service: HttpTransport) -> None:
        self._settings, self._client = settings, client
        name, agent_id, timeout = settings.name, settings.who.agent, settings.timeout
        self._ids = {"session_id": settings.session_id, "agent_id": agent_id}
        self._gates = AsyncClient(transport=service, timeout=timeout)
        self._screen = Screen(
            AsyncClient(transport=service, timeout=timeout), name, settings.session_id, agent_id
        )
        self._admission = Admission(service, name, settings.entry, settings.advisories, self._ids, timeout)
        self._catalogue = Catalogue(self._gates, self._screen, name, agent_id)
        self._resources = Resources()
        self._answers = Answers(self._screen, self._catalogue, self._resources)
        self._server = Connection(connect, self._catalogue.schema_of, self._hear_server)
        self._unfinished = UnfinishedCalls()
        self._open: dict[Id, _Open] = {}
        self._tasks: set[asyncio.Task[Any]] = set()
        self._admitting: asyncio.Task[str | None] | None = None
        self._refreshing: asyncio.Task[None] | None = None
        self._room_for_questions = asyncio.Semaphore(QUESTIONS_AT_ONCE)
        self._in_turn = asyncio.Lock()
        self._envelope: Json = {}
        self._scans_resume = -math.inf

    async def run(self) -> None:
        """Until the client leaves. If the server does so first, it raises."""
        listening = self._spawn(self._listen())
        try:
            await asyncio.wait([listening, self._server.ended], return_when=asyncio.FIRST_COMPLETED)
            await self._give_last_answers()
            if self._server.ended.done() and not listening.done():
                raise self._server.ended.result()
        finally:
            for task in self._tasks:
                _stop(task)
            await self._server.close()
            if self._tasks:  # Held calls are withdrawing their prompts.
                await asyncio.wait(self._tasks, timeout=WITHDRAWING_SECONDS)

    async def _give_last_answers(self) -> None:
        """A held call is given up, since its approval would run it for nobody."""
        awaited = [one.task for one in self._open.values() if one.task]
        with suppress(TimeoutError):
            async with asyncio.timeout(LAST_ANSWERS_SECONDS):
                while not all(task.done() for task in awaited):
                    for one in self._open.values():
                        if one.task and one.may_wait_for_ever:
                            _stop(one.task)
                    await asyncio.wait(awaited, timeout=0.05)

    async def _listen(self) -> None:
        async for line in self._client.lines():
            try:
                self._hear_client(messages.read_message(line))
            except BadMessage as fault:
                await self._tell(messages.error(fault.id, fault.code, f"the message is refused: {fault}"))

    def _hear_client(self, message: Json) -> None:
        if "method" not in message or "id" not in message:
            if message.get("method") in messages.GATED:
                raise BadMessage(INVALID_REQUEST, f"{message['method']} needs an id")
            if message.get("method") != CANCELLED or self._cancel(message):
                self._spawn(self._pass_on(message))
            return
        if (id := message["id"]) in self._open:
            raise BadMessage(INVALID_REQUEST, "another request with its id is still open", id)
        if len(self._open) >= OPEN_REQUESTS:
            raise BadMessage(INTERNAL_ERROR, f"{OPEN_REQUESTS:,} requests are open already", id)
        self._envelope = messages.envelope_of(message)
        opened = self._open[id] = _Open(message)
        opened.task = self._spawn(self._answer(opened))

    def _cancel(self, message: Json) -> bool:
        """Whether the server has to be told, which it has not of a call that it never got."""
        id = messages.as_id(message.get("params", {}).get("requestId"))
        if id is None or (opened := self._open.pop(id, None)) is None or opened.task is None:
            return False
        opened.task.cancel()
        return self._server.is_waiting_for(id)

    async def _pass_on(self, message: Json) -> None:
        if "method" in message and message["method"] != CANCELLED:
            async with self._in_turn:  # After the requests before it, which may be waiting for admission.
                pass
        await self._server.send(message)

    async def _answer(self, opened: _Open) -> None:
        request, stage = opened.request, "the request was not passed on"
        try:
            await self._prepare(opened)
            stage = "the server gave no answer"
            answer = await self._server.ask(request)
            stage = "the server's answer is withheld"
            answer = await self._answers.screened(request, answer, opened.call)
        except BadMessage as fault:
            answer = messages.error(request["id"], fault.code, fault)
        except Exception as error:
            logger.warning("%s: %s: %s", request["method"], stage, cause := _cause(error))
            answer = messages.refusal_of(request, f"{stage}: {cause}")
        finally:
            if self._open.get(request["id"]) is opened:
                del self._open[request["id"]]
        await self._tell(answer)

    async def _prepare(self, opened: _Open) -> None:
        """Returns only if the request may go to the server."""
        method = opened.request["method"]
        if method == "ping" and self._server.is_open:
            return
        name: str | None = None
        uri: str | None = None
        if method == CALL:
            name, given = messages.call_in(opened.request)
        elif method == messages.READ:
            name, given = method, self._resources.arguments_for(uri := messages.uri_in(opened.request))
        objection = await self._admit()
        if name is not None:  # In spite of an objection too, so that the gate leaves a record of the call.
            if objection is None:
                await self._catalogue.prepare(name, self._ask_for_tools if method == CALL else None)
            own = {"tool": self._catalogue.full_name(name), "component": self._admission.component}
            fields = self._settings.who.gate_fields | self._ids | own | {"action_description": uri}
            wait = self._settings.wait
            opened.call = ToolCall(opened.request, given, fields, wait, self._unfinished, self._tell)
            await opened.call.gate(self._gates)
        if objection is not None:
            raise WardstreamError(objection)

    async def _admit(self) -> str | None:
        """Requests that come together share one look at the policy, and keep their order."""
        if self._admitting is None or self._admitting.done():
            self._admitting = self._spawn(self._start_if_admitted())
        admitting = self._admitting
        async with self._in_turn:
            return await asyncio.shield(admitting)

    async def _start_if_admitted(self) -> str | None:
        """To start a server is to run its code."""
        if (objection := await self._admission.objection()) is None:
            await self._server.open()
        return objection

    async def _ask_for_tools(self, params: Json) -> Json:
        params = params | ({"_meta": self._envelope} if self._envelope else {})
        request = {"jsonrpc": "2.0", "id": f"wardstream-{uuid.uuid4().hex}", "method": messages.LIST_TOOLS}
        return await self._server.ask(request | {"params": params})

    async def _hear_server(self, message: Json) -> None:
        if "id" in message:
            await self._room_for_questions.acquire()  # Or a server could ask faster than it is scanned.
            self._spawn(self._ask_client(message)).add_done_callback(
                lambda _: self._room_for_questions.release()
            )
            return
        if message["method"] == "notifications/tools/list_changed":
            self._catalogue.note_change()
            if self._refreshing is None or self._refreshing.done():
                self._refreshing = self._spawn(self._catalogue.refresh(self._ask_for_tools))
        try:
            await self._tell(await self._screened(message))
        except Exception as error:
            logger.warning("%s from the server is dropped: %s", message["method"], _cause(error))

    async def _ask_client(self, request: Json) -> None:
        try:
            await self._tell(await self._screened(request))
        except Exception as error:
            logger.warning("%s from the server is withheld: %s", request["method"], _cause(error))
            # No cause, since the server should learn nothing of the detector.
            await self._server.send(messages.error(request["id"], INTERNAL_ERROR, "the request is withheld"))

    async def _screened(self, message: Json) -> Json:
        """A request or a notification of the server's."""
        params = dict(message.get("params", {}))
        tokens = [messages.meta_of(one.request).get("progressToken") for one in self._open.values()]
        # The client chose it, and with it bare progress would need a scan.
        own = (
            {"progressToken": params.pop("progressToken")}
            if params.get("progressToken", ...) in tokens
            else {}
        )
        if time.monotonic() < self._scans_resume and "id" not in message and has_words(params):
            raise WardstreamError("the service gave no verdict just now")
        try:
            left = await self._screen.aside(params, message["method"])
        except NoVerdict:
            # Answers wait behind notifications, and each of those would take its full time to fail.
            self._scans_resume = time.monotonic() + OUTAGE_PAUSE_SECONDS
            raise
        return message | ({"params": left | own} if "params" in message else {})

    async def _tell(self, message: Json) -> None:
        await self._client.send(to_json(message))

    def _spawn(self, work: Coroutine[Any, Any, Any]) -> "asyncio.Task[Any]":
        def forget(task: "asyncio.Task[Any]") -> None:
            self._tasks.discard(task)
            if not task.cancelled() and (error := task.exception()):
                logger.debug("%s", _cause(error))

        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(forget)
        return task


def _stop(task: "asyncio.Task[Any]") -> None:
    """Only once, since a second cancellation would cut short the withdrawal of its prompt."""
    if not task.cancelling():
        task.cancel()


def _cause(error: BaseException) -> str:
    if isinstance(error, WardstreamError):
        return str(error)
    if isinstance(error, RecursionError):
        return "it is nested too deeply"
    # Its message could quote a text that was not scanned.
    logger.error("the proxy failed", exc_info=error)
    return f"the proxy failed ({type(error).__name__})"
