"""classify, gate, confirm and health, as a client of the running service."""

import asyncio
import json
import sys

import click

from wardstream.cli.common import config_option
from wardstream.cli.connect import agent_client
from wardstream.client import AsyncClient
from wardstream.errors import Refusal
from wardstream.topics import limits
from wardstream.topics.encoding import Json, parse_object, utf8
from wardstream.topics.events import without_nulls
from wardstream.topics.requests import parse_request

HEALTH_SECONDS = 8


async def ask(client: AsyncClient, kind: str, fields: Json) -> Json:
    verdict: Json = (await getattr(client, kind)(**fields)).model_dump()
    return verdict


def _verdict_command(kind: str, summary: str) -> click.Command:
    @click.command(kind, help=f"{summary} Prints the verdict as JSON, and exits 0 whatever it says.")
    @click.option(
        "--json", "body", required=True, metavar="JSON", help="The request, or - to read it from stdin."
    )
    @click.option(
        "--timeout", type=click.FloatRange(0, min_open=True), help="Seconds to wait for the verdict."
    )
    @config_option
    def command(body: str, timeout: float | None) -> None:
        data = sys.stdin.buffer.read(limits.EVENT_SIZE + 1) if body == "-" else utf8(body)
        if len(data) > limits.EVENT_SIZE:
            raise Refusal("too_large", f"the request is over the limit of {limits.EVENT_SIZE:,} bytes")
        fields = without_nulls(parse_object(data))
        parse_request(kind, fields)

        async def run() -> Json:
            async with agent_client(timeout) as client:
                return await ask(client, kind, fields)

        click.echo(json.dumps(asyncio.run(run())))

    return command


classify = _verdict_command("classify", "Judge a message.")
gate = _verdict_command("gate", "Judge an action.")
confirm = _verdict_command("confirm", "Answer a prompt.")


@click.command()
@config_option
def health() -> None:
    """Exit 0 only when verdicts can be given."""

    async def run() -> Json:
        async with agent_client(HEALTH_SECONDS) as client:
            return (await client.health()).model_dump()

    click.echo(json.dumps(asyncio.run(run())))
