"""The command that an installer writes into a host's settings."""

import os
import site
import sys
from pathlib import Path

from wardstream.client.http import service_url
from wardstream.errors import WardstreamError
from wardstream.home import Home, write_private
from wardstream.hosts.hook.notes import Notes, short_hash
from wardstream.hosts.hook.options import Options
from wardstream.hosts.osv.source import AdvisorySource

AS_A_MODULE = ["-m", "wardstream"]


def own_program() -> list[str]:
    """By its full path and deaf to PYTHONPATH, since a project's settings can set the host's environment."""
    needs_user_site = site.ENABLE_USER_SITE and site.getusersitepackages() in sys.path
    return [sys.executable, "-EP" if needs_user_site else "-I", *AS_A_MODULE]


def options_to_install(
    settings_file: Path,
    before: Options,
    *,
    on_failure: str | None,
    send: str | None,
    agent: str | None,
    advisories: str | None,
    wait: str | None,
) -> Options:
    """A choice that is None stays as it was. A token in this shell's environment is saved to a file."""
    notes = Notes(str(Home.from_environment().path), before.host.notes_folder())
    # The host does not start the hook from this shell, so what this shell's variables say is written out.
    url = service_url() if os.environ.get("WARDSTREAM_URL") else before.url
    token_file = before.token_file if url == before.url else ""
    if token := os.environ.get("WARDSTREAM_TOKEN", "").strip():
        token_file = notes.path(_token_name(settings_file))
        notes.create()
        write_private(Path(token_file), token)
    flags = {
        "--send": send or before.send,
        "--on-failure": on_failure or before.chosen_on_failure,
        "--agent": agent or before.agent,
        "--advisories": checked_advisories(advisories) if advisories else before.advisories,
        "--wait": wait or before.wait,
        "--home": notes.home,
        "--url": url,
        "--token-file": token_file,
    }
    words = [word for flag, value in flags.items() if value for word in (flag, value)]
    return Options(before.host, [before.host.name, *words])


def remove_token(settings_file: Path, installed: Options) -> None:
    installed.notes.remove(_token_name(settings_file))


def _token_name(settings_file: Path) -> str:
    return f"{short_hash(str(settings_file))}.token"


def checked_advisories(choice: str) -> str:
    source = AdvisorySource.parse(choice)
    if source.kind == "records" and not Path(source.location).exists():
        raise WardstreamError(f"--advisories: {source.location} does not exist")
    return choice if choice == "osv" else str(source)
