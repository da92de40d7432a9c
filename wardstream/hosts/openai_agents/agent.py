"""An agent whose input, tools and output all have wardstream's guardrails."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

from agents import (
    Agent,
    AgentBase,
    AgentHooks,
    FunctionTool,
    GuardrailFunctionOutput,
    Handoff,
    InputGuardrail,
    OutputGuardrail,
    RunContextWrapper,
    TContext,
    Tool,
)

from wardstream.client.guarding.adapter import Options, expose, may_be_shown, register_offered
from wardstream.client.guarding.clients import await_on
from wardstream.client.guarding.context import is_in_tool
from wardstream.client.guarding.replies import GuardedReply
from wardstream.errors import WardstreamError
from wardstream.hosts.openai_agents.messages import is_askers_blocked, withhold_unanswered
from wardstream.hosts.openai_agents.tools import definition_of, guarded, reads_at_the_provider

_OTHER_HOOKS = [name for name in dir(AgentHooks) if name.startswith("on_") and name != "on_llm_start"]


@dataclass
class GuardedAgent(Agent[TContext]):
    """Use it in place of `Agent`. A run needs a `wardstream.session` block, or a `session_id` in `wardstream`."""

    wardstream: Options = field(default_factory=Options, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()  # type: ignore[no-untyped-call]
        # A clone comes with both already.
        self.input_guardrails = [*(one for one in self.input_guardrails if one is not _INPUT), _INPUT]
        self.output_guardrails = [*(one for one in self.output_guardrails if one is not _OUTPUT), _OUTPUT]

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "hooks" and not isinstance(value, _Hooks):
            value = _Hooks(AgentHooks() if value is None else value)
        super().__setattr__(name, value)

    async def get_all_tools(self, run_context: RunContextWrapper[TContext]) -> list[Tool]:
        """The SDK asks before each turn, so this covers MCP servers' tools and those that are added later."""
        self._check_handoffs()
        tools = await super().get_all_tools(run_context)
        fields = self.wardstream.gate_fields()
        offered = [definition_of(tool) for tool in tools if isinstance(tool, FunctionTool)]
        await await_on(self.wardstream.client, partial(register_offered, offered, fields))
        if any(map(reads_at_the_provider, tools)):
            await await_on(self.wardstream.client, partial(expose, fields))
        return [guarded(tool, self.wardstream) for tool in tools]

    def _check_handoffs(self) -> None:
        for handoff in self.handoffs:
            target = _target_of(handoff) if isinstance(handoff, Handoff) else handoff
            if target is not None and not isinstance(target, GuardedAgent):
                raise WardstreamError(
                    f"{self.name!r} can hand off to {target.name!r}; make that a GuardedAgent too"
                )


class _Hooks(AgentHooks[Any]):
    """Round the agent's own. A guardrail gets a copy of the input, and only this hook gets what the model reads."""

    def __init__(self, own: AgentHooks[Any]) -> None:
        self._own = own
        vars(self).update((name, getattr(own, name)) for name in _OTHER_HOOKS)

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_own"), name)

    async def on_llm_start(
        self, context: RunContextWrapper[Any], agent: Any, system_prompt: str | None, input_items: list[Any]
    ) -> None:
        options: Options = agent.wardstream
        await await_on(options.client, partial(withhold_unanswered, input_items, options.gate_fields()))
        await self._own.on_llm_start(context, agent, system_prompt, input_items)


def _target_of(handoff: Handoff[Any, Any]) -> AgentBase[Any] | None:
    """Only this private field tells where `handoff()` leads before it is taken."""
    return None if handoff._agent_ref is None else handoff._agent_ref()


async def _screen_input(_: object, agent: Any, given: str | list[Any]) -> GuardrailFunctionOutput:
    options: Options = agent.wardstream
    fields = options.gate_fields()
    items = [{"role": "user", "content": given}] if isinstance(given, str) else given
    # Inside a tool a model wrote the input, so it vouches for nothing.
    is_blocked = not is_in_tool() and await await_on(
        options.client, partial(is_askers_blocked, items, fields)
    )
    if is_in_tool() or any("role" not in item for item in items):
        await await_on(options.client, partial(expose, fields))
    return GuardrailFunctionOutput(None, tripwire_triggered=is_blocked)


async def _screen_output(_: object, agent: Any, output: object) -> GuardrailFunctionOutput:
    if is_in_tool():  # A sub-agent's answer is a tool's result, and is scanned as one.
        return GuardrailFunctionOutput(None, tripwire_triggered=False)
    options: Options = agent.wardstream
    reply = GuardedReply(output, options.gate_fields(), options.wait, options.on_prompt)
    is_allowed = await await_on(options.client, partial(may_be_shown, reply))
    return GuardrailFunctionOutput(None, tripwire_triggered=not is_allowed)


_INPUT: InputGuardrail[Any] = InputGuardrail(_screen_input, "wardstream", run_in_parallel=False)
_OUTPUT: OutputGuardrail[Any] = OutputGuardrail(_screen_output, "wardstream")
