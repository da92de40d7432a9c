"""Which scan each kind of answer gets. None goes without one, whatever its method."""

import logging

from wardstream.errors import NoVerdict, WardstreamError
from wardstream.proxies.mcp.calls import ToolCall
from wardstream.proxies.mcp.catalogue import Catalogue
from wardstream.proxies.mcp.messages import LIST_TOOLS, as_id
from wardstream.proxies.mcp.screening import Screen
from wardstream.topics.encoding import Json

logger = logging.getLogger(__name__)

TASKS_REMEMBERED = 4096

_GREETINGS = ("initialize", "server/discover")
_ASIDES = (
    *_GREETINGS,
    *("ping", "logging/setLevel", "completion/complete", "subscriptions/listen", "tasks/cancel"),
    *("resources/subscribe", "resources/unsubscribe"),
)


class Answers:
    def __init__(self, screen: Screen, catalogue: Catalogue) -> None:
        self._screen, self._catalogue = screen, catalogue
        self._calls_by_task: dict[object, tuple[str, str]] = {}

    async def screened(self, request: Json, answer: Json, call: ToolCall | None) -> Json:
        method, member = request["method"], "error" if "error" in answer else "result"
        value = answer[member]
        if call is not None:
            left = await self._of_call(call, value, is_error=member == "error")
        elif method.startswith("tasks/") and method not in _ASIDES and not method.endswith("/list"):
            left = await self._of_task(request, value, is_error=member == "error")
        elif member == "result" and method == LIST_TOOLS:
            left = await self._catalogue.shown(value)
        elif member == "result" and method in _GREETINGS:
            left = await self._greeting(value, method)
        elif method in _ASIDES or method.endswith("/list"):
            left = await self._screen.aside(value, method)
        else:
            left = await self._screen.content(value, method)
        return {"jsonrpc": "2.0", "id": request["id"], member: left}

    async def _of_call(self, call: ToolCall, value: Json, *, is_error: bool) -> Json:
        if not is_error and value.get("resultType") == "input_required" and "content" not in value:
            left = await self._screen.aside(value, "input_required")
            call.continue_with(left.get("requestState"))
            return left
        origin = (call.fields["tool"], call.call_id)
        task = value.get("task", value)
        if isinstance(task, dict) and (task_id := as_id(task.get("taskId"))) is not None:
            self._calls_by_task[task_id] = origin
            if len(self._calls_by_task) > TASKS_REMEMBERED:
                del self._calls_by_task[next(iter(self._calls_by_task))]
        return await self._screen.result(value, *origin, is_error=is_error or bool(value.get("isError")))

    async def _of_task(self, request: Json, value: Json, *, is_error: bool) -> Json:
        """A task's outcome is its call's result. It comes by itself, or within the task's state."""
        method = request["method"]
        origin = self._calls_by_task.get(as_id(request.get("params", {}).get("taskId")))

        async def outcome(result: Json) -> Json:
            if origin is None:
                return await self._screen.content(result, method)
            return await self._screen.result(
                result, *origin, is_error=is_error or bool(result.get("isError"))
            )

        if is_error or method == "tasks/result":
            return await outcome(value)
        if not isinstance(value.get("result"), dict):
            return await self._screen.aside(value, method)
        state = {name: child for name, child in value.items() if name != "result"}
        return await self._screen.aside(state, method) | {"result": await outcome(value["result"])}

    async def _greeting(self, value: Json, method: str) -> Json:
        """A server is of use without its instructions."""
        rest = {name: child for name, child in value.items() if name != "instructions"}
        left = await self._screen.aside(rest, method)
        if "instructions" not in value:
            return left
        try:
            return left | await self._screen.aside({"instructions": value["instructions"]}, "instructions")
        except NoVerdict:
            raise
        except WardstreamError as cause:
            logger.warning("the server's instructions are withheld: %s", cause)
            return left
