"""A tool with guardrails that gate its call and screen its result. They run outside the tool's own timeout."""

import copy
import json
from functools import partial

from agents import (
    CodeInterpreterTool,
    FileSearchTool,
    FunctionTool,
    HostedMCPTool,
    ImageGenerationTool,
    ProgrammaticToolCallingTool,
    ShellTool,
    Tool,
    ToolGuardrailFunctionOutput,
    ToolInputGuardrail,
    ToolInputGuardrailData,
    ToolOutputGuardrail,
    ToolOutputGuardrailData,
    ToolSearchTool,
    WebSearchTool,
)

from wardstream.client.guarding.adapter import CALL_STOPPED, RESULT_WITHHELD, Options
from wardstream.client.guarding.clients import await_on
from wardstream.client.guarding.context import enter_tool
from wardstream.client.guarding.retries import RetriedCall
from wardstream.client.values.plain import text_of
from wardstream.errors import WardstreamError
from wardstream.topics.encoding import Json

_READING_AT_THE_PROVIDER = (WebSearchTool, FileSearchTool, HostedMCPTool, CodeInterpreterTool)
_BRINGING_NO_TEXT = (ImageGenerationTool, ToolSearchTool, ProgrammaticToolCallingTool)


def definition_of(tool: FunctionTool) -> Json:
    return {
        "name": tool.qualified_name,
        "description": tool.description,
        "parameters": tool.params_json_schema,
    }


def reads_at_the_provider(tool: Tool) -> bool:
    return isinstance(tool, _READING_AT_THE_PROVIDER) or (
        isinstance(tool, ShellTool) and tool.executor is None
    )


def guarded(tool: Tool, options: Options) -> Tool:
    if reads_at_the_provider(tool) or isinstance(tool, _BRINGING_NO_TEXT):
        return tool
    if not isinstance(tool, FunctionTool):
        raise WardstreamError(
            f"the SDK has no guardrails for a {type(tool).__name__}; use a function tool instead"
        )
    tool = copy.copy(tool)
    # Ours come last, so that nobody is asked about a call that one of the agent's own rejects.
    gate: ToolInputGuardrail[object] = ToolInputGuardrail(partial(_gate, tool, options), "wardstream")
    screen: ToolOutputGuardrail[object] = ToolOutputGuardrail(partial(_screen, tool, options), "wardstream")
    tool.tool_input_guardrails = [*(tool.tool_input_guardrails or ()), gate]
    tool.tool_output_guardrails = [*(tool.tool_output_guardrails or ()), screen]
    return tool


class _ModelsCall(RetriedCall[object]):
    def __init__(self, tool: FunctionTool, options: Options, data: ToolInputGuardrailData) -> None:
        fields = options.gate_fields() | {"tool": tool.qualified_name}
        super().__init__(fields, data.context.tool_call_id, options.wait, options.on_prompt)
        self._tool, self._written = tool, data.context.tool_arguments

    def arguments(self) -> Json:
        try:
            arguments = json.loads(self._written or "{}")
        except (ValueError, RecursionError):
            arguments = None
        if not isinstance(arguments, dict):
            raise WardstreamError("its arguments are not a JSON object")
        return arguments

    def definitions(self) -> list[Json]:
        return [definition_of(self._tool)]


async def _gate(
    tool: FunctionTool, options: Options, data: ToolInputGuardrailData
) -> ToolGuardrailFunctionOutput:
    try:
        await await_on(options.client, _ModelsCall(tool, options, data).admit)
    except WardstreamError as error:
        return ToolGuardrailFunctionOutput.reject_content(CALL_STOPPED.format(error))
    enter_tool()  # The SDK gives each call a task of its own.
    return ToolGuardrailFunctionOutput.allow()


async def _screen(
    tool: FunctionTool, options: Options, data: ToolOutputGuardrailData
) -> ToolGuardrailFunctionOutput:
    try:
        left = await await_on(
            options.client, partial(_ModelsCall(tool, options, data).screen, result=data.output)
        )
    except WardstreamError as error:
        return ToolGuardrailFunctionOutput.reject_content(RESULT_WITHHELD.format(error))
    if left is data.output:
        return ToolGuardrailFunctionOutput.allow()
    return ToolGuardrailFunctionOutput.reject_content(text_of(left))
