"""hook and hooks: wardstream inside an agent's host."""

import json
import time
from pathlib import Path

import click

from wardstream.cli.hook_process import run_hook
from wardstream.cli.output.terminal import json_flag, printable
from wardstream.errors import WardstreamError
from wardstream.hosts.claude_code import settings
from wardstream.hosts.claude_code.installer import ClaudeCodeInstaller
from wardstream.hosts.claude_code.inventory.refresh import gather_project
from wardstream.hosts.codex.installer import CodexInstaller
from wardstream.hosts.gemini.installer import GeminiInstaller
from wardstream.hosts.hook.installer import Installer
from wardstream.hosts.hook.installing import options_to_install, remove_token
from wardstream.hosts.hook.options import DEFAULT_WAIT_SECONDS, LONGEST_SECONDS, ON_FAILURE, SEND
from wardstream.hosts.hook.refresh import refresh as refresh_scope
from wardstream.hosts.hook.status import hook_status
from wardstream.hosts.openclaw.installer import OpenClawInstaller
from wardstream.hosts.opencode.installer import OpencodeInstaller
from wardstream.topics.encoding import Json

REFRESH_TURN_SECONDS = 400
INSTALLERS: dict[str, Installer] = {
    "claude-code": ClaudeCodeInstaller(),
    "codex": CodexInstaller(),
    "gemini": GeminiInstaller(),
    "opencode": OpencodeInstaller(),
    "openclaw": OpenClawInstaller(),
}

host_option = click.option(
    "--host",
    type=click.Choice(list(INSTALLERS)),
    default="claude-code",
    show_default=True,
    callback=lambda _context, _option, name: INSTALLERS[name],
    help="The program that runs the agent.",
)
place_option = click.option(
    "--scope",
    "place",
    type=click.Choice(settings.PLACES),
    default="user",
    show_default=True,
    help="Which settings file.",
)
project_option = click.option(
    "--project",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    default=".",
    envvar="CLAUDE_PROJECT_DIR",
    help="The project's root. Default: the working folder.",
)


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("arguments", nargs=-1, metavar="claude-code|codex|gemini")
def hook(arguments: tuple[str, ...]) -> None:
    """Answer one of a host's hook events from stdin.

    `hooks install` writes this command and its flags: --on-failure, --send, --agent, --advisories, --wait, --home,
    --url and --token-file. --seconds bounds how long it takes.
    """
    run_hook(list(arguments))


@click.group()
def hooks() -> None:
    """wardstream's hooks in an agent's host."""


def _path_of(host: Installer, place: str, project: Path) -> Path:
    if place not in host.places:
        raise click.UsageError(f"--scope must be {' or '.join(host.places)} for {host.title}")
    return host.path(place, project)


@hooks.command()
@host_option
@place_option
@project_option
@click.option(
    "--on-failure",
    type=click.Choice(ON_FAILURE),
    help="When there is no verdict. Default: ask; with `--send selectors`, continue.",
)
@click.option(
    "--send",
    type=click.Choice(SEND),
    help="`selectors` runs admission alone, and sends names only. Default: all.",
)
@click.option("--agent", metavar="ID", help="The agent_id. Default: the token's, else `default`.")
@click.option(
    "--advisories",
    metavar="SOURCE",
    help="osv (the default), none, a URL, or a folder or zip of OSV records.",
)
@click.option(
    "--wait",
    type=click.IntRange(0, LONGEST_SECONDS),
    metavar="SECONDS",
    help=f"In Codex and Gemini CLI, how long a held call waits for an approver. Default: {DEFAULT_WAIT_SECONDS}.",
)
def install(host: Installer, place: str, project: Path, wait: int | None, **choices: str | None) -> None:
    """Add the hook, keeping all other settings. A repeat keeps the choices that it does not name."""
    path = _path_of(host, place, project)
    if wait is not None and not host.takes_wait:
        raise click.UsageError(f"{host.title} takes no --wait")
    options = options_to_install(
        path, host.options_in(path), wait=None if wait is None else str(wait), **choices
    )
    changed = host.install(path, options)
    if changed:
        options.notes.save("installed", {"at": time.time()})
    in_force = options.on_failure
    click.echo(f"{'Installed' if changed else 'Already installed'} in {path}, with on_failure {in_force}.")
    if changed and host.users_step:
        click.echo(host.users_step)
    flag = "" if options.host.name == "claude-code" else f" --host {options.host.name}"
    click.echo(
        f"Keep `wardstream serve` running, start {host.title} anew, and then see `wardstream hooks status{flag}`."
    )


@hooks.command()
@host_option
@place_option
@project_option
def uninstall(host: Installer, place: str, project: Path) -> None:
    """Remove the hook, keeping all other settings."""
    path = _path_of(host, place, project)
    remove_token(path, host.options_in(path))
    click.echo(f"Removed from {path}." if host.uninstall(path) else f"{path} has no wardstream hook.")


@hooks.command()
@project_option
def refresh(project: Path) -> None:
    """Gather the project's evidence now. The hook also does so by itself."""
    options = settings.installed_options(project)
    note = refresh_scope(str(project), options, gather_project, wait=REFRESH_TURN_SECONDS)
    if note["error"]:
        raise WardstreamError(note["error"])
    click.echo("The evidence is current." if note["watched"] else "The policy says nothing of components.")


@hooks.command()
@host_option
@project_option
@json_flag
def status(host: Installer, project: Path, as_json: bool) -> None:
    """Say whether the hook is at work, and exit 1 if that cannot be shown."""
    found = hook_status(project, host.installation(project))
    click.echo(json.dumps(found, indent=2) if as_json else "\n".join(_described(found)))
    click.get_current_context().exit(0 if found["working"] else 1)


def _described(found: Json) -> list[str]:
    call, error, age = found["last_call"], found["last_error"], found["evidence_age_seconds"]
    facts = {
        "installed in": ", ".join(found["installed_in"]),
        "service": found["service"],
        "on_failure": found["on_failure"],
        "send": found["send"],
        "desired revision": found["desired_revision"],
        "active revision": found["active_revision"],
        "evidence age": age is not None and _span(age),
        "last call seen": call and f"{call['event']}, {_span(time.time() - call['at'])} ago",
        "failures": str(found["failures"]),
        "last error": error and f"{error['cause']}, {_span(time.time() - error['at'])} ago",
    }
    return [
        "The hook is working." if found["working"] else "The hook is not shown to be working:",
        *(f"  - {printable(problem)}" for problem in found["problems"]),
        *(f"{name + ':':18}{printable(value or None)}" for name, value in facts.items()),
        *(f"advice: {printable(advice)}" for advice in found["advice"]),
        "not covered:",
        *(f"  - {printable(gap)}" for gap in found["coverage_gaps"]),
    ]


def _span(seconds: float) -> str:
    return (
        f"{seconds:.0f} s"
        if seconds < 120
        else f"{seconds / 60:.0f} min"
        if seconds < 7200
        else f"{seconds / 3600:.0f} h"
    )
