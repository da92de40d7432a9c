"""approvals: the prompts that are waiting for a person."""

import json
import textwrap
import uuid
from urllib.parse import quote

import click

from wardstream.cli.commands.receivers import described, print_answer
from wardstream.cli.commands.tables import agent_option, limit_option, listed
from wardstream.cli.commands.verdicts import exit_unless_allowed
from wardstream.cli.options.config import config_option
from wardstream.cli.options.connection import call_as_operator
from wardstream.cli.output.terminal import json_flag, printable
from wardstream.topics.encoding import Json

VALUE_SHOWN = 2000


@click.group()
def approvals() -> None:
    """Prompts that wait for a person. These need the approver role."""


@approvals.command("list")
@agent_option
@limit_option
@json_flag
@config_option
def list_approvals(agent: str | None, limit: int | None, as_json: bool) -> None:
    """Show each pending prompt with its call, why it was held, and what has changed since."""
    rows = listed("approvals", agent, limit)
    if as_json:
        click.echo(json.dumps(rows, indent=2))
    else:
        click.echo("\n\n".join(map(_described, rows)) or "No prompt is waiting.")


def _described(row: Json) -> str:
    lines = {
        "why": row["explanation"],
        "asked by": f"{_asker(row)}, in session {row['session_id']} of {row['agent_id']}",
        "expires": row["expires"],
        "described as": row["description"],
    }
    shown = [f"{name}: {_cut(value)}" for name, value in lines.items() if value]
    shown += [
        f"{'BLOCKED NOW' if change['code'] == 'blocked' else 'CHANGED SINCE'}: {_cut(change['text'])}"
        for change in row["changes"]
    ]
    shown += [
        f"no trusted origin: {_cut(one['address'] or '(not kept)')}, in {_cut(one['argument'] or 'the call')}"
        for one in row.get("unknown", ())
    ]
    shown += [f"--trust-receiver would trust: {described(one)}" for one in row.get("receivers", ())]
    # Each argument by itself, so that a long one cannot push the receiver out of sight.
    for name, value in (row["arguments"] or {}).items():
        shown.append(f"  {_cut(name)} = {_cut(json.dumps(value, ensure_ascii=False))}")
    heading = f"{row['approval_id']}  {printable(row['tool'] or row['action_type'])} ({row['risk']} risk)"
    return "\n".join([click.style(heading, bold=True), textwrap.indent("\n".join(shown), "  ")])


def _asker(row: Json) -> str:
    nameless = {"tool_result": "a tool's output", "unstated": "an unknown sender"}.get(
        row["channel"], "the owner"
    )
    return (row["source_id"] or nameless) + (" (presumed)" if row["is_asker_presumed"] else "")


def _cut(text: str) -> str:
    hidden = len(text) - VALUE_SHOWN
    return printable(text[:VALUE_SHOWN]) + (
        f" [{hidden:,} MORE CHARACTERS: see --json]" if hidden > 0 else ""
    )


@approvals.command()
@click.argument("approval_id")
@click.option("--always", is_flag=True, help="Also learn a rule, where the policy lets one be learned.")
@click.option(
    "--trust-receiver", is_flag=True, help="Also trust its unknown receivers, until they are revoked."
)
@config_option
def approve(approval_id: str, always: bool, trust_receiver: bool) -> None:
    """Let that one call go ahead.

    The call is judged again. If it is blocked by now, this exits 4. If it is held on worse grounds than
    before, this shows them and exits 3: approve once more to accept them.
    """
    if always and trust_receiver:
        raise click.UsageError("give either --always or --trust-receiver")
    decision = "always_allow" if always else "trust_receiver" if trust_receiver else "approve"
    exit_unless_allowed(_answer(approval_id, decision))


@approvals.command()
@click.argument("approval_id")
@click.option("--reason", help="Why. It goes to the record and to the agent.")
@config_option
def deny(approval_id: str, reason: str | None) -> None:
    """Refuse the call."""
    _answer(approval_id, "deny", reason)


def _answer(approval_id: str, decision: str, reason: str | None = None) -> Json:
    path = f"/v1/approvals/{quote(approval_id, safe='', errors='replace')}/answer"
    fields = {"event_id": uuid.uuid4().hex, "decision": decision, "reason": reason}
    verdict: Json = call_as_operator("POST", path, fields)
    print_answer(verdict)
    return verdict
