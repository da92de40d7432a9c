"""The throwaway process: a job on stdin, and on stdout a line for the inventory and one for its advisories."""

import json
import signal
import sys
from collections.abc import Iterator
from pathlib import Path

from wardstream.errors import WardstreamError
from wardstream.hosts.claude_code.inventory.bundling import bundle_of, known_from
from wardstream.hosts.claude_code.inventory.installation import survey_installation
from wardstream.hosts.claude_code.inventory.origins import withhold_names
from wardstream.hosts.claude_code.inventory.scope import Scope
from wardstream.hosts.claude_code.inventory.survey import Survey
from wardstream.hosts.osv.lookup import look_up
from wardstream.hosts.osv.source import AdvisorySource
from wardstream.topics.components import Bundle
from wardstream.topics.encoding import Json


def bundles(job: Json) -> Iterator[tuple[Bundle, list[str]]]:
    scope = Scope(**{name: path and Path(path).absolute() for name, path in job["scope"].items()})
    source = AdvisorySource(**job["advisories"])
    survey = survey_installation(scope, job["allow_partial"])
    watched = survey.watched()
    if source.kind == "records":
        watched.append(source.location)
    for bundle in bundles_of(survey, source, job["previous"] and Bundle.model_validate(job["previous"])):
        yield bundle, watched


def bundles_of(survey: Survey, source: AdvisorySource, previous: Bundle | None) -> Iterator[Bundle]:
    """Each supersedes the one before."""
    if source.kind == "none":
        yield bundle_of(survey, {}, "off", "advisories are not looked up")
        return
    if source.kind == "records":
        groups = {found.packages for found in survey.found if found.packages}
    else:
        groups = withhold_names(survey)
    earlier = known_from(previous)
    # This one stands if the deadline comes during the lookup.
    yield bundle_of(survey, earlier, "failed", "the advisory lookup did not finish")
    try:
        known = look_up(source, groups)
        yield bundle_of(survey, known, "done")
    except WardstreamError as error:
        yield bundle_of(survey, earlier, "failed", f"the advisory lookup failed: {error}")


def main() -> None:
    job = json.load(sys.stdin)
    # The caller kills this process at the deadline, unless the caller has died first.
    signal.alarm(int(job["deadline_seconds"]) + 2)
    try:
        for bundle, watched in bundles(job):
            print(json.dumps({"bundle": bundle.model_dump(), "watched": watched}), flush=True)
    except WardstreamError as error:
        print(json.dumps({"error": str(error)}))


if __name__ == "__main__":
    main()
