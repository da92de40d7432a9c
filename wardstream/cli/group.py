"""The top-level command, and how a failure leaves it."""

import gc
import logging
import os
import sys
from importlib import import_module

import click

from wardstream import __version__
from wardstream.cli.options.config import config_option
from wardstream.distributions import advice_for, is_client_only
from wardstream.errors import WardstreamError

_COMMANDS = {
    "serve": "services:serve",
    "worker": "services:worker",
    "topics": "topics:topics",
    "migrate": "migrate:migrate",
    "start-afresh": "start_afresh:start_afresh",
    "init": "init:init",
    "demo": "demo:demo",
    "classify": "verdicts:classify",
    "gate": "verdicts:gate",
    "confirm": "verdicts:confirm",
    "health": "verdicts:health",
    "check": "check:check",
    "logs": "logs:logs",
    "sql": "sql:sql",
    "verify": "verify:verify",
    "export": "export:export",
    "erase": "erase:erase",
    "hold": "hold:hold",
    "keys": "keys:keys",
    "webhook": "webhook:webhook",
    "approvals": "approvals:approvals",
    "contacts": "tables:contacts",
    "sessions": "tables:sessions",
    "receivers": "receivers:receivers",
    "allowlist": "tables:allowlist",
    "tools": "tools:tools",
    "policy": "policy:policy",
    "token": "tokens:token",
    "detector": "detector:detector",
    "hook": "hooks:hook",
    "hooks": "hooks:hooks",
    "proxy": "proxy:proxy",
    "mcp": "mcp:mcp",
    "start": "mcp:start",
}
# Any other command shows what it lacks by an import. These would first ask for settings, or start a process.
_STARTS_A_SERVICE = ("serve", "worker", "demo")


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        if cmd_name in _STARTS_A_SERVICE and is_client_only():
            return _not_installed(cmd_name, ModuleNotFoundError(name="wardstream.streams"))
        module, _, name = _COMMANDS[cmd_name].partition(":")
        try:
            command: click.Command = getattr(import_module(f"wardstream.cli.commands.{module}"), name)
        except ModuleNotFoundError as missing:
            return _not_installed(cmd_name, missing)
        return command


def _not_installed(name: str, missing: ModuleNotFoundError) -> click.Command:
    """Stands in the list of commands, and fails only when it is run, whatever its arguments."""

    def fail() -> None:
        raise missing

    return click.Command(
        name,
        callback=fail,
        help="Not installed: run it to see what it needs.",
        add_help_option=False,
        context_settings={"ignore_unknown_options": True, "allow_extra_args": True},
    )


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
@config_option
def wardstream() -> None:
    """Verdicts on what an AI agent reads and does, each with a durable record."""


def run() -> None:
    """Every failure leaves as one line on standard error. WARDSTREAM_DEBUG=1 shows the traceback."""
    gc.set_threshold(50_000)  # Imports make many objects and no garbage.
    for level in (logging.INFO, logging.WARNING, logging.ERROR):
        logging.addLevelName(level, logging.getLevelName(level).lower())
    logging.basicConfig(format="%(levelname)s: %(message)s", level=logging.WARNING)
    # aiokafka logs each failure that it then raises.
    logging.getLogger("aiokafka").setLevel(logging.CRITICAL)
    logging.getLogger("cel").setLevel(
        logging.ERROR
    )  # It warns of each absent fact, which the verdict reports.
    try:
        sys.exit(wardstream.main(prog_name="wardstream", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(error.exit_code)
    except click.ClickException as error:
        _fail(error.format_message(), error.exit_code)
    except click.Abort:
        sys.exit(130)
    except Exception as error:
        if os.environ.get("WARDSTREAM_DEBUG"):
            raise
        _fail(_cause(error), 1)


def _cause(error: Exception) -> str:
    if isinstance(error, WardstreamError):
        return str(error)
    if isinstance(error, ModuleNotFoundError):
        return advice_for(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return f"unexpected {type(error).__name__}: {error} (WARDSTREAM_DEBUG=1 shows where)"


def _fail(message: str, status: int) -> None:
    click.echo(f"wardstream: {' '.join(message.split())}", err=True)
    sys.exit(status)
