"""Which exemption covers a text. A result's path is known from its call, so each call leaves a note."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from wardstream.policy.actions.calls import Call
from wardstream.policy.actions.profiles import profile_of
from wardstream.policy.document import Policy
from wardstream.policy.provenance.origins import DIGESTS_KEPT, Origins
from wardstream.policy.shell.locations import home_length, split
from wardstream.topics.encoding import Json
from wardstream.topics.requests import ClassifyRequest, GateRequest


class Relief(NamedTuple):
    exemption_id: str | None = None
    is_instruction_file: bool = False
    has_lapsed: bool = False
    """Its path would have counted, had the session not written there."""


def files_noted(request: GateRequest, call: Call, origins: Origins, policy: Policy) -> Json:
    """Of a call that may run."""
    addition: Json = {}
    if not origins.may_have_written_anywhere:
        marks = origins.digests(
            mark for path in call.files.changed for mark in _marks_of_change(path)
        ).split()
        if call.files.may_change_any or call.is_cut_short:
            addition["may_have_written_anywhere"] = True
        elif new := [f" {mark}" for mark in marks if mark not in origins.written]:
            addition["written"] = "".join(new)
    if request.tool is not None and request.call_id is not None:
        note = _note_of_read(request, call, origins, policy)
        if note is not None or origins.reads:
            key = _key(request.tool, request.call_id, origins)
            # A call id that is used again must not inherit the earlier call's path.
            if note is not None or key in origins.reads:
                addition["reads"] = {key: note}
    return addition


def relief_for(
    request: ClassifyRequest, text_sha256: str, origins: Origins, policy: Policy, *, is_result: bool
) -> Relief:
    tool = request.tool if is_result else None
    note = origins.reads.get(_key(tool, request.call_id, origins), {}) if tool and request.call_id else {}
    is_written = bool(note) and (
        origins.may_have_written_anywhere
        or origins.written.count(" ") >= DIGESTS_KEPT
        or any(mark in origins.written for mark in note["lapses_with"].split())
    )
    exemption = next(
        (
            one.id
            for one in policy.classifier.exempt
            if one.sha256 in (None, text_sha256)
            and (one.tool is None or (tool is not None and fnmatchcase(tool, one.tool)))
            and (
                one.path is None
                or (
                    one.path in note.get("paths", ())
                    and (not is_written or one.even_if_written or one.sha256)
                )
            )
        ),
        None,
    )
    is_lenient = policy.classifier.instruction_files.lenient and note.get("is_instruction_file", False)
    return Relief(exemption, is_lenient and not is_written, is_written)


def _note_of_read(request: GateRequest, call: Call, origins: Origins, policy: Policy) -> Json | None:
    path, classifier = call.files.read, policy.classifier
    if path is None:
        return None
    # An inferred profile does not show that the file is local: another argument may name anyone's repository.
    is_inferred = profile_of(request.tool, policy.tools) is None
    if is_inferred and sum(isinstance(leaf.value, str) for leaf in call.leaves) > 1:
        return None
    paths = [one.path for one in classifier.exempt if one.covers_path(path)]
    is_instruction_file = call.files.reads_instructions and classifier.instruction_files.lenient
    if not (paths or is_instruction_file):
        return None
    places = _with_folders(path)
    marks = [f"within {places[0]}", *(f"at {one}" for one in places)]
    return {"paths": paths, "is_instruction_file": is_instruction_file, "lapses_with": origins.digests(marks)}


def _marks_of_change(path: str) -> Iterator[str]:
    """It counts against a read of what is below it, and against a search of a folder above it."""
    itself, *folders = _with_folders(path)
    yield f"at {itself}"
    yield from (f"within {folder}" for folder in folders)


def _with_folders(path: str) -> list[str]:
    """In lower case, since some file systems ignore it. All homes are one, since `~` may be any of them."""
    parts = split(path.lower())
    home = home_length(parts)
    names = ["", *["~"] * bool(home), *parts[home:]]
    return ["/".join(names[:count]) for count in range(len(names), 0, -1)]


def _key(tool: str, call_id: str, origins: Origins) -> str:
    return origins.digest(repr((tool, call_id)))[1:]
