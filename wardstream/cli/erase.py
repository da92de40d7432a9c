"""erase: remove what the trail holds of one sender."""

import click

from wardstream.cli.common import config_option
from wardstream.cli.display import counted
from wardstream.cli.trail_access import ComplianceRequest, closing_line, lines_with_progress
from wardstream.errors import WardstreamError
from wardstream.topics.encoding import Json

_ON_KAFKA = """\
Kafka's copies go later:
- the input topics', within 80 minutes;
- the decision log's and its snapshots', within about 5 hours, if the workers run and no older prompt is pending;
- this request's salted hash of the sender, in 8 days."""


def _not_blank(_: click.Context, __: click.Parameter, value: str) -> str:
    if not value.strip():
        raise click.BadParameter("must not be blank")
    return value


@click.command()
@click.option("--source", required=True, metavar="ID", callback=_not_blank, help="The sender.")
@click.option("--reason", required=True, callback=_not_blank, help="Why. It is kept in the erasure's record.")
@click.option("--agent", metavar="ID", help="Only what this agent holds. Default: every agent.")
@config_option
def erase(source: str, reason: str, agent: str | None) -> None:
    """Erase the content of a sender's records, and its contact, prompts and learned rules.

    This cannot be undone; `wardstream logs --source ID` shows what would go. Every proof still verifies.
    """
    body = {"source_id": source, "reason": reason, "agent_id": agent}
    request = ComplianceRequest("/v1/erase", body, lambda desk: desk.erase(source, reason, agent))
    result = closing_line(lines_with_progress(request, "Erasing"), "erased")
    if not result["erasures"]:
        raise WardstreamError(_why_nothing(result, agent))
    places = ", ".join(f"record {place['seq']} of chain {place['chain']}" for place in result["erasures"])
    click.echo(
        f"Erased {counted(result['records'], 'record')} and the sender's state. The erasure is {places}."
    )
    click.echo(_unreached(result, agent))
    if result["on_kafka"]:
        click.echo(_ON_KAFKA)


def _remaining(result: Json, agent: str | None) -> str:
    whose = "another agent's, " * (agent is not None)
    return (
        f"the sender's content stays in {counted(result['remaining'], 'record')} ({whose}newer than this request, "
        "or unknown to this decision log), which `wardstream logs --source` lists"
    )


def _why_nothing(result: Json, agent: str | None) -> str:
    if result["remaining"]:
        return f"nothing is erased: {_remaining(result, agent)}"
    mentions = f"; the id is in {counted(result['mentions'], 'record')} of others" * bool(result["mentions"])
    return f"no record has that sender, or they are all erased already{mentions}"


def _unreached(result: Json, agent: str | None) -> str:
    remaining = f"- {_remaining(result, agent)};\n" * bool(result["remaining"])
    mentions, in_headers = counted(result["mentions"], "record"), counted(result["in_headers"], "record")
    return (
        f"It does not reach:\n{remaining}"
        f"- mentions in others' text and arguments, or in policy revisions: the id is in {mentions};\n"
        "- destinations in rules that were learned for others or for everyone (`wardstream allowlist list`);\n"
        f"- event, session and agent ids, which are permanent: it is in {in_headers};\n"
        "- earlier exports (`wardstream logs --event-type export` lists the signed ones), "
        "files from `logs --export`, and backups."
    )
