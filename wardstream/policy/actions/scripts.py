"""A call that runs a file which its session wrote is judged by what was written."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from posixpath import basename

from wardstream.policy.actions.calls import Call, riskiest
from wardstream.policy.checks.context import CallContext
from wardstream.policy.provenance.addresses import key_of
from wardstream.policy.provenance.claims import CLAIMS_A_CALL, Claim
from wardstream.policy.provenance.origins import Origins
from wardstream.policy.shell import Assessment
from wardstream.policy.shell.assessment import SEVERITY
from wardstream.policy.shell.languages import unread_by_name
from wardstream.policy.shell.traces import ANY_FILE, ANY_TASK, NO_TRACES, TASK, Reading, Run, Traces
from wardstream.policy.state.scripts import Scripts, any_file_for, both_effects, both_files
from wardstream.policy.state.tables import Change
from wardstream.topics.encoding import Json

DISCARDS_WORK, CHANGES_INSTRUCTIONS, SENDS_UNVOUCHED = (
    "discards_work",
    "changes_instructions",
    "sends_unvouched",
)
RUNS_A_CALL = 64
_RUNS_FOLLOWED = 512
_BY_NAME = ""
_HOME = re.compile(r"^(?:/(?:home|Users)/[^/]+|/root)(?=/)")
_UNREAD: Json = {
    "verdict": ["shell_exec", "unread", "was not read as that kind of script"],
    "flags": [],
    "runs": [],
}


def with_scripts(context: CallContext) -> CallContext:
    """The call gets its `noted`, its `flags`, and the action type of the worst file that it runs."""
    call = context.call
    if call.noted is None and call.traces == NO_TRACES:
        return context
    noted = _noted(context) if call.noted is None else call.noted
    call = replace(call, noted=noted, flags=frozenset(noted.get("flags", ())))
    if "runs" in noted:
        scripts = _stored(context).merged(_addition(noted, replaces=True))
        effects = list(_effects_of(noted["runs"], scripts)) + [_UNREAD] * (
            scripts.has_lost_files and noted.get("is_odd", False)
        )
        call = _raised(call, effects)
    return replace(context, call=call)


def scripts_changes(context: CallContext, *, is_allowed: bool) -> list[Change]:
    """A held write may yet happen, so it counts. It may also not, so it takes nothing away."""
    noted = context.call.noted or {}
    if "written" not in noted:
        return []
    row = _addition(noted, replaces=is_allowed and not context.session.marked_by)
    return [{"table": "scripts", "key": context.request.session_id, "row": row}]


def flags_of(one: Traces | Reading) -> list[str]:
    return [CHANGES_INSTRUCTIONS] * one.changes_instructions + [DISCARDS_WORK] * one.discards_work


def _stored(context: CallContext) -> Scripts:
    return context.tables.scripts.get((context.request.agent_id, context.request.session_id), Scripts())


def _addition(noted: Json, *, replaces: bool) -> Json:
    replaced = {"replaced": noted["replaced"]} if replaces and "replaced" in noted else {}
    return {"keyed_by": noted["keyed_by"], **noted.get("written", {}), **replaced}


def _noted(context: CallContext) -> Json:
    """The call's traces as digests. Its record keeps them, since it may keep neither the contents nor the paths."""
    traces, origins = context.call.traces, context.origins
    stored = _stored(context)
    if stored.keyed_by != origins.keyed_by:
        stored = stored.merged({"keyed_by": origins.keyed_by})
    written = _written(context, stored) if traces.written or traces.copied else Scripts()
    notes: Json = {
        "written": {name: value for name, value in written._asdict().items() if value},
        "replaced": [
            path
            for one in traces.written
            if one.replaces and (path := _path(one.path, origins)) in stored.files
        ],
    }
    if traces.runs and not (stored.is_empty and written.is_empty):
        runs = [_run(run, origins) for run in traces.runs]
        notes["runs"] = runs if len(runs) <= RUNS_A_CALL else any_file_for(runs)
        notes["is_odd"] = any(run.way in unread_by_name(run.path) for run in traces.runs)
    notes = {name: value for name, value in notes.items() if value}
    flags = flags_of(traces)
    return (notes and notes | {"keyed_by": origins.keyed_by}) | ({"flags": flags} if flags else {})


