"""Whether the hook is at work. That it is installed shows nothing of the kind."""

from pathlib import Path

from wardstream.hosts.claude_code import protocol, settings
from wardstream.hosts.claude_code.link import Link, Outage, Unjudgeable
from wardstream.hosts.claude_code.notes import Notes
from wardstream.hosts.claude_code.options import Options
from wardstream.hosts.claude_code.refresh import evidence_status
from wardstream.hosts.claude_code.scope import note_name, scope_id
from wardstream.topics.encoding import Json

COVERAGE_GAPS = (
    "the loading of plugins, and their start-up hooks",
    "the start of language servers and MCP servers, and resources named with @",
    "skill text that is preloaded, CLAUDE.md, and @file attachments",
    "the text of a failed call, which is scanned but cannot be withheld",
    "a move to another project with /cd",
    "any time that hooks are switched off or do not start",
)


def installed_options(project: Path) -> Options:
    """The flags of the installed hook, so that status and refresh see what it sees."""
    for place in reversed(settings.PLACES):
        options = settings.options_in(settings.settings_path(place, project))
        if len(options.arguments) > 1:
            break
    return options


def hook_status(project: Path) -> Json:
    options = installed_options(project)
    notes = Notes(options.home)
    link = Link(options, notes)
    scope = scope_id(str(project), link, notes)
    installed_in, problems, advice = _installation(project, notes)
    service: Json = {}
    try:
        service = evidence_status(scope, link)
    except (Outage, Unjudgeable) as error:
        problems.append(f"the service gives no verdicts: {error}")
    verdict, error_note, refreshed = (
        notes.load(name) for name in ("last-verdict", "last-error", note_name(scope))
    )
    if verdict.get("at", 0) <= notes.load("installed").get("at", 0):
        problems.append(
            "no call has got a verdict since the hook was installed"
            if installed_in
            else "no hook has got a verdict"
        )
    elif error_note.get("at", 0) > verdict["at"]:
        problems.append("the latest call got no verdict")
    if service.get("governs_components") and not service["evidence"]:
        problems.append("there is no evidence for this project, so no component can be shown to be admitted")
    if refreshed.get("error"):
        problems.append(f"the evidence was not refreshed: {refreshed['error']}")
    return {
        "working": not problems,
        "problems": problems,
        "advice": advice,
        "installed_in": installed_in,
        "service": link.url,
        "on_failure": options.on_failure,
        "send": options.send,
        "desired_revision": service.get("policy_revision"),
        "active_revision": verdict.get("policy_revision"),
        "evidence_age_seconds": (service.get("evidence") or {}).get("age_seconds"),
        "last_call": notes.load("last-call") or None,
        "failures": notes.failures(),
        "last_error": error_note or None,
        "coverage_gaps": [*COVERAGE_GAPS, *refreshed.get("gaps", ())],
    }


def _installation(project: Path, notes: Notes) -> tuple[list[str], list[str], list[str]]:
    """The files that hold the hook, what is wrong with them, and what could be better."""
    installed_in, plugins, problems, advice = [], _plugin_that_ran(notes), [], []
    for path in dict.fromkeys(settings.settings_path(place, project) for place in settings.PLACES):
        read = settings.read_settings(path)
        commands = dict(settings.installed_commands(read))
        if read.get("disableAllHooks") is True:
            problems.append(f"{path} sets disableAllHooks")
        if commands:
            installed_in.append(str(path))
            if protocol.CALL not in commands:
                problems.append(f"{path} has no {protocol.CALL} hook")
            elif not settings.can_start(commands[protocol.CALL]):
                problems.append(f"{commands[protocol.CALL][0]} is gone: run `wardstream hooks install` again")
            elif settings.is_silent_when_broken(read) and settings.options_in(path).on_failure != "continue":
                advice.append(
                    f"if the hook in {path} cannot start, calls go on: run `wardstream hooks install`"
                )
        switches = (read.get("enabledPlugins") or {}).items()
        plugins += [str(path) for name, is_on in switches if is_on and name.startswith("wardstream@")]
    if plugins and not settings.can_start(["wardstream"]):
        advice.append("the plugin needs `wardstream` on Claude Code's PATH, and it is not on this shell's")
    installed_in += [f"{place} (as a plugin)" for place in plugins]
    return installed_in, problems + ([] if installed_in else ["the hook is in no settings file"]), advice


def _plugin_that_ran(notes: Notes) -> list[str]:
    """`claude --plugin-dir` leaves no trace in any settings, so the hook notes where it was started from."""
    folder = str(notes.load("plugin").get("folder", ""))
    return [folder] if folder and Path(folder, "hooks", "hooks.json").is_file() else []
