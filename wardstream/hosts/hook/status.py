"""Whether the hook is at work. That it is installed shows nothing of the kind."""

from dataclasses import dataclass, field
from pathlib import Path

from wardstream.hosts.hook.link import Link, Outage, Unjudgeable
from wardstream.hosts.hook.options import Options
from wardstream.hosts.hook.refresh import evidence_status
from wardstream.hosts.hook.scope import note_name, scope_id
from wardstream.topics.encoding import Json


@dataclass
class Installation:
    """What a host's own settings show: the hook's flags, where it is, what is wrong, and what could be better."""

    options: Options
    places: list[str]
    problems: list[str] = field(default_factory=list)
    advice: list[str] = field(default_factory=list)
    coverage_gaps: tuple[str, ...] = ()


def hook_status(project: Path, installation: Installation) -> Json:
    options, installed_in = installation.options, installation.places
    notes, link = options.notes, Link(options)
    scope = scope_id(str(project), link, options)
    problems = installation.problems + ([] if installed_in else ["the hook is in no settings file"])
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
    if options.host.refresher and service.get("governs_components") and not service["evidence"]:
        problems.append("there is no evidence for this project, so no component can be shown to be admitted")
    if refreshed.get("error"):
        problems.append(f"the evidence was not refreshed: {refreshed['error']}")
    return {
        "working": not problems,
        "problems": problems,
        "advice": installation.advice,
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
        "coverage_gaps": [*installation.coverage_gaps, *refreshed.get("gaps", ())],
    }
