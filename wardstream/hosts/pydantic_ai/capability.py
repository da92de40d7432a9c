"""The capability, which screens a run's prompt and output, and puts the guard round its tools."""

from dataclasses import replace
from functools import partial
from typing import Any

from pydantic_ai import RunContext
from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering
from pydantic_ai.messages import BaseToolReturnPart, ModelMessage, TextContent, UserPromptPart
from pydantic_ai.models import ModelRequestContext
from pydantic_ai.toolsets import AbstractToolset

from wardstream.client.guarding.adapter import (
    WITHHELD_MESSAGE,
    WITHHELD_REPLY,
    Options,
    blocked_among,
    expose,
    may_be_shown,
    register_offered,
)
from wardstream.client.guarding.clients import AnyClient, await_on
from wardstream.client.guarding.context import is_in_tool
from wardstream.client.guarding.replies import GuardedReply
from wardstream.errors import WardstreamError
from wardstream.hosts.pydantic_ai.toolset import GuardedToolset, definition_of


class Wardstream(AbstractCapability[Any]):
    """For `Agent(capabilities=[...])`. The session is `session_id`, else the run's `conversation_id`."""

    def __init__(self, client: AnyClient = None, **options: Any) -> None:
        super().__init__()
        self._options = Options(client, **options)

    def get_ordering(self) -> CapabilityOrdering:
        """So that a call is judged after other capabilities have changed it."""
        return CapabilityOrdering(position="innermost")

    def get_wrapper_toolset(self, toolset: AbstractToolset[Any]) -> AbstractToolset[Any]:
        return GuardedToolset(toolset, self._options)

    async def process_history(self, ctx: RunContext[Any], messages: list[ModelMessage]) -> list[ModelMessage]:
        if ctx.run_step > 1:
            return messages
        client, fields = self._options.client, self._options.gate_fields(ctx.conversation_id)
        # Inside a tool a model wrote the prompt, so it vouches for nothing.
        prompts = [] if is_in_tool() else _new_prompts(ctx, messages[-1])
        blocked = await await_on(client, partial(blocked_among, [*map(_text_of, prompts)], fields))
        if is_in_tool() or any(map(_has_results, messages)):
            await await_on(client, partial(expose, fields))
        withheld = {id(prompts[place]) for place in blocked}
        parts = [
            UserPromptPart(WITHHELD_MESSAGE) if id(one) in withheld else one for one in messages[-1].parts
        ]
        return [*messages[:-1], replace(messages[-1], parts=parts)] if withheld else messages  # type: ignore[arg-type]

    async def before_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        client, fields = self._options.client, self._options.gate_fields(ctx.conversation_id)
        offered = request_context.model_request_parameters
        await await_on(
            client, partial(register_offered, [*map(definition_of, offered.function_tools)], fields)
        )
        if offered.native_tools:  # What they read at the provider is not seen here.
            await await_on(client, partial(expose, fields))
        return request_context

    async def after_output_process(self, ctx: RunContext[Any], *, output_context: Any, output: Any) -> Any:
        if (
            ctx.partial_output or is_in_tool()
        ):  # A sub-agent's answer is a tool's result, and is scanned as one.
            return output
        options = self._options
        reply = GuardedReply(
            output, options.gate_fields(ctx.conversation_id), options.wait, options.on_prompt
        )
        if await await_on(options.client, partial(may_be_shown, reply)):
            return output
        if not isinstance(output, str):
            raise WardstreamError("the structured output was withheld, and nothing can stand in for it")
        return WITHHELD_REPLY


def _new_prompts(ctx: RunContext[Any], request: ModelMessage) -> list[UserPromptPart]:
    """A tool's attachments and a summary of the history come as such parts too, and are not the asker's."""
    prompts = [part for part in request.parts if isinstance(part, UserPromptPart)]
    if ctx.prompt is not None:
        return [part for part in prompts if part.content == ctx.prompt]
    return [] if _has_results(request) else prompts


def _has_results(message: ModelMessage) -> bool:
    return any(isinstance(part, BaseToolReturnPart) for part in message.parts)


def _text_of(prompt: UserPromptPart) -> str:
    """Text inside its attachments is left there, or it would count as the owner's words."""
    pieces = [prompt.content] if isinstance(prompt.content, str) else prompt.content
    said = (piece.content if isinstance(piece, TextContent) else piece for piece in pieces)
    return "\n".join(piece for piece in said if isinstance(piece, str))
