"""What real frameworks hand to a guarded tool stays out of the trail, and what the model chose stays in."""

import json
from dataclasses import dataclass
from enum import Enum
from typing import Annotated, TypedDict

import pytest
from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import InjectedToolArg, InjectedToolCallId, tool
from langgraph.graph import START, StateGraph
from langgraph.prebuilt import InjectedState, InjectedStore, ToolNode, ToolRuntime
from langgraph.runtime import Runtime
from langgraph.store.memory import InMemoryStore
from mcp import Client as McpClient
from mcp.server.mcpserver import Context, MCPServer, Resolve
from pydantic_ai import Agent, RunContext
from pydantic_ai.models.test import TestModel as ScriptedModel

from wardstream import guard

PASSWORD = "tangerine walrus"


@dataclass
class Database:
    login: str = PASSWORD


class State(TypedDict):
    messages: list
    login: str


@pytest.fixture(autouse=True)
def no_tracing(monkeypatch):
    for name in ("LANGSMITH_TRACING", "LANGSMITH_TRACING_V2", "LANGCHAIN_TRACING_V2"):
        monkeypatch.setenv(name, "false")


@pytest.fixture
def guarded(embedded, agent_id):
    embedded.publish({"tools": {"find": {"action_type": "read"}}})
    with embedded.client(agent_id=agent_id) as client:
        yield lambda **options: guard(client, session_id="s", tool="find", wait=0, **options)


@pytest.fixture
def recorded(embedded, agent_id):
    def arguments():
        rows = embedded.records(agent=agent_id)
        assert PASSWORD not in json.dumps(rows)
        return [json.loads(row["arguments"]) for row in rows if row["kind"] == "action_gate"]

    return arguments


async def test_pydantic_ai(guarded, recorded):
    agent = Agent(ScriptedModel(), deps_type=Database)

    @agent.tool
    @guarded()
    def find(ctx: RunContext[Database], name: str) -> bool:
        return ctx.deps.login == PASSWORD

    @agent.tool
    @guarded()
    async def find_later(ctx: RunContext[Database], name: str) -> bool:
        return ctx.deps.login == PASSWORD

    assert json.loads((await agent.run("Go", deps=Database())).output) == {"find": True, "find_later": True}
    assert recorded() == [{"name": "a"}] * 2


async def test_mcp(guarded, recorded):
    server = MCPServer("people")

    @server.tool()
    @guarded()
    async def find(name: str, ctx: Context, login: Annotated[str, Resolve(lambda: PASSWORD)]) -> bool:
        return isinstance(ctx, Context) and login == PASSWORD

    async with McpClient(server) as caller:
        assert (await caller.call_tool("find", {"name": "a"})).structured_content == {"result": True}
    assert recorded() == [{"name": "a"}]


def test_langgraph(guarded, recorded):
    @tool
    @guarded()
    def find(
        name: str,
        config: RunnableConfig,
        runtime: ToolRuntime[Database],
        state: Annotated[dict, InjectedState],
        login: "Annotated[str, InjectedState('login')]",
        store: Annotated[object, InjectedStore()],
        call: Annotated[str, InjectedToolCallId],
        callbacks=None,
    ) -> bool:
        """Find a person."""
        return {config["configurable"]["login"], runtime.context.login, state["login"], login} == {PASSWORD}

    def before(state, config: RunnableConfig | None, runtime: Runtime):
        guarded()(lambda settings, run, name: None)(config, runtime, "first")

    graph = StateGraph(State, Database).add_node(before).add_node("tools", ToolNode([find]))
    graph.add_edge(START, "before").add_edge("before", "tools")
    asked = AIMessage("", tool_calls=[{"name": "find", "args": {"name": "a"}, "id": "1"}])
    ended = graph.compile(store=InMemoryStore()).invoke(
        {"messages": [asked], "login": PASSWORD}, {"configurable": {"login": PASSWORD}}, context=Database()
    )
    assert ended["messages"][-1].content == "true"
    assert recorded() == [{"name": "first"}, {"name": "a"}]


def test_an_annotation_that_cannot_be_resolved_spoils_no_other(guarded, recorded):
    @guarded()
    def find(name: "OnlyForTypeCheckers", login: "Annotated[str, InjectedToolArg]"): ...  # noqa: F821

    find("a", PASSWORD)
    assert recorded() == [{"name": "a"}]


def test_what_a_model_chose_is_judged_whatever_its_name_or_shape(guarded, recorded):
    class Context(Enum):
        WORK = "work"

    @tool
    @guarded()
    def find(
        ctx: Context,
        context: dict,
        settings: RunnableConfig | None,
        state: Annotated[str, InjectedToolArg] | None,
    ):
        """The model is offered all of these."""

    chosen = {"ctx": "work", "context": {"callbacks": "a"}, "settings": {"run_name": "b"}, "state": "c"}
    assert set(find.tool_call_schema.model_fields) == set(chosen)
    find.invoke(chosen)

    def typed(cls: Context): ...

    guarded()(typed)(Context.WORK)
    guarded()(lambda self: None)("a")
    assert recorded() == [chosen, {"cls": "work"}, {"self": "a"}]


def test_a_methods_own_object_or_class_is_left_out(guarded, recorded):
    class Book(Database):
        @guarded()
        def find(self: "Book", name): ...

        @classmethod
        @guarded()
        def find_any(cls, name): ...

        def find_kind(self, cls): ...

        find_later = guarded()(lambda self, name: None)

    book = Book()
    for method in (book.find, book.find_any, book.find_later, guarded()(book.find_kind)):
        method("a")
    assert recorded() == [{"name": "a"}] * 3 + [{"cls": "a"}]


def test_omit_leaves_out_arguments_of_ones_own(guarded, recorded):
    assert guarded(omit="db")(lambda db, name: db.login == PASSWORD)(Database(), "a")
    guarded(omit=["rows", "login"])(lambda rows, **more: None)(iter("ab"), login=PASSWORD, name="a")
    assert recorded() == [{"name": "a"}] * 2
    with pytest.raises(TypeError, match="`omit` names 'bd', but the function's parameters are: db, name"):
        guarded(omit="bd")(lambda db, name: None)
