"""classify, gate, confirm and health: one request each, with or without a running service."""

import asyncio
import functools
import json
import sys
from collections.abc import Awaitable, Callable
from typing import IO

import click

from wardstream.cli.options.config import config_option
from wardstream.cli.options.connection import agent_client
from wardstream.cli.options.named_policy import require_named_policy
from wardstream.client import AsyncClient
from wardstream.errors import Refusal
from wardstream.topics import limits
from wardstream.topics.encoding import Json, parse_bounded, utf8
from wardstream.topics.events import without_nulls
from wardstream.topics.requests import parse_request
from wardstream.topics.verdicts import Reply

HEALTH_SECONDS = 8

WAITING_STATUS, STOPPED_STATUS = 3, 4

_EXITS = (
    "Prints the verdict as JSON. Exits 0 only if the action may be taken, "
    f"{WAITING_STATUS} while it waits for an answer, and {STOPPED_STATUS} if it may not."
)
_json_option = functools.partial(
    click.option, "--json", "body", metavar="JSON", help="The request, or - to read it from stdin."
)
_timeout_option = click.option(
    "--timeout", type=click.FloatRange(0, min_open=True), help="Seconds to wait for the verdict."
)


async def ask(client: AsyncClient, kind: str, fields: Json) -> Json:
    verdict: Json = (await getattr(client, kind)(**fields)).model_dump()
    return verdict


def _print_reply(
    question: Callable[[AsyncClient], Awaitable[Reply]], timeout: float | None, turn_seconds: float | None
) -> Json:
    async def run() -> Reply:
        async with await agent_client(timeout, turn_seconds=turn_seconds) as client:
            return await question(client)

    reply = asyncio.run(run()).model_dump()
    click.echo(json.dumps(reply))
    return reply


def exit_unless_allowed(reply: Json) -> None:
    """For a gate's verdict, an answer's or a prompt's state, so that `wardstream gate … && run` is safe."""
    outcome = reply.get("recommendation") or reply.get("decision") or reply["status"]
    if outcome not in ("allow", "approved"):
        is_waiting = outcome in ("prompt_user", "pending") or reply.get("is_still_pending")
        sys.exit(WAITING_STATUS if is_waiting else STOPPED_STATUS)


def _read_body(body: str) -> Json:
    data = sys.stdin.buffer.read(limits.EVENT_SIZE + 1) if body == "-" else utf8(body)
    if len(data) > limits.EVENT_SIZE:
        raise Refusal("too_large", f"the request is over the limit of {limits.EVENT_SIZE:,} bytes")
    return without_nulls(parse_bounded(data))


def _read_text(file: IO[bytes]) -> str:
    data = file.read(limits.TEXT_SIZE + 1)
    if len(data) > limits.TEXT_SIZE:
        raise Refusal("too_large", f"the text is over the limit of {limits.TEXT_SIZE:,} bytes")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise Refusal("invalid_request", f"{file.name} is not UTF-8: save it as UTF-8") from None


def _print_verdict(kind: str, fields: Json, timeout: float | None) -> Json:
    parse_request(kind, fields)
    require_named_policy()
    return _print_reply(lambda client: getattr(client, kind)(**fields), timeout, timeout)


@click.command(help="Judge a message. Prints the verdict as JSON, and exits 0 whatever it says.")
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


@click.command(help=f"Judge an action. {_EXITS}")
@_json_option(required=True)
@_timeout_option
@config_option
def gate(body: str, timeout: float | None) -> None:
    exit_unless_allowed(_print_verdict("gate", _read_body(body), timeout))


@click.command(help=f"Answer a prompt. {_EXITS}")
@_json_option()
@click.option("--status", "approval_id", metavar="ID", help="Answer nothing: print how this prompt stands.")
@_timeout_option
@config_option
def confirm(body: str | None, approval_id: str | None, timeout: float | None) -> None:
    if body is not None and approval_id is None:
        exit_unless_allowed(_print_verdict("confirm", _read_body(body), timeout))
    elif approval_id is not None and body is None:
        exit_unless_allowed(_print_reply(lambda client: client.approval(approval_id), timeout, timeout))
    else:
        raise click.UsageError("give either --json or --status")


@click.command()
@config_option
def health() -> None:
    """Exit 0 only when verdicts can be given."""
    _print_reply(AsyncClient.health, HEALTH_SECONDS, turn_seconds=None)
