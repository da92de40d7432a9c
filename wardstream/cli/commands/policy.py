"""policy: checking a policy, trying it on the past, and putting it in force."""

import json
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import wraps
from pathlib import Path
from typing import Any

import click

from wardstream.cli.options.config import config_option, config_option_given, config_path
from wardstream.cli.options.connection import call_as_operator, trail_lines
from wardstream.cli.options.times import moment, start_of_last
from wardstream.cli.output.streamed import with_progress
from wardstream.cli.output.terminal import counted, printable, table_line
from wardstream.config import read_config, vet, warn_of_flaws
from wardstream.config.suggested import suggested_text
from wardstream.errors import WardstreamError
from wardstream.home import Home
from wardstream.policy.document import AgentSection, Policy
from wardstream.topics.encoding import Json
from wardstream.topics.events import without_nulls
from wardstream.trail.answers import closing_line

_FILE = click.Path(dir_okay=False, path_type=Path)
_CHANGE_COLUMNS = {
    "time": 27,
    "session_id": 16,
    "subject": 20,
    "before": 11,
    "after": 11,
    "event_id": 32,
    "why": 0,
}


@click.group()
def policy() -> None:
    """The policy that decides."""


@policy.command()
@click.argument("file", type=_FILE, required=False)
@config_option
def check(file: Path | None) -> None:
    """Say whether FILE, or else the configuration file, is valid, and warn of what may never match."""
    path = file or config_path()
    if file and config_option_given() not in (None, file):
        raise click.UsageError("give FILE or --config, not two files")
    config = read_config(path)
    vet(config, path)
    levels: list[Policy | AgentSection] = [config, *config.agents.values()]
    parts = [
        counted(sum(len(level.tools) for level in levels), "tool profile"),
        counted(sum(len(level.rules) for level in levels), "rule"),
        *([counted(len(config.agents), "agent section")] if config.agents else []),
    ]
    click.echo(f"{path} is valid: {', '.join(parts)}, enforcement: {config.enforcement}.")
    if not config.audit.log_raw_input and (kept := "; ".join(dict.fromkeys(_always_kept(levels)))):
        click.echo(
            printable(f"Although log_raw_input is false, records keep what the policy asks for: {kept}.")
        )


def _always_kept(levels: list[Policy | AgentSection]) -> Iterator[str]:
    for level in levels:
        for wish in filter(None, (profile.remembers for profile in level.tools.values())):
            yield f"the facts {wish.name} ({', '.join([wish.key, *wish.fields])})"
        for rule in level.rules:
            summed = [rule.rate_limit.sum] if rule.rate_limit and rule.rate_limit.sum else []
            if names := {*(rule.uses.in_calls or ()), *summed}:
                yield f"the arguments that the rule {rule.id} counts ({', '.join(sorted(names))})"


@policy.command()
@click.argument("files", metavar="FILE...", type=_FILE, nargs=-1, required=True)
@click.option("--json", "as_json", is_flag=True, help="Print a line of JSON for each session.")
@config_option
def test(files: tuple[Path, ...], as_json: bool) -> None:
    """Play each FILE's example sessions, and compare the verdicts with those that it expects.

    The policy is that of --config, else the one that FILE names, else the configuration file's. It needs no
    service and records nothing. Exits 1 if a session fails, and 2 if a file cannot be used.
    """
    from wardstream.service.policy_tests.suites import Suite

    try:
        suites = [Suite(file, config_option_given(), Home.from_environment()) for file in files]
    except WardstreamError as error:
        raise click.UsageError(str(error)) from None
    tally: Counter[bool] = Counter()
    for suite in suites:
        for name, failure in suite.results():
            tally[failure is None] += 1
            if as_json:
                line = {"file": str(suite.path), "session": name, "failure": failure and failure._asdict()}
                click.echo(json.dumps(line))
            elif failure:
                click.echo(printable(f"FAILED {suite.path}: {name}"))
                click.echo(printable(f"  step {failure.step}, {failure.what}: {failure.cause}"))
    if not as_json:
        click.echo(f"{counted(tally[True], 'session')} passed, {tally[False]:,} failed.")
    if tally[False]:
        raise click.exceptions.Exit(1)


