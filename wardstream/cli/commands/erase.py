"""erase: remove what the trail holds of one sender or one session."""

import click

from wardstream.cli.options.config import config_option
from wardstream.cli.options.connection import trail_lines
from wardstream.cli.output.streamed import with_progress
from wardstream.cli.output.terminal import counted
from wardstream.errors import WardstreamError
from wardstream.topics.encoding import Json
from wardstream.trail.answers import closing_line

_ON_KAFKA = """\
Kafka's copies go later:
- the input topics', within 80 minutes;
- the decision log's and its snapshots', within about 5 hours, if the workers run and no older prompt is pending;
- this request's {request}, in 8 days."""
_ELSEWHERE = (
    "- earlier exports (`wardstream logs --event-type export` lists the signed ones), "
    "files from `logs --export`, and backups."
)


def _not_blank(_: click.Context, __: click.Parameter, value: str | None) -> str | None:
    if value is not None and not value.strip():
        raise click.BadParameter("must not be blank")
    return value


@click.command()
@click.option("--source", metavar="ID", callback=_not_blank, help="A sender, or a trusted receiver.")
@click.option("--session", metavar="ID", help="A whole session, whoever spoke in it.")
@click.option("--reason", required=True, callback=_not_blank, help="Why. It is kept in the erasure's record.")
@click.option("--agent", metavar="ID", help="Only what this agent holds. Default: every agent.")
@config_option
def erase(source: str | None, session: str | None, reason: str, agent: str | None) -> None:
    """Erase the content of a sender's records, or of a session's.

    With a sender go the calls and results of their sessions, and their contact, prompts and learned rules.
    If they are a trusted receiver, that trust goes, with the calls and results of the session that gave it.
    This cannot be undone; look first with `wardstream logs`. Every proof still verifies.
    It is refused if a legal hold keeps any of it.
    """
    if source is not None and session is None:
        result = _erase_sender(source, reason, agent)
    elif session is not None and source is None:
        result = _erase_session(session, reason, agent)
    else:
        raise click.UsageError("give either --source or --session")
    if result["on_kafka"]:
        click.echo(_ON_KAFKA.format(request="salted hash of the sender" if source else "hash of the session"))


def _erase_sender(source: str, reason: str, agent: str | None) -> Json:
    result = _erased({"source_id": source, "reason": reason, "agent_id": agent})
    remaining = _remaining(result, "sender", "--source", agent)
    if not result["erasures"]:
        mentions = f"; the id is in {counted(result['mentions'], 'record')} of others" * bool(
            result["mentions"]
        )
        raise WardstreamError(_why_nothing(remaining, "sender") + mentions * (not remaining))
    click.echo(
        f"Erased {counted(result['records'], 'record')} and the sender's state, with the calls and results of "
        f"{counted(result['sessions'], 'session')}. {_places(result)}"
    )
    if result.get("receivers"):
        click.echo(f"It took {counted(result['receivers'], 'trusted receiver')} with that address.")
    if result.get("unblocked"):
        click.echo(
            "An approver had blocked the sender. That is erased too, so their messages are judged again."
        )
    if result.get("naming"):
        click.echo(
            f"It took {counted(result['naming'], 'record')} of searches and released holds that named them."
        )
    mentions, in_headers = counted(result["mentions"], "record"), counted(result["in_headers"], "record")
    _say_unreached(
        remaining,
        "the owner's messages and other senders' records in those sessions, which `erase --session` removes",
        f"mentions in others' text and arguments, or in policy revisions: the id is in {mentions} "
        "(`wardstream logs --subject`)",
        "destinations in rules that were learned for others or for everyone (`wardstream allowlist list`)",
        f"event, session and agent ids, which are permanent: it is in {in_headers}",
    )
    return result


def _erase_session(session: str, reason: str, agent: str | None) -> Json:
    result = _erased({"session_id": session, "reason": reason, "agent_id": agent})
    remaining = _remaining(result, "session", "--session", agent)
    if not result["erasures"]:
        raise WardstreamError(_why_nothing(remaining, "session"))
    click.echo(
        f"Erased {counted(result['records'], 'record')} of {counted(result['sessions'], 'session')}. {_places(result)}"
    )
    _say_unreached(
        remaining,
        "its senders' contacts and other sessions, which `erase --source` removes",
        "rules that were learned and receivers that were trusted in it (`wardstream allowlist list`, `receivers list`)",
        "its marks, and event, session and agent ids, which are permanent",
    )
    return result


def _erased(order: Json) -> Json:
    return closing_line(with_progress("Erasing", trail_lines("POST", "/v1/erase", order)), "erased")


def _places(result: Json) -> str:
    places = ", ".join(f"record {place['seq']} of chain {place['chain']}" for place in result["erasures"])
    return f"The erasure is {places}."


def _remaining(result: Json, whose: str, option: str, agent: str | None) -> str:
    if not result["remaining"]:
        return ""
    of_another = "another agent's, " * (agent is not None)
    return (
        f"the {whose}'s content stays in {counted(result['remaining'], 'record')} ({of_another}newer than this "
        f"request, or unknown to this decision log), which `wardstream logs {option}` lists"
    )


def _why_nothing(remaining: str, what: str) -> str:
    if remaining:
        return f"nothing is erased: {remaining}"
    return f"no record has that {what}, or they are all erased already"


def _say_unreached(*things: str) -> None:
    click.echo("It does not reach:\n" + "".join(f"- {thing};\n" for thing in things if thing) + _ELSEWHERE)
