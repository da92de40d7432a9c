"""The middleware, and the nodes that do its work in a graph of one's own."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import takewhile
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    HumanMessage,
    ToolMessage,
    convert_to_messages,
)
from langchain_core.runnables import RunnableLambda, ensure_config
from langgraph.errors import GraphBubbleUp
from langgraph.prebuilt import ToolNode
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.types import Command

from wardstream.client import AsyncClient, WardstreamError
from wardstream.client.guarding.adapter import (
    CALL_STOPPED,
    RESULT_WITHHELD,
    WITHHELD_MESSAGE,
    WITHHELD_REPLY,
    Options,
    blocked_among,
    expose,
    may_be_shown,
    register_offered,
)
from wardstream.client.guarding.call import UNTIL_IT_EXPIRES, GuardedCall, OnPrompt, Scanned
from wardstream.client.guarding.clients import AnyClient, Work, await_on, block_on
from wardstream.client.guarding.context import is_in_tool
from wardstream.client.guarding.replies import GuardedReply
from wardstream.client.guarding.retries import RetriedCall
from wardstream.client.values.cutting import CannotCut
from wardstream.client.values.plain import arguments_of
from wardstream.hosts.langchain.definitions import definitions_of
from wardstream.hosts.langchain.messages import cut_output, shown_in, text_of_prompt, texts_of_output
from wardstream.topics.encoding import Json

ToolOutput = ToolMessage | Command[Any]


class WardstreamMiddleware(AgentMiddleware):
    """For `create_agent(middleware=[...])`; a graph of your own uses the three nodes.

    The session is `session_id`, else the run's `thread_id`. `Options` describes the rest.
    """

    def __init__(
        self,
        client: AnyClient = None,
        *,
        session_id: str | None = None,
        channel_type: str | None = None,
        source_id: str | None = None,
        caller: Json | None = None,
        agent_id: str | None = None,
        workspace: str | None = None,
        cwd: str | None = None,
        wait: float = UNTIL_IT_EXPIRES,
        on_prompt: OnPrompt = None,
    ) -> None:
        super().__init__()
        self._client = client
        self._options = Options(
            client,
            session_id=session_id,
            channel_type=channel_type,
            source_id=source_id,
            caller=caller,
            agent_id=agent_id,
            workspace=workspace,
            cwd=cwd,
            wait=wait,
            on_prompt=on_prompt,
        )

    def message_node(self) -> RunnableLambda[Any, Json | None]:
        """A node to put between START and the model."""
        return RunnableLambda(self._screen_input, self._ascreen_input, name="wardstream")

    def tool_node(self, tools: Sequence[Any], **options: Any) -> ToolNode:
        """A `ToolNode` whose every call is guarded."""
        return ToolNode(
            tools, wrap_tool_call=self.wrap_tool_call, awrap_tool_call=self.awrap_tool_call, **options
        )

    def reply_node(self) -> RunnableLambda[Any, Json | None]:
        """A node to put between the model and END."""
        return RunnableLambda(self._screen_last, self._ascreen_last, name="wardstream_reply")

    # Round the model and not after it, so that a withheld reply never enters the state.
    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        # The model reads every description, even of a tool that it never calls.
        block_on(self._client, self._registering(request))
        response = handler(request)
        reply = self._reply_of(response.result, response.structured_response)
        return response if reply is None or block_on(self._client, reply) else _withheld(response)

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ModelResponse[Any]:
        await await_on(self._client, self._registering(request))
        response = await handler(request)
        reply = self._reply_of(response.result, response.structured_response)
        return response if reply is None or await await_on(self._client, reply) else _withheld(response)

    # Not before each model call: other middleware writes summaries of tool results as human messages.
    def before_agent(self, state: Any, runtime: Any) -> Json | None:
        return self._screen_input(state)

    async def abefore_agent(self, state: Any, runtime: Any) -> Json | None:
        return await self._ascreen_input(state)

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], ToolOutput]
    ) -> ToolOutput:
        return self._call_of(request).run(self._client, partial(handler, request))

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[ToolOutput]]
    ) -> ToolOutput:
        return await self._call_of(request).run_async(self._client, partial(handler, request))

    def _registering(self, request: ModelRequest[Any]) -> Work[None]:
        return partial(register_offered, definitions_of(request.tools), self._fields())

    def _screen_input(self, state: Any) -> Json | None:
        return block_on(self._client, partial(_without_blocked, state, self._fields(), is_in_tool()))

    async def _ascreen_input(self, state: Any) -> Json | None:
        return await await_on(self._client, partial(_without_blocked, state, self._fields(), is_in_tool()))

    def _screen_last(self, state: Any) -> Json | None:
        last = _messages_of(state)[-1:]
        reply = self._reply_of(last)
        return None if reply is None or block_on(self._client, reply) else _replacing(last[0])

    async def _ascreen_last(self, state: Any) -> Json | None:
        last = _messages_of(state)[-1:]
        reply = self._reply_of(last)
        return None if reply is None or await await_on(self._client, reply) else _replacing(last[0])

    def _reply_of(self, messages: Sequence[BaseMessage], structured: object = None) -> Work[bool] | None:
        """None if nobody is shown anything. A sub-agent's answer is a tool's result, and is scanned as one."""
        text = "\n".join(shown_in(message) for message in messages if isinstance(message, AIMessage))
        if is_in_tool() or (not text.strip() and structured is None):
            return None
        answer = text if structured is None else [text, structured]
        return partial(
            may_be_shown, GuardedReply(answer, self._fields(), self._options.wait, self._options.on_prompt)
        )

    def _fields(self) -> Json:
        thread = ensure_config().get("configurable", {}).get("thread_id")
        return self._options.gate_fields(thread, or_else="a thread_id")

    def _call_of(self, request: ToolCallRequest) -> GuardedCall[ToolOutput]:
        return _ModelsCall(request, self._fields(), self._options.wait, self._options.on_prompt)


class _ModelsCall(RetriedCall[ToolOutput]):
    """A refusal becomes a message for the model, so that the run goes on."""

    def __init__(self, request: ToolCallRequest, fields: Json, wait: float, on_prompt: OnPrompt) -> None:
        asked = request.tool_call
        super().__init__(fields | {"tool": asked["name"]}, asked["id"], wait, on_prompt)
        self._asked, self._tool = asked, request.tool

    def arguments(self) -> Json:
        return arguments_of(self._asked["args"].items())

    def definitions(self) -> list[Json]:
        return definitions_of([self._tool])

    def texts_of(self, result: ToolOutput) -> list[str]:
        return texts_of_output(result, self.call_id)

    def cut(self, result: ToolOutput, scanned: list[Scanned]) -> ToolOutput:
        said, *attached = scanned
        if any(one.removed for one in attached):
            raise CannotCut
        left: ToolOutput = cut_output(result, self.call_id, said.text, said.removed)
        return left

    def instead_of_call(self, error: WardstreamError) -> ToolOutput:
        return self._notice(CALL_STOPPED.format(error))

    def instead_of_result(self, error: WardstreamError) -> ToolOutput:
        return self._notice(RESULT_WITHHELD.format(error))

    def is_pause(self, error: Exception) -> bool:
        return isinstance(error, GraphBubbleUp)

    def _notice(self, text: str) -> ToolMessage:
        return ToolMessage(text, tool_call_id=self.call_id, name=self.fields["tool"], status="error")


def _withheld(response: ModelResponse[Any]) -> ModelResponse[Any]:
    if response.structured_response is not None:
        raise WardstreamError("the structured response was withheld, and nothing can stand in for it")
    messages = [_notice_for(one) if isinstance(one, AIMessage) else one for one in response.result]
    return replace(response, result=messages)


def _notice_for(message: BaseMessage) -> AIMessage:
    """Its calls stay, since each is gated by itself."""
    calls = getattr(message, "tool_calls", [])
    return AIMessage(WITHHELD_REPLY, id=message.id, name=message.name, tool_calls=calls)


def _replacing(message: BaseMessage) -> Json:
    if message.id is None:
        raise WardstreamError("a reply is withheld, and only `add_messages` state lets it be replaced")
    return {"messages": [_notice_for(message)]}


def _messages_of(state: Any) -> list[BaseMessage]:
    return convert_to_messages(state["messages"] if isinstance(state, dict) else state.messages)


async def _without_blocked(state: Any, fields: Json, is_delegated: bool, client: AsyncClient) -> Json | None:
    """A state update that puts a notice in the place of each new message that is blocked."""
    # A sub-agent's input is a model's, so it vouches for nothing. Scanning it would only find that it gives orders.
    messages = [] if is_delegated else _messages_of(state)
    new = [*takewhile(lambda message: isinstance(message, HumanMessage), reversed(messages))][::-1]
    blocked = [new[place] for place in await blocked_among([*map(text_of_prompt, new)], fields, client)]
    if is_delegated or any(isinstance(message, ToolMessage) for message in messages):
        await expose(fields, client)
    if any(message.id is None for message in blocked):
        raise WardstreamError("a message is blocked, and only `add_messages` state lets it be replaced")
    return (
        {"messages": [HumanMessage(WITHHELD_MESSAGE, id=message.id) for message in blocked]}
        if blocked
        else None
    )
