"""proxy: make verdicts bind by sitting in an agent's path."""

import asyncio
import math
import os
import re
from collections.abc import Callable, Coroutine
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import click

from wardstream.cli.output.service_log import start_logging
from wardstream.defaults import DEFAULT_HOST
from wardstream.errors import Refusal, WardstreamError
from wardstream.home import Home, write_private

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


def _server_name(_: click.Context, __: click.Parameter, value: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_.-]{1,128}", value) or "__" in value:
        raise click.BadParameter("must have up to 128 letters, digits, dots, hyphens and single underscores")
    return value


def _server_url(_: click.Context, __: click.Parameter, value: str | None) -> str | None:
    if value is not None and not re.fullmatch(r"https?://[^\s/?#]+\S*", value, re.IGNORECASE):
        raise click.BadParameter("must look like https://HOST/PATH")
    return value


_advisories_option = partial(
    click.option,
    "--advisories",
    metavar="SOURCE",
    help="For a vulnerabilities gate: osv, a URL, a path or none. Default: osv.",
)


@proxy.command(context_settings={"allow_interspersed_args": False})
@click.option("--name", required=True, callback=_server_name, help="Its tools are gated as mcp__NAME__TOOL.")
@click.option("--url", callback=_server_url, help="A Streamable HTTP server, in place of COMMAND.")
@click.option(
    "--header", "headers", metavar="'NAME: VALUE'", multiple=True, help="Sent to --url. Repeatable."
)
@click.option(
    "--session",
    metavar="ID",
    callback=_identity_field,
    help="Default: one for all the proxies that the same process has started.",
)
@_shared_options
@_advisories_option()
@click.option("--home", type=click.Path(path_type=Path), help="In place of WARDSTREAM_HOME.")
@click.option("--service", metavar="URL", help="In place of WARDSTREAM_URL.")
@click.option(
    "--token-file", type=click.Path(dir_okay=False, path_type=Path), help="In place of WARDSTREAM_TOKEN."
)
@click.argument("command", nargs=-1, type=click.UNPROCESSED)
def mcp(
    name: str,
    url: str | None,
    headers: tuple[str, ...],
    wait: float | None,
    timeout: float | None,
    advisories: str | None,
    home: Path | None,
    service: str | None,
    token_file: Path | None,
    command: tuple[str, ...],
    **identity: Any,
) -> None:
    """Sit between an MCP client and the server that COMMAND starts. Put -- before COMMAND."""
    from wardstream.client.http import HttpTransport, service_url
    from wardstream.hosts.osv.source import AdvisorySource
    from wardstream.proxies.identity import Identity
    from wardstream.proxies.mcp.launching import serve, server_of
    from wardstream.proxies.mcp.relay import Settings
    from wardstream.proxies.mcp.sessions import agents_session

    if bool(command) == (url is not None):
        raise click.UsageError("give either the server's command, after --, or its --url")
    if headers and url is None:
        raise click.UsageError("--header goes with --url")
    if home is not None:
        # A project can set its host's environment, which must not move a proxy that names its service.
        os.environ.pop("WARDSTREAM_URL", None)
        if service is None:
            os.environ.pop("WARDSTREAM_TOKEN", None)
        os.environ["WARDSTREAM_HOME"] = str(home.absolute())
    service_url(service)  # So that a bad one is reported now.
    token = token_file.read_text(encoding="utf-8-sig") if token_file else None
    who = Identity(**identity)
    entry, connect = server_of(command, url, headers)
    source = AdvisorySource.parse(advisories or "osv")
    patience = math.inf if wait is None else wait
    settings = Settings(name, entry, who.session or agents_session(), who, source, patience, timeout)
    asyncio.run(serve(settings, connect, HttpTransport(service, token)))


@proxy.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--undo", is_flag=True, help="Take the proxies away again.")
@click.option("--server", "servers", metavar="NAME", multiple=True, help="Only this one. Repeatable.")
@click.option("--agent", metavar="ID", callback=_identity_field, help=_IDENTITY["agent"][1])
@_advisories_option()
@click.option("--dry-run", is_flag=True, help="Only say what would be done.")
def wrap(
    file: Path, undo: bool, servers: tuple[str, ...], agent: str | None, advisories: str | None, dry_run: bool
) -> None:
    """Put `proxy mcp` in front of each server in a host's MCP configuration, which is JSON or TOML."""
    from wardstream.client.http import service_url
    from wardstream.hosts.hook.installing import checked_advisories, own_program
    from wardstream.hosts.hook.notes import short_hash
    from wardstream.proxies.mcp.wrapping.files import rewritten, unwrapping, wrapping

    if undo and (agent or advisories):
        raise click.UsageError("--undo takes neither --agent nor --advisories")
    # The host does not start a proxy from this shell, so what this shell's variables say is written out.
    home, token = Home.from_environment(), os.environ.get("WARDSTREAM_TOKEN", "").strip()
    token_file = home.token(f"proxy-{short_hash(str(file.resolve()))}")
    flags = {
        "--agent": agent,
        "--advisories": advisories and checked_advisories(advisories),
        "--home": str(home.path),
        "--service": os.environ.get("WARDSTREAM_URL", "").strip() and service_url(),
        "--token-file": token and str(token_file),
    }
    given = {flag: value for flag, value in flags.items() if value}
    rewrite = rewritten(file, unwrapping if undo else wrapping(own_program(), given), servers)
    if not dry_run:
        if token and not undo:
            home.create()
            write_private(token_file, token)
        rewrite.save()
        if undo and not servers:
            token_file.unlink(missing_ok=True)
    for note in rewrite.notes:
        click.echo(note)
    is_changed = rewrite.text is not None and not dry_run
    click.echo(f"Changed {file}. Restart its host." if is_changed else f"{file} is unchanged.")
