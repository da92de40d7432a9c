"""What is worth the trip to another process."""

from typing import Any

EXAMINED_INLINE = 16 << 10
READ_INLINE = 128 << 10
_VALUE_SIZE = 64
"""A value costs about as much to examine as so many characters do."""


def is_larger(limit: int, *values: Any) -> bool:
    """Of parsed JSON. It looks at no more of it than the limit allows."""
    waiting = list(values)
    while waiting and limit >= 0:
        if isinstance(node := waiting.pop(), str):
            limit -= len(node)
        elif isinstance(node, dict | list) and (limit := limit - _VALUE_SIZE * len(node)) >= 0:
            waiting += node
            waiting += node.values() if isinstance(node, dict) else ()
    return limit < 0
