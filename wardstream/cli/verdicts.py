"""classify, gate, confirm and health: one request each, with or without a running service."""

import asyncio
import functools
import json
import sys
from collections.abc import Awaitable, Callable
from typing import IO

import click

from wardstream.cli.common import config_option
from wardstream.cli.connect import agent_client
from wardstream.client import AsyncClient
from wardstream.errors import Refusal
from wardstream.topics import limits
from wardstream.topics.encoding import Json, parse_object, utf8
from wardstream.topics.events import without_nulls
from wardstream.topics.requests import parse_request
from wardstream.topics.verdicts import Reply

HEALTH_SECONDS = 8

_PRINTS = "Prints the verdict as JSON, and exits 0 whatever it says."
_json_option = functools.partial(
    click.option, "--json", "body", metavar="JSON", help="The request, or - to read it from stdin."
)
_timeout_option = click.option(
    "--timeout", type=click.FloatRange(0, min_open=True), help="Seconds to wait for the verdict."
)


async def ask(client: AsyncClient, kind: str, fields: Json) -> Json:
    verdict: Json = (await getattr(client, kind)(**fields)).model_dump()
    return verdict


def _print_reply(client: AsyncClient, question: Callable[[AsyncClient], Awaitable[Reply]]) -> None:
    async def run() -> Reply:
        async with client:
            return await question(client)

    click.echo(json.dumps(asyncio.run(run()).model_dump()))


def _read_body(body: str) -> Json:
    data = sys.stdin.buffer.read(limits.EVENT_SIZE + 1) if body == "-" else utf8(body)
    if len(data) > limits.EVENT_SIZE:
        raise Refusal("too_large", f"the request is over the limit of {limits.EVENT_SIZE:,} bytes")
    return without_nulls(parse_object(data))


def _read_text(file: IO[bytes]) -> str:
    data = file.read(limits.TEXT_SIZE + 1)
    if len(data) > limits.TEXT_SIZE:
        raise Refusal("too_large", f"the text is over the limit of {limits.TEXT_SIZE:,} bytes")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise Refusal("invalid_request", f"{file.name} is not UTF-8: save it as UTF-8") from None


def _print_verdict(kind: str, fields: Json, timeout: float | None) -> None:
    parse_request(kind, fields)
    _print_reply(agent_client(timeout, turn_seconds=timeout), lambda client: getattr(client, kind)(**fields))


@click.command(help=f"Judge a message. {_PRINTS}")
@_json_option(required=True)
@click.option(
    "--text-file",
    type=click.File("rb"),
    help="Take `text` from this file, or from stdin with -, as it is: it needs no quoting or escaping.",
)
@_timeout_option
@config_option
def classify(body: str, text_file: IO[bytes] | None, timeout: float | None) -> None:
    fields = _read_body(body)
    if text_file is not None:
        if "text" in fields or (body == "-" and text_file.name == "<stdin>"):
            raise click.UsageError("give the text once: in --json, or by --text-file with the rest in --json")
        fields["text"] = _read_text(text_file)
    _print_verdict("classify", fields, timeout)


@click.command(help=f"Judge an action. {_PRINTS}")
@_json_option(required=True)
@_timeout_option
@config_option
def gate(body: str, timeout: float | None) -> None:
    _print_verdict("gate", _read_body(body), timeout)


@click.command(help=f"Answer a prompt. {_PRINTS}")
@_json_option()
@click.option("--status", "approval_id", metavar="ID", help="Answer nothing: print how this prompt stands.")
@_timeout_option
@config_option
def confirm(body: str | None, approval_id: str | None, timeout: float | None) -> None:
    if body is not None and approval_id is None:
        _print_verdict("confirm", _read_body(body), timeout)
    elif approval_id is not None and body is None:
        _print_reply(agent_client(timeout, turn_seconds=timeout), lambda client: client.approval(approval_id))
    else:
        raise click.UsageError("give either --json or --status")


@click.command()
@config_option
def health() -> None:
    """Exit 0 only when verdicts can be given."""
    _print_reply(agent_client(HEALTH_SECONDS), AsyncClient.health)
