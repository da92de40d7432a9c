"""`guard`: gate a tool function's call, wait for approval, run it, and classify what it returns."""

import asyncio
import functools
import inspect
import io
import json
import logging
import uuid
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar, overload

from wardstream.client.asynchronous import AsyncClient
from wardstream.client.blocking import Client
from wardstream.client.long_results import parts_of
from wardstream.client.parameters import Parameters
from wardstream.client.plain_values import arguments_of, text_of
from wardstream.client.unfinished import UnfinishedCalls, is_interrupt
from wardstream.errors import NoVerdict, Refusal, WardstreamError
from wardstream.topics.encoding import Json
from wardstream.topics.requests import TOOL_RESULT
from wardstream.topics.verdicts import ClassifyVerdict, GateVerdict

logger = logging.getLogger(__name__)

Tool = TypeVar("Tool", bound=Callable[..., Any])
Result = TypeVar("Result")

UNTIL_IT_EXPIRES = float("inf")
_current_session: ContextVar[Json] = ContextVar("wardstream_session")
_is_in_tool = ContextVar("wardstream_is_in_tool", default=False)
_unfinished = UnfinishedCalls()
_ASKER = ("channel_type", "source_id")


class ActionDenied(WardstreamError):
    """The tool was not run. `status` is blocked, denied, expired, or pending if the wait ran out."""

    def __init__(self, verdict: GateVerdict, status: str) -> None:
        super().__init__(f"{verdict.explanation} The call was not run ({status}).")
        self.verdict, self.status = verdict, status


class ResultBlocked(WardstreamError):
    """The tool ran, but what it gave back must not reach the model.

    Where that is because it could not be scanned, `verdict` is of the note that was recorded in its place.
    """

    def __init__(self, verdict: ClassifyVerdict, cause: str | None = None) -> None:
        super().__init__(cause or verdict.explanation)
        self.verdict = verdict


@contextmanager
def session(session_id: str, **asker: str | None) -> Iterator[None]:
    """Guarded calls in this block belong to the session. It takes `gate`'s `channel_type`, `source_id`,
    `agent_id`, `workspace`, `cwd` and `call_id`. One that names no asker keeps that of the block round it."""
    if all(asker.get(name) is None for name in _ASKER):
        asker |= {name: value for name, value in session_fields().items() if name in _ASKER}
    token = _current_session.set({"session_id": session_id, **asker})
    try:
        yield
    finally:
        _current_session.reset(token)


def session_fields() -> Json:
    """What the enclosing `session` block gave, if there is one."""
    return _current_session.get({})


@contextmanager
def running_tool() -> Iterator[None]:
    token = _is_in_tool.set(True)
    try:
        yield
    finally:
        _is_in_tool.reset(token)


def is_in_tool() -> bool:
    """There, what looks like a user's message is a model's, written for a sub-agent."""
    return _is_in_tool.get()


@functools.cache
def default_client() -> Client:
    return Client()


def run_step(
    given: Client | AsyncClient | None, work: Callable[[AsyncClient], Coroutine[Any, Any, Result]]
) -> Awaitable[Result]:
    """From async code, with either kind of client."""
    client = given or default_client()
    return work(client) if isinstance(client, AsyncClient) else asyncio.wrap_future(client.submit(work))


@dataclass(frozen=True)
class GuardedCall:
    """The steps before and after one run of a tool."""

    read_arguments: Callable[[], Json]
    fields: Json
    wait: float
    on_prompt: Callable[[GateVerdict], object] | None
    call_id: str = field(default_factory=lambda: uuid.uuid4().hex)

    def resumed(self) -> "GuardedCall":
        """Under the id of an equal call that never had a result, if there is one."""
        call_id = _unfinished.take(self._description)
        return self if call_id is None else replace(self, call_id=call_id)

    @contextmanager
    def resumable(self) -> Iterator[None]:
        """Round the wait for a verdict: a try that is given up leaves its prompt for the next."""
        try:
            yield
        except (ActionDenied, NoVerdict, asyncio.CancelledError, KeyboardInterrupt) as error:
            if not isinstance(error, ActionDenied) or error.status == "pending":
                self.set_aside()
            raise

    def set_aside(self) -> None:
        _unfinished.keep(self._description, self.call_id)

    def _description(self) -> object:
        return [repr(sorted(self.fields.items())), self.read_arguments()]

    async def admit(self, client: AsyncClient) -> None:
        arguments = self.read_arguments()
        # Tools that run side by side would otherwise hold each other for a result that is still being scanned.
        await client.wait_for_scans(self.fields["session_id"], agent_id=self.fields.get("agent_id"))
        verdict = await client.gate(arguments=arguments, call_id=self.call_id, **self.fields)
        if verdict.recommendation != "allow":
            if verdict.approval_id is None:
                raise ActionDenied(verdict, "blocked")
            await self._announce(verdict)
            status = (await client.approval(verdict.approval_id, wait=self.wait)).status
            if status != "approved":
                raise ActionDenied(verdict, status)
        if json.dumps(self.read_arguments()) != json.dumps(arguments):
            raise NoVerdict("the arguments changed while the call was being judged, so it was not run")

    async def screen(self, client: AsyncClient, result: object) -> None:
        await self.screen_texts(client, lambda: [text_of(result)])

    async def screen_texts(self, client: AsyncClient, read_texts: Callable[[], list[str]]) -> None:
        ids: Json = {name: self.fields.get(name) for name in ("session_id", "agent_id", "tool")}
        classify = functools.partial(client.classify, channel_type=TOOL_RESULT, call_id=self.call_id, **ids)
        try:
            parts = [part for text in read_texts() for part in parts_of(text)]
        except Refusal as refusal:
            # The note shows in the trail that the tool ran, and uses up its approval.
            cause = f"The result cannot be scanned: {refusal.message}."
            raise ResultBlocked(await classify(text=text_of({"error": cause})), cause) from None
        for part in parts:
            if (verdict := await classify(text=part)).decision == "block":
                raise ResultBlocked(verdict) from None

    async def _announce(self, verdict: GateVerdict) -> None:
        if inspect.iscoroutinefunction(self.on_prompt):
            await self.on_prompt(verdict)
        elif self.on_prompt is not None:
            # Off the client's loop, so that it may block on a person, or use the blocking client.
            await asyncio.to_thread(self.on_prompt, verdict)
        else:
            # Or the wait would look like a hang.
            logger.warning(
                "%s Waiting for `wardstream approvals approve %s`.", verdict.explanation, verdict.approval_id
            )


