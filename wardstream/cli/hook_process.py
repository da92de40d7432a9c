"""The hook as a process. It always exits with 0, and answers even if the rest of the package is broken."""

from __future__ import annotations

import os
import re
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from wardstream.hosts.claude_code.options import Options
    from wardstream.topics.encoding import Json


def run_hook(arguments: list[str]) -> None:
    try:
        from wardstream.hosts.claude_code.main import answer_to_stdin

        answer = answer_to_stdin(arguments, _is_plain_read)
    except Exception as error:
        print(f"wardstream: {type(error).__name__}: {error}", file=sys.stderr, flush=True)
        answer = _last_answer(arguments)
    if answer:
        print(answer, flush=True)
    os._exit(0)  # Taking the interpreter down in order would add a tenth to the whole run.


def _is_plain_read(event: Json, options: Options) -> bool:
    # The rules are slow to import, and only an outage needs them here.
    from wardstream.cli.plain_reads import is_plain_read

    return is_plain_read(event, options)


def _last_answer(arguments: list[str]) -> str:
    from wardstream.hosts.claude_code.last_resort import last_answer

    named = re.search(rb'"hook_event_name"\s*:\s*"(\w+)"', sys.stdin.buffer.read())
    # A `continue` that comes first may be version 0.1.0's, which nobody chose.
    continues = "continue" in arguments[3:] or (
        "selectors" in arguments and {"ask", "block"}.isdisjoint(arguments)
    )
    return last_answer("" if continues else named[1].decode() if named else "PreToolUse")
