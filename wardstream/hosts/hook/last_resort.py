"""The answers of a `TextualHost`'s hook that cannot start. This imports no more of wardstream, which may be broken."""

import re

NOTICE = (
    "wardstream: the hook cannot start, so no tool may run. Install wardstream again, or remove its hook."
)
_OF_TOOLS = ("PreToolUse", "PostToolUse", "BeforeTool", "AfterTool")


def event_name_in(data: bytes) -> str:
    named = re.search(rb'"hook_event_name"\s*:\s*"(\w+)"', data)
    return named[1].decode() if named else _OF_TOOLS[0]


def last_answer(event_name: str) -> str:
    """JSON with no single quote in it, so that a shell can print it too."""
    stop = f', "decision": "block", "reason": "{NOTICE}"' if event_name in _OF_TOOLS else ""
    return f'{{"systemMessage": "{NOTICE}"{stop}}}'
