"""tools: the profiles that calls are judged by."""

import uuid

import click

from wardstream.cli.commands.tables import agent_option, limit_option, listed
from wardstream.cli.options.config import config_option
from wardstream.cli.options.connection import call_as_operator
from wardstream.cli.output.terminal import json_flag, print_rows
from wardstream.config.drafts import draft_of
from wardstream.errors import WardstreamError
from wardstream.topics.encoding import Json

_find_option = click.option("--find", metavar="TEXT", help="Only those whose name or agent holds this text.")


@click.group()
def tools() -> None:
    """Tools' profiles: written, built in, or inferred from what agents registered."""


@tools.command("list")
@agent_option
@_find_option
@limit_option
@click.option("--built-in", is_flag=True, help="Also the built-in profiles that no agent has registered.")
@json_flag
@config_option
def list_tools(agent: str | None, find: str | None, limit: int | None, built_in: bool, as_json: bool) -> None:
    """List each profile with its origin and reasons."""
    rows = listed("tools", agent, limit, find=find, built_in="true" if built_in else None)
    print_rows(
        rows if as_json else [*map(_for_people, rows)],
        as_json=as_json,
        when_empty="No tool is registered, and the policy has no profile.",
    )


@tools.command()
@agent_option
@_find_option
@config_option
def draft(agent: str | None, find: str | None) -> None:
    """Print the inferred profiles as YAML, to edit and put in the policy."""
    click.echo(draft_of(listed("tools", agent, find=find)), nl=False)


@tools.command()
@click.argument("name")
@agent_option
@config_option
def forget(name: str, agent: str | None) -> None:
    """Remove a registered tool, so that its next definition is judged by itself."""
    agents = [
        row["agent_id"]
        for row in listed("tools", agent, find=name)
        if row["name"] == name and row["registered"]
    ]
    if not agents:
        raise WardstreamError(f"no agent has registered a tool {name!r}")
    if len(agents) > 1:
        raise WardstreamError(f"{len(agents)} agents have a tool {name!r}: choose one with --agent")
    fields = {"event_id": uuid.uuid4().hex, "agent_id": agents[0], "tool": name}
    click.echo(call_as_operator("POST", "/v1/tools/forget", fields)["explanation"])


def _for_people(row: Json) -> Json:
    roles = {key: [value] if isinstance(value, str) else value for key, value in row["profile"].items()}
    roles = {key: value for key, value in roles.items() if value and key != "optional"}
    if "remembers" in roles:
        roles["remembers"] = [row["profile"]["remembers"]["name"]]
    changed = [f"it changed at {row['changed']}"] if row["changed"] else []
    return {
        **{name: row[name] for name in ("agent_id", "name", "origin")},
        "action_type": row["action_type"] or "by each call",
        "risk": row["risk_level"],
        "arguments": " ".join(
            key if names is True else f"{key}={','.join(names)}" for key, names in roles.items()
        ),
        "reasons": "; ".join([*row["reasons"], *changed]),
    }
