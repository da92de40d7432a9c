"""The answers of a hook that cannot start. This imports next to nothing of wardstream, which may be broken.

A call is denied, where an outage would only ask: its result could be neither scanned, noted nor withheld.
"""

from wardstream.hosts.hook.last_resort import NOTICE, event_name_in

__all__ = ["event_name_in", "last_answer"]


def last_answer(event_name: str) -> str:
    """JSON with no single quote in it, so that a shell can print it too."""
    rest = {
        "PreToolUse": ', "hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "deny", '
        f'"permissionDecisionReason": "{NOTICE}"}}',
        "PostToolUse": ', "continue": false',
    }
    return f'{{"systemMessage": "{NOTICE}"{rest.get(event_name, "")}}}'
