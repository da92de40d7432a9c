"""`guard`: the step round each call of a Python function."""

import functools
import inspect
import io
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar, overload

from wardstream.client.asynchronous import AsyncClient
from wardstream.client.blocking import Client
from wardstream.client.guarding.call import UNTIL_IT_EXPIRES, GuardedCall, OnPrompt
from wardstream.client.guarding.clients import AnyClient
from wardstream.client.guarding.context import session_fields
from wardstream.client.guarding.unfinished import UnfinishedCalls
from wardstream.client.values.parameters import Parameters
from wardstream.client.values.plain import arguments_of
from wardstream.errors import WardstreamError
from wardstream.topics.encoding import Json

Tool = TypeVar("Tool", bound=Callable[..., Any])

_unfinished = UnfinishedCalls()


@overload
def guard(target: AnyClient = None, /, **options: Any) -> Callable[[Tool], Tool]: ...
@overload
def guard(target: Tool, /, **options: Any) -> Tool: ...
def guard(
    target: Any = None,
    /,
    *,
    client: AnyClient = None,
    wait: float = UNTIL_IT_EXPIRES,
    on_prompt: OnPrompt = None,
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

    def described() -> Json:
        return {"description": inspect.getdoc(target) or "", "parameters": parameters.schema}

    def new_call(args: tuple[Any, ...], kwargs: Json) -> _FunctionCall:
        known = fields | session_fields()
        if "session_id" not in known:
            raise WardstreamError("a guarded call needs a session: use `with wardstream.session(ID):`")
        return _FunctionCall(lambda: parameters.judged(args, kwargs), described, known, wait, on_prompt)

    def guarded(*args: Any, **kwargs: Any) -> Any:
        return new_call(args, kwargs).run(client, lambda: _whole(target(*args, **kwargs)))

    async def guarded_async(*args: Any, **kwargs: Any) -> Any:
        async def tool() -> object:
            return _whole(await target(*args, **kwargs))

        return await new_call(args, kwargs).run_async(client, tool)

    if inspect.iscoroutinefunction(target) or inspect.iscoroutinefunction(type(target).__call__):
        return functools.wraps(target)(guarded_async)
    if isinstance(client, AsyncClient):
        raise TypeError("a function that is not async needs a Client, not an AsyncClient")
    return functools.wraps(target)(guarded)


class _FunctionCall(GuardedCall[object]):
    """With no id of its own, it takes that of an equal call that never had a result, if there is one."""

    def __init__(
        self,
        named: Callable[[], list[tuple[str, object]]],
        described: Callable[[], Json],
        fields: Json,
        wait: float,
        on_prompt: OnPrompt,
    ) -> None:
        call_id = fields.pop("call_id", None)
        super().__init__(fields, call_id, wait, on_prompt)
        self._named, self._described = named, described
        self.is_expected_back = self.outlives_process = call_id is not None
        if call_id is None and (earlier := _unfinished.take(self._description)) is not None:
            self.call_id = earlier

    def arguments(self) -> Json:
        return arguments_of(self._named())

    def definitions(self) -> list[Json]:
        return [] if self.fields["tool"] is None else [{"name": self.fields["tool"], **self._described()}]

    def is_pause(self, error: Exception) -> bool:
        """LangGraph pauses a tool by raising, and later calls it again. By name, as it may not be installed."""
        return any(kind.__name__ == "GraphInterrupt" for kind in type(error).__mro__)

    def set_aside(self) -> None:
        _unfinished.keep(self._description, self.call_id)


def _whole(result: object) -> object:
    """What is still to come would reach the model unscanned."""
    if inspect.isawaitable(result) or inspect.isasyncgen(result):
        raise TypeError(
            "a guarded function must return its result, not something to await; declare it `async def`"
        )
    is_readable_in_place = isinstance(result, io.BytesIO)
    return list(result) if isinstance(result, Iterator) and not is_readable_in_place else result
