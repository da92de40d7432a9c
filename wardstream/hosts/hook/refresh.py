"""Gathering a scope's evidence, with the host's own inventory, and handing it to the service."""

import time
from collections.abc import Callable

from filelock import FileLock

from wardstream.errors import WardstreamError
from wardstream.hosts.hook.link import Link, Outage, Unjudgeable
from wardstream.hosts.hook.options import Options
from wardstream.hosts.hook.scope import REFRESH_SECONDS, file_state, note_name, scope_id
from wardstream.hosts.osv.source import AdvisorySource
from wardstream.topics.components import Bundle
from wardstream.topics.encoding import Json, json_digest

PAUSE_SECONDS = 30
"""After a failure, or a look that found nothing new: a host may rewrite a watched file all the time."""
ASK_SECONDS = 20
TRIES = 3

Gather = Callable[[str, AdvisorySource, Bundle | None], tuple[Bundle, list[str]]]
"""From a project and its last bundle, the new one and the paths whose change would outdate it."""


def refresh(project: str, options: Options, gather: Gather, *, wait: float = 0) -> Json:
    """The scope's note, which holds `error` if the last evidence had to stay."""
    notes, link = options.notes, Link(options)
    scope = scope_id(project, link, options)
    name = note_name(scope)
    notes.create()
    with FileLock(notes.path(f"{name}.lock"), timeout=wait, mode=0o600):
        note: Json = (
            {"policy_revision": None, "watched": {}} | notes.load(name) | {"error": None, "pause_until": 0}
        )
        try:
            note |= _gather_and_send(project, scope, options, link, gather)
        except (WardstreamError, Outage, Unjudgeable) as error:
            note |= {"error": str(error), "pause_until": time.time() + PAUSE_SECONDS}
        notes.save(name, note | {"checked_at": time.time()})
        notes.remove(f"{name}.claim")
    return note


def evidence_status(scope: str, link: Link) -> Json:
    return link.ask("evidence/status", {"scope": scope}, time.monotonic() + ASK_SECONDS)


def _gather_and_send(project: str, scope: str, options: Options, link: Link, gather: Gather) -> Json:
    notes, status = options.notes, evidence_status(scope, link)
    note = {"policy_revision": status["policy_revision"]}
    if not status["governs_components"]:
        return note | {"watched": {}}  # Nothing is read or looked up for a policy that has no use for it.
    kept = f"{note_name(scope)}.bundle"
    advisories = AdvisorySource.parse(options.advisories)
    if advisories.kind == "api" and not status.get("needs_advisories", True):
        advisories = AdvisorySource()  # A query tells the server what is installed here.
    gathered, watched = _steady_evidence(gather, project, advisories, _bundle_in(notes.load(kept)))
    bundle, held = gathered.model_dump(), status["evidence"]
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
    if gathered.lookup == "failed":
        note |= {"error": "the advisories could not be looked up", "pause_until": time.time() + PAUSE_SECONDS}
    return note | {"watched": watched, "gaps": gathered.gaps}


def _steady_evidence(
    gather: Gather, project: str, advisories: AdvisorySource, previous: Bundle | None
) -> tuple[Bundle, Json]:
    """With the state of each watched file. What changed during the gathering may have been read half-way."""
    last = None
    for _ in range(TRIES):
        started_ns = time.time_ns()
        gathered, paths = gather(project, advisories, previous)
        watched = {path: file_state(path) for path in paths}
        unsteady = [path for path, state in watched.items() if state and state[-1] >= started_ns]
        # Two readings that agree are whole, even if a file is being rewritten for other reasons.
        if not unsteady or gathered.inventory_digest == last:
            return gathered, watched | dict.fromkeys(unsteady)
        last = gathered.inventory_digest
    raise WardstreamError("the configuration kept changing while it was being read")


def _bundle_in(note: Json) -> Bundle | None:
    try:
        return Bundle.model_validate(note)
    except ValueError:
        return None
