"""contacts, sessions and allowlist: the tables that decide."""

import asyncio
import uuid
from urllib.parse import urlencode

import click

from wardstream.cli.options.config import config_option
from wardstream.cli.options.connection import call_as_operator, operator_calls
from wardstream.cli.options.exact_ids import refuse_pattern
from wardstream.cli.output.terminal import json_flag, print_rows, printable
from wardstream.errors import WardstreamError
from wardstream.policy.senders.ids import normalise_sender
from wardstream.topics.encoding import Json
from wardstream.topics.events import without_nulls
from wardstream.topics.limits import MOST_PAGE_ROWS

agent_option = click.option("--agent", metavar="ID", help="Only this agent. Default: any.")
limit_option = click.option(
    "--limit", type=click.IntRange(1), metavar="N", help="Only the first N. Default: all of them."
)
_find_option = click.option("--find", metavar="TEXT", help="Only those whose id or agent holds this text.")


def listed(name: str, agent: str | None, limit: int | None = None, **filters: str | None) -> list[Json]:
    """Page after page. Where `limit` leaves some out, it says so on stderr."""
    rows: list[Json] = []

    async def read_pages() -> Json:
        page: Json = {"next": None}
        async with operator_calls() as call:
            while True:
                size = MOST_PAGE_ROWS if limit is None else min(limit - len(rows), MOST_PAGE_ROWS)
                query = without_nulls({"agent_id": agent, "limit": size, "cursor": page["next"], **filters})
                page = await call("GET", f"/v1/{name}?{urlencode(query, errors='backslashreplace')}", None)
                rows.extend(page[name])
                if page.get("next") is None or len(rows) == limit:
                    return page

    if (last := asyncio.run(read_pages())).get("next") is not None:
        click.echo(f"The first {len(rows):,} of {last['total']:,}; leave out --limit for all.", err=True)
    refuse_pattern("agent", agent, lambda: any(row["agent_id"] == agent for row in rows))
    return rows


def _only_row(name: str, column: str, value: str, agent: str | None) -> Json:
    rows = [row for row in listed(name, agent, find=value) if row[column] == value]
    if not rows:
        raise WardstreamError(f"`wardstream {name} list` has no {column} {value!r}")
    if len(rows) > 1:
        raise WardstreamError(f"{len(rows)} agents have a {column} {value!r}: choose one with --agent")
    return rows[0]


def _edit(path: str, **fields: object) -> None:
    click.echo(call_as_operator("POST", path, {"event_id": uuid.uuid4().hex, **fields})["explanation"])


@click.group()
def contacts() -> None:
    """The senders that agents have heard from."""


@contacts.command("list")
@agent_option
@_find_option
@limit_option
@json_flag
@config_option
def list_contacts(agent: str | None, find: str | None, limit: int | None, as_json: bool) -> None:
    """List each sender with its status and counts."""
    print_rows(listed("contacts", agent, limit, find=find), as_json=as_json, when_empty="No contacts yet.")


@contacts.command("block")
@click.argument("source_id", metavar="ID")
@click.option("--agent", metavar="ID", help="Only for this agent. Default: each that has the contact.")
@config_option
def block_contact(source_id: str, agent: str | None) -> None:
    """Block a sender's messages and calls. With --agent, they need not have written yet."""
    _edit_contact("block", source_id, agent)


@contacts.command("trust")
@click.argument("source_id", metavar="ID")
@agent_option
@config_option
def trust_contact(source_id: str, agent: str | None) -> None:
    """Trust a sender: they need no promotion, and get the high-trust thresholds."""
    _edit_contact("trust", source_id, agent)


@contacts.command("reset")
@click.argument("source_id", metavar="ID")
@agent_option
@config_option
def reset_contact(source_id: str, agent: str | None) -> None:
    """Take back a block, trust or a promotion, so that the sender starts again."""
    _edit_contact("reset", source_id, agent)


def _edit_contact(action: str, source_id: str, agent: str | None) -> None:
    if not (name := normalise_sender(source_id)):
        raise click.UsageError("ID must not be blank")
    rows = [row for row in listed("contacts", None, find=name) if row["source_id"] == name]
    agents = [row["agent_id"] for row in rows]
    if agent is not None:
        refuse_pattern("agent", agent, lambda: agent in agents)
        agents = [agent]
    elif not agents:
        advice = "" if action == "reset" else f": to {action} them beforehand, give --agent"
        raise WardstreamError(f"no agent has the contact {name!r}{advice}")
    elif len(agents) > 1 and action != "block":
        raise WardstreamError(f"{len(agents)} agents have the contact {name!r}: choose one with --agent")
    for agent_id in agents:
        fields = {"event_id": uuid.uuid4().hex, "agent_id": agent_id, "source_id": name}
        reply = call_as_operator("POST", f"/v1/contacts/{action}", fields)
        click.echo(f"{printable(name)}, for agent {printable(agent_id)}: {reply['explanation']}")


@click.group()
def sessions() -> None:
    """Sessions and their marks."""


@sessions.command("list")
@agent_option
@click.option("--marked", is_flag=True, help="Only sessions that are elevated or mismatched.")
@_find_option
@limit_option
@json_flag
@config_option
def list_sessions(
    agent: str | None, marked: bool, find: str | None, limit: int | None, as_json: bool
) -> None:
    """List each session with the events that marked it."""
    rows = listed("sessions", agent, limit, find=find, marked="true" if marked else None)
    print_rows(rows, as_json=as_json, when_empty="No sessions.")


@sessions.command("clear")
@click.argument("session_id")
@agent_option
@click.option(
    "--seen", metavar="EVENT_ID", multiple=True, help="Keep each mark whose latest event is not one of these."
)
@config_option
def clear_session(session_id: str, agent: str | None, seen: tuple[str, ...]) -> None:
    """Remove a session's marks, after a false alarm."""
    agent_id = agent or _only_row("sessions", "session_id", session_id, None)["agent_id"]
    _edit("/v1/sessions/clear", agent_id=agent_id, session_id=session_id, seen=[*seen] or None)


@click.group()
def allowlist() -> None:
    """The rules that turn an answer into an allow."""


@allowlist.command("list")
@agent_option
@_find_option
@limit_option
@json_flag
@config_option
def list_rules(agent: str | None, find: str | None, limit: int | None, as_json: bool) -> None:
    """List the static and the learned rules."""
    print_rows(listed("allowlist", agent, limit, find=find), as_json=as_json, when_empty="No rules.")


@allowlist.command("revoke")
@click.argument("rule_id")
@agent_option
@config_option
def revoke_rule(rule_id: str, agent: str | None) -> None:
    """Remove a learned rule."""
    rule = _only_row("allowlist", "rule_id", rule_id, agent)
    if rule["source"] == "config":
        raise WardstreamError("that is a static rule: take it out of action_gating.static_rules")
    _edit("/v1/allowlist/revoke", agent_id=rule["agent_id"], rule_id=rule_id)
