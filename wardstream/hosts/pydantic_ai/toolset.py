"""The guard round all of a run's tools, with the arguments that they will really get."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from pydantic_ai import ApprovalRequired, CallDeferred, RunContext, ToolDefinition, ToolFailed, ToolReturn
from pydantic_ai.toolsets import ToolsetTool, WrapperToolset

from wardstream.client.guarding.adapter import CALL_STOPPED, RESULT_WITHHELD, Options
from wardstream.client.guarding.call import Scanned
from wardstream.client.guarding.long_results import as_free_text
from wardstream.client.guarding.retries import RetriedCall
from wardstream.client.values.cutting import CannotCut
from wardstream.client.values.plain import arguments_of, text_of
from wardstream.errors import WardstreamError
from wardstream.topics.encoding import Json


def definition_of(tool: ToolDefinition) -> Json:
    return {
        "name": tool.name,
        "description": tool.description or "",
        "parameters": tool.parameters_json_schema,
    }


@dataclass
class GuardedToolset(WrapperToolset[Any]):
    options: Options

    async def call_tool(
        self, name: str, tool_args: Json, ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> Any:
        call = _ModelsCall(tool.tool_def, tool_args, ctx, self.options)
        return await call.run_async(
            self.options.client, partial(super().call_tool, name, tool_args, ctx, tool)
        )


class _ModelsCall(RetriedCall[object]):
    """A refusal is a failed call for the model, so that the run goes on."""

    def __init__(self, tool: ToolDefinition, given: Json, ctx: RunContext[Any], options: Options) -> None:
        fields = options.gate_fields(ctx.conversation_id) | {"tool": tool.name}
        super().__init__(fields, ctx.tool_call_id, options.wait, options.on_prompt)
        self._tool, self._given = tool, given

    def arguments(self) -> Json:
        arguments = arguments_of(self._given.items())
        # The model is shown the fields of a function's only parameter as the tool's own.
        if len(arguments) == 1 and arguments.keys().isdisjoint(
            self._tool.parameters_json_schema.get("properties", ())
        ):
            (only,) = arguments.values()
            return only if isinstance(only, dict) else arguments
        return arguments

    def definitions(self) -> list[Json]:
        return [definition_of(self._tool)]

    def texts_of(self, result: object) -> list[str]:
        if not isinstance(result, ToolReturn):
            return [text_of(result)]
        attached = [as_free_text("Attachments", text_of(result.content))] if result.content else []
        return [text_of(result.return_value), *attached]

    def cut(self, result: object, scanned: list[Scanned]) -> object:
        if any(one.removed for one in scanned[1:]):
            raise CannotCut
        if isinstance(result, ToolReturn):
            return replace(result, return_value=super().cut(result.return_value, scanned[:1]))
        return super().cut(result, scanned)

    def instead_of_call(self, error: WardstreamError) -> object:
        raise ToolFailed(CALL_STOPPED.format(error))

    def instead_of_result(self, error: WardstreamError) -> object:
        raise ToolFailed(RESULT_WITHHELD.format(error))

    def is_pause(self, error: Exception) -> bool:
        return isinstance(error, CallDeferred | ApprovalRequired)
