"""A rule's `when`: an expression in CEL, which always ends and whose regexes run in linear time."""

import json
import re
from typing import Any

import msgspec

from wardstream.policy.rules.expressions import EVERY_NAME, runnable, uses_of
from wardstream.topics.encoding import Json

VARIABLES = (
    "args",
    "agent",
    "tool",
    "action_type",
    "trust",
    "marks",
    "caller",
    "source_id",
    "facts",
    "calls",
    "now",
)
_TYPE_NAMES = ("int", "uint", "double", "bool", "string", "bytes", "list", "map", "null_type", "type")


def compile_condition(expression: str) -> Any:
    import cel  # On demand: it is slow to import, and most policies have no expression.

    try:
        program = cel.compile(expression)
    except ValueError as error:
        place = re.search(r"<input>:(\d+):(\d+)", str(error))
        raise ValueError(
            "not valid CEL" + (f" at line {place[1]}, column {place[2]}" if place else "")
        ) from None
    bound = re.findall(r"\.\w+\(\s*(\w+)\s*,", expression)
    if unknown := set(program.variables()) - {*VARIABLES, *_TYPE_NAMES, *bound}:
        raise ValueError(f"there is no variable {min(unknown)!r}; there are {', '.join(VARIABLES)}")
    if EVERY_NAME in uses_of(expression).facts:
        raise ValueError("write facts.NAME, with the name that a profile `remembers`")
    return program if (rewritten := runnable(expression)) == expression else cel.compile(rewritten)


def checked_condition(expression: str) -> str:
    compile_condition(expression)
    return expression


def readable(value: object) -> Any:
    """CEL's strings cannot hold a lone surrogate."""
    try:
        msgspec.json.encode(value)  # The quickest way to find one.
    except ValueError:
        return json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
    return value


def context_of(variables: Json, functions: Json | None = None, **times: object) -> Any:
    import cel

    try:
        return cel.Context(readable(variables) | times, functions)
    except ValueError:  # A number beyond a double.
        return None


def holds(program: Any, context: Any) -> bool:
    """Anything but a plain false holds the call, so that a missing or mistyped argument is no way round."""
    return answer_of(program, context) is not False


def answer_of(program: Any, context: Any) -> bool | None:
    """None if it fails."""
    try:
        answer = None if context is None else program.execute(context)
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException:  # A panic in the Rust library is no Exception.
        return None
    return answer if isinstance(answer, bool) else None
