"""Whose components a call belongs to, and whether the evidence about them is due to be gathered again."""
# ruff: noqa: PTH116

from __future__ import annotations

import os
import sys
import time

from wardstream.hosts.hook import light
from wardstream.hosts.hook.link import Link
from wardstream.hosts.hook.notes import Notes, short_hash
from wardstream.hosts.hook.options import Options

TYPE_CHECKING = False
if TYPE_CHECKING:
    from wardstream.topics.encoding import Json

REFRESH_SECONDS = 3600
CLAIM_SECONDS = 10


def scope_id(project: str, link: Link, options: Options, *, enrols: bool = False) -> str:
    """Another server or token starts a new epoch, so that going back to an old one revives nothing.

    Only the hook enrols. A person who asks for the status with another token must not cost it its evidence.
    """
    notes = options.notes
    place = short_hash(os.uname().nodename, notes.home, options.host.installation(), project)
    name, credentials = f"enrolment-{place}", short_hash(link.url, link.token)
    enrolment = notes.load(name)
    if enrolment.keys() != {"credentials", "epoch"} or (enrols and enrolment["credentials"] != credentials):
        enrolment = {"credentials": credentials, "epoch": enrolment.get("epoch", 0) + 1}
        notes.save(name, enrolment)
    return short_hash(place, enrolment["credentials"], str(enrolment["epoch"]))


def note_name(scope: str) -> str:
    return f"scope-{scope}"


def file_state(path: str) -> list[int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return [status.st_ino, status.st_size, status.st_ctime_ns]


def is_newly_configured(scope: str, server: str, notes: Notes) -> bool:
    """Whether a file that has changed since the evidence was gathered names a server that the evidence lacks."""
    watched = notes.load(note_name(scope)).get("watched", {})
    changed = [
        path for path, state in watched.items() if path.endswith(".json") and file_state(path) != state
    ]
    if not (server and changed):
        return False
    known = notes.load(f"{note_name(scope)}.bundle").get("components", ())
    if any(component["name"] == server for component in known):
        return False
    return any(light.dumps(server, ensure_ascii=False) in notes.read(path) for path in changed)


def is_due(note: Json, reply: Json) -> bool:
    """`reply` is the latest verdict, which shows a new policy, or a service that has lost the evidence."""
    now = time.time()
    if not note or now < note["checked_at"]:
        return True
    # It may have a new gate, which blocks whatever has not been looked up.
    has_new_policy = reply.get("policy_revision", note["policy_revision"]) != note["policy_revision"]
    if now < note["pause_until"] and (note.get("error") or not has_new_policy):
        return False
    return bool(
        note.get("error")
        or now - note["checked_at"] > REFRESH_SECONDS
        or has_new_policy
        or (reply.get("admission") and not reply["admission"]["evidence"])
        or any(file_state(path) != state for path, state in note["watched"].items())
    )


def refresh_if_due(scope: str, project: str, reply: Json, options: Options) -> None:
    """In a process of its own, which nobody waits for."""
    notes, refresher = options.notes, options.host.refresher
    if not (refresher and project and is_due(notes.load(note_name(scope)), reply)):
        return
    claim = f"{note_name(scope)}.claim"
    if 0 <= time.time() - notes.load(claim).get("at", 0) < CLAIM_SECONDS:
        return
    if not notes.save(claim, {"at": time.time()}):
        return  # With nowhere to note the result, every call would start another.
    # -P keeps the project's own files, which the agent can write, off the import path.
    isolation = "-I" if sys.flags.isolated else "-EP" if sys.flags.ignore_environment else "-P"
    command = [sys.executable, isolation, "-m", refresher, project, *options.arguments]
    silence = [(os.POSIX_SPAWN_OPEN, descriptor, os.devnull, os.O_RDWR, 0) for descriptor in range(3)]
    os.posix_spawn(sys.executable, command, os.environ, file_actions=silence, setpgroup=0)
