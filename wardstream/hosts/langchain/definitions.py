"""A LangChain tool as its model is told of it."""

from collections.abc import Iterable

from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_function

from wardstream.topics.encoding import Json

# Where the MCP adapters keep a server's annotations.
_HINTS = ("readOnlyHint", "destructiveHint")


def definitions_of(tools: Iterable[object]) -> list[Json]:
    """Not of a provider's own tools, which are given as mappings and never come to the gate."""
    return [_definition(tool) for tool in tools if isinstance(tool, BaseTool)]


def _definition(tool: BaseTool) -> Json:
    definition: Json = {"name": tool.name, "description": tool.description}
    if hints := {name: value for name, value in (tool.metadata or {}).items() if name in _HINTS}:
        definition["annotations"] = hints
    try:
        return definition | {"parameters": convert_to_openai_function(tool).get("parameters")}
    except Exception:  # A type with no JSON Schema. Each call's own names are read anyway.
        return definition