def _span_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options, and passes the command the request's fields as one `span`."""

    @click.option(
        "--last",
        callback=start_of_last,
        metavar="SPAN",
        help="Only the last 24h, 7d, and so on. Default: all.",
    )
    @click.option("--since", callback=moment, metavar="TIME", help="From this ISO 8601 time on.")
    @click.option("--agent", metavar="GLOB", help="Only this agent, or those that match: 'airline-*'.")
    @wraps(command)
    def within(last: datetime | None, since: datetime | None, agent: str | None, **arguments: Any) -> None:
        if last and since:
            raise click.UsageError("give --last or --since, not both")
        start = last or since
        span = {"since": start and start.isoformat(), "agents" if "*" in (agent or "") else "agent": agent}
        command(span=without_nulls(span), **arguments)

    return within


@policy.command()
@click.argument("file", type=_FILE)
@_span_options
@click.option(
    "--json", "as_json", is_flag=True, help="Print a line of JSON for each change, then the summary."
)
@config_option
def replay(file: Path, span: Json, as_json: bool) -> None:
    """Show what cannot be replayed under FILE's policy, then which recorded verdicts it would change."""
    config = read_config(file)
    warn_of_flaws(config, file)
    body = {"document": config.written_policy, **span}
    shifts: Counter[str] = Counter()
    line: Json = {}
    widths = list(_CHANGE_COLUMNS.values())
    # What is left out is known only at the end, and has to be read before the changes.
    with tempfile.TemporaryFile("w+", encoding="utf-8") as table:
        for line in with_progress("Replaying", trail_lines("POST", "/v1/policy/replay", body)):
            if as_json:
                click.echo(json.dumps(line))
            elif change := line.get("change"):
                if not shifts:
                    print(table_line([name.upper() for name in _CHANGE_COLUMNS], widths), file=table)
                print(table_line([change[name] for name in _CHANGE_COLUMNS], widths), file=table)
                shifts[f"{change['before']} -> {change['after']}"] += 1
        summary = closing_line([line], "summary")
        if not as_json:
            _print_left_out(summary)
            table.seek(0)
            for row in table:
                click.echo(row, nl=False)
            _print_summary(summary, shifts)


def _print_left_out(summary: Json) -> None:
    if not (total := sum(summary["not_replayed"].values())):
        return
    click.echo(
        f"Left out: {total:,} of {counted(total + summary['replayed'], 'verdict')}. Any of them might change too."
    )
    for reason, count in summary["not_replayed"].items():
        tools = (one for one in summary.get("tools_not_replayed", ()) if one["why"] == reason)
        named = ", ".join(f"{one['tool']} {one['count']:,}" for one in tools)
        click.echo(printable(f"  {count:,} not replayed: {reason}" + f" ({named})" * bool(named)))
    click.echo()


def _print_summary(summary: Json, shifts: Counter[str]) -> None:
    replayed, not_replayed = counted(summary["replayed"], "verdict"), sum(summary["not_replayed"].values())
    click.echo(f"{replayed} replayed, {summary['changed']:,} changed, {not_replayed:,} not replayed.")
    for shift, count in shifts.most_common():
        click.echo(f"  {count:,} {shift}")


@policy.command()
@_span_options
@click.option(
    "--unconfirmed", is_flag=True, help="Also list, as comments, destinations that nobody trusted gave."
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON instead of YAML.")
@config_option
def suggest(span: Json, unconfirmed: bool, as_json: bool) -> None:
    """Propose the profiles and allowed destinations that would remove most of the trail's holds."""
    found = closing_line(
        with_progress(
            "Replaying", trail_lines("POST", "/v1/policy/suggest", span | {"unconfirmed": unconfirmed})
        ),
        "suggested",
    )
    click.echo(json.dumps(found, indent=2) if as_json else suggested_text(found).rstrip())


@policy.command()
@click.argument("file", type=_FILE)
@config_option
def publish(file: Path) -> None:
    """Put FILE's policy in force on every partition, with no restart.

    A token that is bound to some agents publishes only their `agents:` sections.
    """
    config = read_config(file)
    if not config.model_fields_set:
        raise WardstreamError(f"{file} sets nothing; to publish the defaults, write `trust: {{}}` in it")
    vet(config, file)
    reply = call_as_operator(
        "POST", "/v1/policy", {"document": config.written_policy, "revision": config.revision}
    )
    for note in reply.get("notes", ()):
        click.echo(printable(note), err=True)
    click.echo(f"Policy revision {reply['policy_revision']} is in force.")
