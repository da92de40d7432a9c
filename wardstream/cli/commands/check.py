"""check: a file of events through the pipeline."""

import asyncio
import json
import tempfile
from collections import Counter
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import IO

import click

from wardstream.cli.commands.verdicts import ask
from wardstream.cli.options.config import config_option
from wardstream.cli.options.connection import agent_client
from wardstream.cli.options.named_policy import require_named_policy
from wardstream.cli.options.output_paths import OutputPath
from wardstream.cli.output.terminal import counted, progress_bar
from wardstream.errors import NoVerdict, Refusal, WardstreamError
from wardstream.home import replacing
from wardstream.topics.encoding import Json, parse_object, to_json, utf8
from wardstream.topics.events import Envelope, without_nulls
from wardstream.topics.requests import parse_request

_KINDS = ("classify", "gate", "confirm")
# With no service, a long file lets other commands in this often.
HOLD_SECONDS = 5


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--output", type=OutputPath(), help="Write each verdict here, a line each.")
@config_option
def check(file: Path, output: Path | None) -> None:
    """Send a file of events through the pipeline, in order.

    Each line is a request as JSON, with `kind`: classify, gate or confirm. The verdicts are real and are
    recorded. Nothing is sent unless every line is valid. Exits 1 if an event was refused.
    """
    if output is not None and output.exists() and output.samefile(file):
        raise click.UsageError("--output would overwrite the file of events")
    require_named_policy(warn_on_kafka=True)
    with ExitStack() as stack:
        # A copy, since a pipe can be read only once.
        checked = stack.enter_context(tempfile.TemporaryFile())
        count = _validate(file, checked)
        checked.seek(0)
        verdicts = stack.enter_context(replacing(output)) if output else None
        outcomes, failure = asyncio.run(_send(map(json.loads, checked), count, verdicts))
    click.echo(f"{counted(outcomes.total(), 'event')} checked")
    for kind in _KINDS:
        if tally := [
            f"{total:,} {outcome}" for (of, outcome), total in sorted(outcomes.items()) if of == kind
        ]:
            click.echo(f"  {kind}: {', '.join(tally)}")
    if failure is not None:
        raise WardstreamError(f"{file}, {failure}")


def _validate(file: Path, checked: IO[bytes]) -> int:
    count = 0
    try:
        with file.open(encoding="utf-8-sig") as lines:
            for number, line in enumerate(lines, start=1):
                if line.strip():
                    checked.write(to_json([number, *_event_of(line)]) + b"\n")
                    count += 1
    except UnicodeDecodeError:
        raise WardstreamError(f"{file} is not UTF-8: save it as UTF-8; nothing was sent") from None
    except Refusal as refusal:
        hint = "; write one JSON object on each line" if refusal.code == "invalid_json" else ""
        raise WardstreamError(f"{file}, line {number}: {refusal.message}{hint}; nothing was sent") from None
    return count


def _event_of(line: str) -> tuple[str, Json]:
    fields = without_nulls(parse_object(utf8(line)))
    evident = "classify" if "text" in fields else "confirm" if "decision" in fields else "gate"
    kind = str(fields.get("kind", evident)).strip().lower()
    if kind not in _KINDS:
        raise Refusal("invalid_request", f"kind: must be one of {', '.join(_KINDS)}")
    # A line copied from a topic has an envelope, which the client makes anew.
    fields = {name: value for name, value in fields.items() if name not in Envelope.model_fields}
    parse_request(kind, fields)
    return kind, fields


async def _send(
    events: Iterable[tuple[int, str, Json]], count: int, verdicts: IO[str] | None
) -> tuple[Counter[tuple[str, str]], str | None]:
    """The tally of outcomes, and the first failure."""
    outcomes: Counter[tuple[str, str]] = Counter()
    failure = None
    async with await agent_client(hold_seconds=HOLD_SECONDS) as client:
        with progress_bar() as progress:
            for number, kind, fields in progress.track(events, total=count, description="Checking"):
                try:
                    reply = await ask(client, kind, fields)
                except Refusal as refusal:
                    if refusal.code in ("unauthorized", "forbidden"):
                        return outcomes, f"line {number}: {refusal}; the rest was not sent"
                    failure = failure or f"line {number} is the first that was refused: {refusal}"
                    reply = {"decision": "refused", "error": refusal.as_json()}
                except NoVerdict as error:
                    return outcomes, f"line {number}: {error}; the rest was not sent"
                outcomes[kind, reply.get("recommendation") or reply["decision"]] += 1
                if verdicts is not None:
                    verdicts.write(json.dumps({"line": number, **reply}) + "\n")
    return outcomes, failure
