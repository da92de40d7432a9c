"""The middleware, and the nodes that do its work in a graph of one's own."""

import logging
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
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

from wardstream.client import AsyncClient, ShadowOutage, WardstreamError
from wardstream.client.guarding.call import UNTIL_IT_EXPIRES, GuardedCall, OnPrompt, Scanned
from wardstream.client.guarding.clients import AnyClient, Work, await_on, block_on
from wardstream.client.guarding.context import is_in_tool, session_fields
from wardstream.client.guarding.registering import register_new
from wardstream.client.guarding.replies import GuardedReply
from wardstream.client.values.cutting import CannotCut
from wardstream.client.values.plain import arguments_of
from wardstream.hosts.langchain.definitions import definitions_of
from wardstream.hosts.langchain.messages import cut_output, shown_in, text_of_prompt, texts_of_output
from wardstream.topics.encoding import Json
from wardstream.topics.requests import TOOL_RESULT, UNSTATED

logger = logging.getLogger(__name__)

WITHHELD_REPLY = "[This reply was withheld.]"

ToolOutput = ToolMessage | Command[Any]


class WardstreamMiddleware(AgentMiddleware):
    """For `create_agent(middleware=[...])`; a graph of your own uses the three nodes.

    The session is `session_id`, else the run's `thread_id`. `channel_type` and `source_id` name who is
    talking to the agent: by default its owner, unless only strangers have spoken in the session. `caller` is
    what you have authenticated about them. An enclosing `wardstream.session` block overrides them all.
    `wait` bounds the seconds spent waiting for an approval, and `on_prompt` hears of one first.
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
        self._client, self._wait, self._on_prompt = client, wait, on_prompt
        self._speaker = {"session_id": session_id, "channel_type": channel_type, "source_id": source_id}
        self._place = {"caller": caller, "agent_id": agent_id, "workspace": workspace, "cwd": cwd}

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
        return partial(_register, definitions_of(request.tools), self._fields()["agent_id"])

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
        fields = self._fields()
        fields.pop("call_id", None)
        answer = text if structured is None else [text, structured]
        return partial(_may_be_shown, GuardedReply(answer, fields, self._wait, self._on_prompt))

    def _fields(self) -> Json:
        fields: Json = self._speaker | self._place | session_fields()
        if fields["session_id"] is None:
            thread = ensure_config().get("configurable", {}).get("thread_id")
            if thread is None:
                raise WardstreamError(
                    "a guarded run needs a session: give it a thread_id, or use `with wardstream.session(ID):`"
                )
            fields["session_id"] = str(thread)
        return fields

    def _call_of(self, request: ToolCallRequest) -> GuardedCall[ToolOutput]:
        fields = self._fields()
        fields.pop("call_id", None)
        return _ModelsCall(request, fields, self._wait, self._on_prompt)


class _ModelsCall(GuardedCall[ToolOutput]):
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
        return self._notice(f"wardstream stopped this call: {error}")

    def instead_of_result(self, error: WardstreamError) -> ToolOutput:
        return self._notice(f"The tool ran, but wardstream withheld its result: {error}")

    def is_pause(self, error: Exception) -> bool:
        return isinstance(error, GraphBubbleUp)

    def _notice(self, text: str) -> ToolMessage:
        return ToolMessage(text, tool_call_id=self.call_id, name=self.fields["tool"], status="error")


async def _register(tools: list[Json], agent_id: str | None, client: AsyncClient) -> None:
    with suppress(WardstreamError):  # A tool's call tries again, and is stopped if that fails.
        await register_new(client, tools, agent_id)


async def _may_be_shown(reply: GuardedReply, client: AsyncClient) -> bool:
    try:
        await reply.admit(client)
    except WardstreamError as error:
        # The reason is for the operator, since the reply may be going to a stranger.
        logger.warning("A reply was withheld: %s", error)
        return False
    return True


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


async def _is_blocked(client: AsyncClient, text: str, sender: Json) -> bool:
    try:
        return (await client.classify(text, **sender)).decision == "block"
    except ShadowOutage:
        return False


async def _without_blocked(state: Any, fields: Json, is_delegated: bool, client: AsyncClient) -> Json | None:
    """A state update that puts a notice in the place of each new message that is blocked."""
    if is_delegated:
        # A model wrote it, so it vouches for nothing. Scanning it would only find that it gives orders.
        ids: Json = {name: fields[name] for name in ("session_id", "agent_id")}
        await _is_blocked(client, "", ids | {"channel_type": TOOL_RESULT})
        return None
    messages = _messages_of(state)
    newest_first = takewhile(lambda message: isinstance(message, HumanMessage), reversed(messages))
    sender = {name: fields[name] for name in ("session_id", "channel_type", "source_id", "agent_id")}
    if sender["channel_type"] is None:
        sender["channel_type"] = UNSTATED
    notices = []
    for message in reversed(list(newest_first)):
        if await _is_blocked(client, text_of_prompt(message), sender):
            if message.id is None:
                raise WardstreamError(
                    "a message is blocked, and only `add_messages` state lets it be replaced"
                )
            # No reason: the model's reply goes to the sender, who should learn nothing of the detector.
            notices.append(HumanMessage("[This message was withheld.]", id=message.id))
    return {"messages": notices} if notices else None
