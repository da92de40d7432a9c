"""webhook: alerts for a SOC."""

import asyncio
import json
import stat
import sys
import time

import click

from wardstream.cli.options.config import config_option, config_path, current_config
from wardstream.cli.output.terminal import counted, json_flag, print_rows
from wardstream.config.editing import save_setting
from wardstream.errors import WardstreamError
from wardstream.home import Home
from wardstream.sinks.clickhouse.pages import iso_time
from wardstream.sinks.webhook.attempts import Attempt
from wardstream.sinks.webhook.outlets import OutletName, outlet_for
from wardstream.sinks.webhook.sender import Sender
from wardstream.sinks.webhook.settings import origin_of, url_fault
from wardstream.sinks.webhook.signing import SECRET_VARIABLE, BadSecret, keys_from_environment, new_secret
from wardstream.sinks.webhook.state import DeliveryState, Progress, SetAside
from wardstream.streams.webhook.stage import is_sending
from wardstream.topics.encoding import Json

TABLE_ROWS = 20

_outlet_option = click.option(
    "--chat",
    "outlet",
    flag_value="chat",
    help="For the messages to Slack or Teams.",
    callback=lambda _, __, given: given or "webhook",
)


@click.group()
def webhook() -> None:
    """Send blocks, flags and pending approvals to a URL."""


@webhook.command()
@click.argument("url", required=False)
@config_option
def configure(url: str | None) -> None:
    """Set webhook.url in the configuration file. Leave URL out to keep it from the shell's history."""
    if url is None:
        url = click.prompt("URL", hide_input=True, err=True) if sys.stdin.isatty() else sys.stdin.readline()
    url = url.strip()
    if fault := url_fault(url):
        raise click.UsageError(f"the URL {fault}")
    path, home = config_path(), Home.from_environment()
    if path == home.config:
        home.create()
    save_setting(path, "webhook", "url", url)
    click.echo(f"Alerts go to {origin_of(url)}, as {path} now says.")
    if path != home.config and path.stat().st_mode & (stat.S_IRGRP | stat.S_IROTH):
        click.echo("Other users can read that file, which matters if the URL holds a secret.")
    try:
        keys_from_environment()
    except BadSecret as error:
        click.echo(f"{error}. Give the service and the receiver the same secret, such as this new one:")
        click.echo(f"  export {SECRET_VARIABLE}={new_secret()}")


@webhook.command()
@_outlet_option
@config_option
def test(outlet: OutletName) -> None:
    """Send one test alert from here."""
    settings = current_config().alerts_of(outlet)
    if (url := settings.url) is None:
        way = "set chat.url" if outlet == "chat" else "`wardstream webhook configure URL` turns it on"
        raise WardstreamError(f"the {outlet} is off: {way}")

    async def send() -> Attempt:
        async with Sender(url, outlet_for(settings).keys()) as sender:
            return await sender.send(outlet_for(settings).trial())

    attempt = asyncio.run(send())
    if not attempt.is_accepted:
        raise WardstreamError(f"the test alert was not accepted: {attempt.cause}")
    click.echo(f"{origin_of(url)} accepted the test alert ({attempt.cause}).")


@webhook.command()
@json_flag
@_outlet_option
@config_option
def status(as_json: bool, outlet: OutletName) -> None:
    """Show how delivery from this home stands, and what is set aside."""
    report = _report(current_config().alerts_of(outlet).url, Home.from_environment(), outlet)
    if as_json:
        click.echo(json.dumps(report, indent=2))
        return
    click.echo("\n".join(_summary(report, outlet)))
    if entries := report["set_aside"]:
        newest = f"; these are the newest {TABLE_ROWS}" if len(entries) > TABLE_ROWS else ""
        click.echo(f"\n{counted(len(entries), 'alert')} set aside{newest}:")
        print_rows(entries[-TABLE_ROWS:], as_json=False, when_empty="")


@webhook.command()
@_outlet_option
@config_option
def retry(outlet: OutletName) -> None:
    """Have the service send every alert that is set aside again, and try a receiver that answered 410."""
    path = Home.from_environment().delivery_state(outlet)
    with DeliveryState(path) as state:
        due = state.make_all_due(time.time()) if path.exists() else 0
        if path.exists() and state.forget_gone():
            click.echo("The receiver that answered 410 is tried again, from the first alert that waits.")
    click.echo(f"{counted(due, 'alert')} to be sent again.")


@webhook.command()
@_outlet_option
@config_option
def disable(outlet: OutletName) -> None:
    """Turn the webhook off. Alerts that are still waiting are dropped; their records stay in the trail."""
    if current_config().alerts_of(outlet).url is not None:
        save_setting(config_path(), outlet, "url", None)
    with DeliveryState(Home.from_environment().delivery_state(outlet)) as state:
        state.forget_cursors()
    click.echo(f"The {outlet} is off.")


def _report(url: str | None, home: Home, outlet: OutletName) -> Json:
    progress, cursors, entries = Progress(), {}, []
    if home.delivery_state(outlet).exists():
        with DeliveryState(home.delivery_state(outlet)) as state:
            progress, cursors, entries = state.progress(), state.cursors(), state.all_set_aside()
    return {
        "receiver": url and origin_of(url),
        "sending": is_sending(home, outlet),
        "accepted": progress.accepted,
        "accepted_at": _time(progress.accepted_at),
        "failure": progress.failure,
        "failing_since": _time(progress.failing_since),
        "lost_records": progress.lost,
        "cursors": [
            {"chain": chain, "seq": head.seq, "time": iso_time(head.time_us)}
            for chain, head in cursors.items()
        ],
        "set_aside": [_row(entry) for entry in entries],
    }


def _row(entry: SetAside) -> Json:
    return {
        "id": entry.id,
        "time": iso_time(entry.head.time_us),
        "chain": entry.head.chain,
        "seq": entry.head.seq,
        "cause": entry.cause,
        "tries": entry.tries,
        "next_try": _time(entry.due_at),
    }


def _summary(report: Json, outlet: OutletName) -> list[str]:
    if report["receiver"] is None:
        return [f"The {outlet} is off."]
    lines = [f"Alerts go to {report['receiver']}."]
    if not report["sending"]:
        lines.append("No service of this home is sending them now.")
    last = f", the last at {report['accepted_at']}" if report["accepted_at"] else ""
    lines.append(f"{counted(report['accepted'], 'alert')} accepted{last}.")
    if report["failure"]:
        lines.append(f"Failing since {report['failing_since']}: {report['failure']}.")
    if report["lost_records"]:
        lines.append(
            f"{counted(report['lost_records'], 'record')} not found in the archive: run `wardstream verify`."
        )
    return lines + [
        f"Chain {cursor['chain']} is dealt with up to record {cursor['seq']:,}, of {cursor['time']}."
        for cursor in report["cursors"]
    ]


def _time(seconds: float | None) -> str | None:
    return None if seconds is None else f"{iso_time(round(seconds * 1e6))[:19]}Z"