@overload
def guard(target: Client | AsyncClient | None = None, /, **options: Any) -> Callable[[Tool], Tool]: ...
@overload
def guard(target: Tool, /, **options: Any) -> Tool: ...
def guard(
    target: Any = None,
    /,
    *,
    client: Client | AsyncClient | None = None,
    wait: float = UNTIL_IT_EXPIRES,
    on_prompt: Callable[[GateVerdict], object] | None = None,
    omit: str | Iterable[str] = (),
    **fields: Any,
) -> Any:
    """Decorate a sync or async tool function, as `@guard` or `@guard(client, ...)`.

    `fields` are `gate`'s: `tool` (by default the function's name), `action_type`, `session_id` and so on;
    an enclosing `session` block overrides them. `wait` bounds the seconds spent waiting for an approval, and
    `on_prompt` hears of one first. `omit` names parameters that your own code fills in, which are then neither
    judged nor recorded. The wrapped function raises `ActionDenied`, `ResultBlocked` or `NoVerdict`.
    """
    if target is None or isinstance(target, Client | AsyncClient):
        return functools.partial(
            guard, client=target or client, wait=wait, on_prompt=on_prompt, omit=omit, **fields
        )
    if inspect.isgeneratorfunction(target) or inspect.isasyncgenfunction(target):
        raise TypeError(
            "a generator cannot be guarded, since its result has to be scanned whole; return a list"
        )
    fields = {"tool": getattr(target, "__name__", type(target).__name__), **fields}
    parameters = Parameters(target, omit)

    def new_call(args: tuple[Any, ...], kwargs: Json) -> GuardedCall:
        known = fields | session_fields()
        if "session_id" not in known:
            raise WardstreamError("a guarded call needs a session: use `with wardstream.session(ID):`")
        call_id = known.pop("call_id", None)
        call = GuardedCall(lambda: arguments_of(parameters.judged(args, kwargs)), known, wait, on_prompt)
        return call.resumed() if call_id is None else replace(call, call_id=call_id)

    if inspect.iscoroutinefunction(target) or inspect.iscoroutinefunction(type(target).__call__):
        return functools.wraps(target)(_guard_async(target, new_call, client))
    if isinstance(client, AsyncClient):
        raise TypeError("a function that is not async needs a Client, not an AsyncClient")
    return functools.wraps(target)(_guard_sync(target, new_call, client))


_NewCall = Callable[[tuple[Any, ...], Json], GuardedCall]


def _guard_sync(function: Callable[..., Any], new_call: _NewCall, given: Client | None) -> Callable[..., Any]:
    def guarded(*args: Any, **kwargs: Any) -> Any:
        client, call = given or default_client(), new_call(args, kwargs)
        with call.resumable():
            client.submit(call.admit).result()
        try:
            with running_tool():
                result = _whole(function(*args, **kwargs))
        except Exception as error:
            if is_interrupt(error):
                call.set_aside()
            else:
                client.submit(functools.partial(call.screen, result=failure_of(error))).result()
            raise
        client.submit(functools.partial(call.screen, result=result)).result()
        return result

    return guarded


def _guard_async(
    function: Callable[..., Any], new_call: _NewCall, given: Client | AsyncClient | None
) -> Callable[..., Awaitable[Any]]:
    async def guarded(*args: Any, **kwargs: Any) -> Any:
        call = new_call(args, kwargs)
        with call.resumable():
            await run_step(given, call.admit)
        try:
            with running_tool():
                result = _whole(await function(*args, **kwargs))
        except Exception as error:
            if is_interrupt(error):
                call.set_aside()
            else:
                await run_step(given, functools.partial(call.screen, result=failure_of(error)))
            raise
        await run_step(given, functools.partial(call.screen, result=result))
        return result

    return guarded


def _whole(result: object) -> object:
    """What is still to come would reach the model unscanned."""
    if inspect.isawaitable(result) or inspect.isasyncgen(result):
        raise TypeError(
            "a guarded function must return its result, not something to await; declare it `async def`"
        )
    is_readable_in_place = isinstance(result, io.BytesIO)
    return list(result) if isinstance(result, Iterator) and not is_readable_in_place else result


def failure_of(error: Exception) -> Json:
    # Frameworks show a tool's error to the model, and an error can quote a page. As `error`, it vouches for nothing.
    return {"error": f"{type(error).__name__}: {error}"}