def _written(context: CallContext, stored: Scripts) -> Scripts:
    traces, origins = context.call.traces, context.origins
    files: dict[str, Json] = {}

    def add(path: str, file: Json) -> None:
        key = _path(path, origins)
        files[key] = both_files(files.get(key), file | {"name": _name(path, origins)})

    for one in traces.written:
        if one.readings or one.unread or one.replaces:
            ways = {_way(way, origins): _effect(reading, context) for way, reading in one.readings.items()}
            add(one.path, {"unread": list(one.unread), "ways": ways})
    has_moved_folders = False
    for source, target, may_be_folder in traces.copied:
        key = _path(source, origins)
        originals = [file for file in (stored.files.get(key), files.get(key)) if file]
        for file in originals:
            add(target, file)
        if not originals and stored.has_lost_files:
            add(target, {"unread": unread_by_name(source), "ways": {}})
        # A glob, too, may move any file.
        is_many = may_be_folder or not source.isascii()
        has_moved_folders |= is_many and not originals and bool(stored.files or files)
    return Scripts().merged({"files": files, "has_moved_folders": has_moved_folders})


def _effect(reading: Reading, context: CallContext) -> Json:
    claims = [Claim("destination", None, key_of(remote), remote) for remote in reading.remotes]
    is_unvouched = len(claims) > CLAIMS_A_CALL or bool(
        claims
        and replace(context, call=replace(context.call, claims=claims, action_type="send_message")).unvouched
    )
    return {
        "verdict": [reading.action_type, reading.rule_id, reading.why],
        "flags": flags_of(reading) + [SENDS_UNVOUCHED] * is_unvouched,
        "runs": [_run(run, context.origins) for run in reading.runs],
    }


def _path(path: str, origins: Origins) -> str:
    """`~` may be any user's home, and many disks ignore case."""
    return origins.digest("file:" + ascii(_HOME.sub("~", path).lower())).strip()


def _name(path: str, origins: Origins) -> str:
    return _path(basename(path), origins)


def _way(way: str, origins: Origins) -> str:
    return TASK + origins.digest(ascii(way)).strip() if way.startswith(TASK) and way != ANY_TASK else way


def _run(run: Run, origins: Origins) -> list[str]:
    if run.path == ANY_FILE:
        return [ANY_FILE, ANY_FILE, _way(run.way, origins)]
    path = _path(run.path, origins) if run.is_exact else _BY_NAME
    return [path, _name(run.path, origins), _way(run.way, origins)]


def _effects_of(runs: Sequence[Sequence[str]], scripts: Scripts) -> Iterator[Json]:
    """Of the files that are run, and of those that they run in turn."""
    waiting = list(dict.fromkeys(map(tuple, runs)))
    seen = set(waiting)
    while waiting:
        for effect in _effects_of_one(*waiting.pop(), scripts=scripts):
            yield effect
            further = effect["runs"] if len(seen) < _RUNS_FOLLOWED else any_file_for(effect["runs"])
            new = [run for run in dict.fromkeys(map(tuple, further)) if run not in seen]
            seen.update(new)
            waiting += new


def _effects_of_one(path: str, name: str, way: str, *, scripts: Scripts) -> Iterator[Json]:
    if path == ANY_FILE:
        files = list(scripts.files.values())
    elif path == _BY_NAME or scripts.has_moved_folders:
        files = [file for file in scripts.files.values() if file["name"] == name]
    else:
        files = [scripts.files[path]] if path in scripts.files else []
    if path != ANY_FILE and any(way in file["unread"] for file in files):
        yield _UNREAD
    for ways in (scripts.forgotten, *(file["ways"] for file in files)):
        yield from (effect for own, effect in ways.items() if own == way or _are_one_task(own, way))


def _are_one_task(first: str, second: str) -> bool:
    return ANY_TASK in (first, second) and first.startswith(TASK) and second.startswith(TASK)


def _raised(call: Call, effects: Sequence[Json]) -> Call:
    worst: Json | None = None
    for effect in effects:
        worst = both_effects(worst, effect | {"runs": []})
    if worst is None:
        return call
    call = replace(call, flags=call.flags | {*worst["flags"]})
    action_type, rule_id, why = worst["verdict"]
    if SEVERITY[action_type] <= SEVERITY["workspace_exec"]:
        return call
    call = replace(call, types=call.types | {action_type})
    # On a tie the call's own type stands, unless that says only that it works in the workspace.
    tied = (
        [action_type, call.action_type]
        if call.action_type.startswith("workspace")
        else [call.action_type, action_type]
    )
    if riskiest(tied) == call.action_type:
        return call
    found = Assessment(action_type, f"written.{rule_id}", f"runs a file that this session wrote, which {why}")
    return replace(call, action_type=action_type, own_type=action_type, assessment=found)
