"""The answers of a hook that cannot start. This imports no more of wardstream, which may be broken.

A call is denied, where an outage would only ask: its result could be neither scanned, noted nor withheld.
"""

import re

NOTICE = (
    "wardstream: the hook cannot start, so no tool may run. Install wardstream again, or remove its hook."
)


def event_name_in(data: bytes) -> str:
    named = re.search(rb'"hook_event_name"\s*:\s*"(\w+)"', data)
    return named[1].decode() if named else "PreToolUse"


def last_answer(event_name: str) -> str:
    """JSON with no single quote in it, so that a shell can print it too."""
    rest = {
        "PreToolUse": ', "hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "deny", '
        f'"permissionDecisionReason": "{NOTICE}"}}',
        "PostToolUse": ', "continue": false',
    }
    return f'{{"systemMessage": "{NOTICE}"{rest.get(event_name, "")}}}'
