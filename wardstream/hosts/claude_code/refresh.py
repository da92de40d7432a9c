"""Gathering a scope's evidence and handing it to the service. The hook starts this, and does not wait."""

import sys
import time
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from wardstream.errors import WardstreamError
from wardstream.hosts.claude_code.link import Link, Outage, Unjudgeable
from wardstream.hosts.claude_code.notes import Notes
from wardstream.hosts.claude_code.options import Options
from wardstream.hosts.claude_code.scope import (
    REFRESH_SECONDS,
    claude_json,
    config_root,
    file_state,
    note_name,
    scope_id,
)
from wardstream.hosts.inventory import AdvisorySource, Evidence, Scope, gather
from wardstream.topics.components import Bundle
from wardstream.topics.encoding import Json, json_digest

PAUSE_SECONDS = 30
"""After a failure, or a look that found nothing new: Claude Code rewrites one watched file all the time."""
ASK_SECONDS = 20
TRIES = 3


def refresh(project: str, options: Options, *, wait: float = 0) -> Json:
    """The scope's note, which holds `error` if the last evidence had to stay."""
    notes = Notes(options.home)
    link = Link(options, notes)
    scope = scope_id(project, link, notes)
    name = note_name(scope)
    notes.create()
    with FileLock(notes.path(f"{name}.lock"), timeout=wait, mode=0o600):
        note: Json = (
            {"policy_revision": None, "watched": {}} | notes.load(name) | {"error": None, "pause_until": 0}
        )
        try:
            note |= _gather_and_send(project, scope, options, link, notes)
        except (WardstreamError, Outage, Unjudgeable) as error:
            note |= {"error": str(error), "pause_until": time.time() + PAUSE_SECONDS}
        notes.save(name, note | {"checked_at": time.time()})
        notes.remove(f"{name}.claim")
    return note


def evidence_status(scope: str, link: Link) -> Json:
    return link.ask("evidence/status", {"scope": scope}, time.monotonic() + ASK_SECONDS)


def _gather_and_send(project: str, scope: str, options: Options, link: Link, notes: Notes) -> Json:
    status = evidence_status(scope, link)
    note = {"policy_revision": status["policy_revision"]}
    if not status["governs_components"]:
        return note | {"watched": {}}  # Nothing is read or looked up for a policy that has no use for it.
    kept = f"{note_name(scope)}.bundle"
    advisories = AdvisorySource.parse(options.advisories)
    if advisories.kind == "api" and not status.get("needs_advisories", True):
        advisories = AdvisorySource()  # A query tells the server what is installed here.
    evidence, watched = _steady_evidence(project, advisories, _bundle_in(notes.load(kept)))
    bundle, held = evidence.bundle.model_dump(), status["evidence"]
    if held and held["digest"] == json_digest(bundle) and held["age_seconds"] < REFRESH_SECONDS:
        note["pause_until"] = time.time() + PAUSE_SECONDS
    else:
        generation = held["generation"] + 1 if held else 1
        link.ask(
            "evidence",
            {"scope": scope, "generation": generation, "bundle": bundle},
            time.monotonic() + ASK_SECONDS,
        )
        notes.save(kept, bundle)
    if evidence.bundle.lookup == "failed":
        note |= {"error": "the advisories could not be looked up", "pause_until": time.time() + PAUSE_SECONDS}
    return note | {"watched": watched, "gaps": evidence.bundle.gaps}


def _steady_evidence(
    project: str, advisories: AdvisorySource, previous: Bundle | None
) -> tuple[Evidence, Json]:
    """With the state of each watched file. What changed during the gathering may have been read half-way."""
    scope = Scope(Path(config_root()), Path(project), Path(claude_json()))
    last = None
    for _ in range(TRIES):
        started_ns = time.time_ns()
        # With nothing to fall back on, one broken file must not leave every block list unenforced.
        evidence = gather(scope, advisories, previous=previous, allow_partial=previous is None)
        watched = {path: file_state(path) for path in evidence.watched}
        unsteady = [path for path, state in watched.items() if state and state[-1] >= started_ns]
        # Two readings that agree are whole, even if a file is being rewritten for other reasons.
        if not unsteady or evidence.bundle.inventory_digest == last:
            return evidence, watched | dict.fromkeys(unsteady)
        last = evidence.bundle.inventory_digest
    raise WardstreamError("the configuration kept changing while it was being read")


def _bundle_in(note: Json) -> Bundle | None:
    try:
        return Bundle.model_validate(note)
    except ValueError:
        return None


if __name__ == "__main__":
    with suppress(Timeout):  # Another refresh of this scope is under way.
        refresh(sys.argv[1], Options(sys.argv[2:]))
