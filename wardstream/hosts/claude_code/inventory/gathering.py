"""Gathers a bundle in a throwaway process, so that no file or server can hold up the caller."""

import json
import subprocess
import sys
from dataclasses import asdict
from typing import NamedTuple

from wardstream.errors import WardstreamError
from wardstream.hosts.claude_code.inventory.scope import Scope
from wardstream.hosts.osv.source import AdvisorySource
from wardstream.topics.components import Bundle
from wardstream.topics.encoding import Json

DEADLINE_SECONDS = 120
"""Room for one of OSV's slowest answers after one that never came."""
# -P keeps the working folder, which is the agent's project, off the import path.
_WORKER = [sys.executable, "-P", "-m", "wardstream.hosts.claude_code.inventory.worker"]


class Evidence(NamedTuple):
    bundle: Bundle
    watched: list[str]


def gather(
    scope: Scope,
    advisories: AdvisorySource,
    deadline_seconds: float = DEADLINE_SECONDS,
    *,
    previous: Bundle | None = None,
    allow_partial: bool = False,
) -> Evidence:
    """Raises WardstreamError if there is no inventory.

    A lookup that fails or runs out of time still gives the inventory, with `lookup == "failed"`.
    Components whose packages are the same as in `previous` then keep the advisories that they had.

    A configuration file that cannot be read is an error, or with `allow_partial` a gap. Set that when
    there is no earlier bundle to keep, or one broken file leaves every component to the defaults.
    """
    job = {
        "scope": asdict(scope),
        "advisories": asdict(advisories),
        "previous": previous.model_dump() if previous else None,
        "allow_partial": allow_partial,
        "deadline_seconds": deadline_seconds,
    }
    try:
        ended = subprocess.run(
            _WORKER,
            input=json.dumps(job, default=str).encode(),
            capture_output=True,
            timeout=deadline_seconds,
        )
        output, silence = ended.stdout, f"its process ended with status {ended.returncode}"
    except subprocess.TimeoutExpired as timeout:
        output, silence = timeout.stdout or b"", f"it took more than {deadline_seconds:g} seconds"
    except OSError as error:
        output, silence = b"", f"its process did not start: {error.strerror}"
    # Each whole line is a report that supersedes the one before.
    lines = output.split(b"\n")[:-1]
    report: Json = json.loads(lines[-1]) if lines else {"error": silence}
    if "error" in report:
        raise WardstreamError(f"cannot take the inventory: {report['error']}")
    return Evidence(Bundle.model_validate(report["bundle"]), report["watched"])
