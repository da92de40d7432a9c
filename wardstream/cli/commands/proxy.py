"""proxy: make verdicts bind by sitting in an agent's path."""

import asyncio
import math
from collections.abc import Callable, Coroutine
from contextlib import closing
from functools import partial
from typing import Any

import click

from wardstream.cli.output.service_log import start_logging
from wardstream.defaults import DEFAULT_HOST
from wardstream.errors import Refusal, WardstreamError
from wardstream.home import Home

_IDENTITY = {
    "agent": ("ID", "The agent_id. Default: default."),
    "channel": ("TYPE", "The user's channel_type. Default: the user is the owner."),
    "sender": ("ID", "The user's source_id."),
    "caller": ("JSON", "An object of what you have authenticated, for rules."),
    "workspace": ("FOLDER", "Where the agent works, and where its relative paths start."),
}


def _identity_field(_: click.Context, option: click.Parameter, value: str | None) -> object:
    from wardstream.proxies.identity import read_field

    try:
        return None if value is None else read_field(str(option.name), value, option.opts[0])
    except Refusal as refusal:
        raise click.UsageError(refusal.message) from None


def _seconds(_: click.Context, __: click.Parameter, value: float | None) -> float | None:
    if value is not None and not 0 <= value < math.inf:
        raise click.BadParameter("must be a number of seconds, 0 or more")
    return value


def _shared_options(command: Callable[..., None]) -> Callable[..., None]:
    """Those of `Identity`, and how long any proxy waits."""
    seconds = partial(click.option, type=float, metavar="SECONDS", callback=_seconds)
    command = seconds("--timeout", help="For a verdict. Default: 30, and more for a long text.")(command)
    command = seconds("--wait", help="For an approval. Default: until the prompt expires.")(command)
    for name, (metavar, text) in reversed(_IDENTITY.items()):
        command = click.option(f"--{name}", metavar=metavar, help=text, callback=_identity_field)(command)
    return command


def _run(work: Coroutine[Any, Any, None]) -> None:
    """On uvloop where that is installed, as it is with the full package."""
    try:
        from uvloop import new_event_loop
    except ImportError:
        asyncio.run(work)
    else:
        with asyncio.Runner(loop_factory=new_event_loop) as runner:
            runner.run(work)


def _upstream(_: click.Context, __: click.Parameter, value: str) -> str:
    from wardstream.proxies.llm.upstream import base_url

    try:
        return base_url(value)
    except WardstreamError as error:
        raise click.BadParameter(str(error)) from None


@click.group()
def proxy() -> None:
    """Enforce verdicts in any agent, by sitting in its path."""


@proxy.command()
@click.option(
    "--upstream",
    required=True,
    metavar="URL",
    callback=_upstream,
    help="The provider, such as https://api.openai.com. Each request's whole path is appended.",
)
@click.option("--port", required=True, type=click.IntRange(0, 65535), help="0 takes a free one.")
@click.option("--host", default=DEFAULT_HOST, show_default=True, help="The address to listen on.")
@_shared_options
@click.option(
    "--allow-provider-tool",
    "provider_tools",
    metavar="TYPE",
    multiple=True,
    help="Forward tools of this type, which the provider runs with no verdict. A glob; repeatable.",
)
@click.option("--exposed", is_flag=True, help="The system prompt may hold a stranger's words.")
def llm(
    upstream: str,
    port: int,
    host: str,
    wait: float | None,
    timeout: float | None,
    provider_tools: tuple[str, ...],
    exposed: bool,
    **identity: Any,
) -> None:
    """Sit between an agent and OpenAI's or Anthropic's API. The agent changes only its base URL."""
    from wardstream.client import AsyncClient
    from wardstream.client.http import service_token, service_url
    from wardstream.proxies.identity import Identity
    from wardstream.proxies.llm.memory import Memory
    from wardstream.proxies.llm.server import Proxy, Settings, serve

    if not host.strip():
        raise click.UsageError("--host must not be empty")
    service_url()  # So that a bad one is reported now.
    patience = math.inf if wait is None else wait
    settings = Settings(upstream, host, port, Identity(**identity), patience, provider_tools, exposed)
    start_logging(None)

    async def run() -> None:
        memory = Memory(Home.from_environment().llm_proxy_state, partial(service_token, None, "agent"))
        with closing(memory):
            async with AsyncClient(timeout=timeout) as client:
                await serve(Proxy(settings, client, memory), lambda url: click.echo(f"Listening on {url}"))

    _run(run())
