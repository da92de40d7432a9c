"""The hook as a process. It always exits with 0, and answers even if the rest of the package is broken."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType

    from wardstream.hosts.hook.host import Event
    from wardstream.hosts.hook.options import Options

# Each package has `host`, with its HOST, and `last_resort`. The first answers for a name that is unknown.
HOSTS = {
    "claude-code": "wardstream.hosts.claude_code",
    "codex": "wardstream.hosts.codex",
    "gemini": "wardstream.hosts.gemini",
}


def run_hook(arguments: list[str]) -> None:
    try:
        from wardstream.hosts.hook.process import answer_to_stdin

        answer = answer_to_stdin(_module_of_host(arguments, "host").HOST, arguments, _is_plain_read)
    except Exception as error:
        print(f"wardstream: {type(error).__name__}: {error}", file=sys.stderr, flush=True)
        answer = _last_answer(arguments)
    if answer:
        print(answer, flush=True)
    os._exit(0)  # Taking the interpreter down in order would add a tenth to the whole run.


def _module_of_host(arguments: list[str], name: str) -> ModuleType:
    package = HOSTS.get("".join(arguments[:1])) or next(iter(HOSTS.values()))
    return __import__(f"{package}.{name}", fromlist=["_"])  # importlib would be more to import.


def _is_plain_read(event: Event, options: Options) -> bool:
    # The rules are slow to import, and only an outage needs them here.
    from wardstream.cli.plain_reads import is_plain_read

    return is_plain_read(event, options)


def _last_answer(arguments: list[str]) -> str:
    last_resort = _module_of_host(arguments, "last_resort")
    event_name = last_resort.event_name_in(sys.stdin.buffer.read())
    # A `continue` that comes first may be version 0.1.0's, which nobody chose.
    continues = "continue" in arguments[3:] or (
        "selectors" in arguments and {"ask", "block"}.isdisjoint(arguments)
    )
    return str(last_resort.last_answer("" if continues else event_name))
