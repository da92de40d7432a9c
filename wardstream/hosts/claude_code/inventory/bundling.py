"""Turns a survey and the advisories for its packages into a bundle."""

from collections.abc import Iterator, Mapping

from pydantic import ValidationError

from wardstream.errors import WardstreamError
from wardstream.hosts.claude_code.inventory.survey import Found, Survey
from wardstream.hosts.osv.packages import packages_digest
from wardstream.topics.components import GAP_COUNT, NAME_LENGTH, Advisory, Bundle, Lookup
from wardstream.topics.encoding import Json, json_digest
from wardstream.topics.validation import describe

_GAP_LENGTH = 200


def known_from(previous: Bundle | None) -> dict[str, list[Advisory]]:
    return {
        component.packages_digest: component.advisories
        for component in (previous.components if previous else [])
        if component.packages_digest and component.advisories is not None
    }


def bundle_of(survey: Survey, known: Mapping[str, list[Advisory]], lookup: Lookup, *gaps: str) -> Bundle:
    """`known` has the advisories for each digest of packages that was looked up."""
    inventory = [_entry(found) for found in survey.found]
    components = [
        entry | {"advisories": known.get(entry["packages_digest"]) if entry["packages_digest"] else []}
        for entry in inventory
    ]
    all_gaps = dict.fromkeys(_one_line(gap) for gap in (*gaps, *_counted_gaps(survey), *survey.gaps))
    fields = {"inventory_digest": json_digest(inventory), "lookup": lookup, "gaps": [*all_gaps][:GAP_COUNT]}
    try:
        return Bundle.model_validate(fields | {"components": components})
    except ValidationError as error:
        raise WardstreamError(f"the bundle is too large: {describe(error, Bundle)}") from None


def _entry(found: Found) -> Json:
    fields = {name: value for name, value in vars(found).items() if name not in ("packages", "origins")}
    digest = packages_digest(found.packages) if found.packages else None
    return fields | {"name": found.name[:NAME_LENGTH], "packages_digest": digest}


def _counted_gaps(survey: Survey) -> Iterator[str]:
    servers = [found for found in survey.found if found.kind == "mcp_server"]
    if names := sorted({server.name for server in servers if server.unreadable}):
        yield f"MCP servers with no valid command or URL: {', '.join(names)}"
    if names := sorted({server.name for server in servers if not server.packages}):
        yield f"MCP servers with no package to look up: {', '.join(names)}"
    if survey.unwatched_count:
        yield f"{survey.unwatched_count} paths are not watched; their changes wait for the next refresh"


def _one_line(gap: str) -> str:
    """Gaps quote names that others chose, and are shown on a terminal."""
    shown = gap if len(gap) <= _GAP_LENGTH else f"{gap[: _GAP_LENGTH - 3]}..."
    return "".join(character if character.isprintable() else "?" for character in shown)
