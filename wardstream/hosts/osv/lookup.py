"""From sets of packages to their advisories. Errors go into the bundle, so they name no address or folder."""

import re
from collections.abc import Iterable
from http.client import HTTPException
from pathlib import Path
from urllib.error import HTTPError
from zipfile import BadZipFile

from wardstream.errors import WardstreamError
from wardstream.hosts.osv.api import records_from_api
from wardstream.hosts.osv.files import records_from_files
from wardstream.hosts.osv.packages import Package, packages_digest
from wardstream.hosts.osv.severity import severity_of
from wardstream.hosts.osv.source import AdvisorySource
from wardstream.topics.components import ADVISORY_ID, SEVERITIES, Advisory
from wardstream.topics.encoding import Json


def look_up(source: AdvisorySource, groups: set[frozenset[Package]]) -> dict[str, list[Advisory]]:
    packages = sorted({package for group in groups for package in group})
    try:
        if source.kind == "api":
            records = records_from_api(source.location, packages)
        else:
            records = records_from_files(Path(source.location), packages)
        return {
            packages_digest(group): advisories_of(record for package in group for record in records[package])
            for group in groups
        }
    except HTTPError as error:
        raise WardstreamError(f"the server answered {error.code}") from None
    except (OSError, HTTPException) as error:
        cause = getattr(error, "reason", error)
        raise WardstreamError(getattr(cause, "strerror", None) or type(cause).__name__) from None
    except (BadZipFile, ValueError, TypeError, AttributeError, LookupError, RecursionError):
        raise WardstreamError("the source does not hold valid OSV data") from None


def advisories_of(records: Iterable[Json]) -> list[Advisory]:
    """Records that share an id or alias are one advisory, with the highest severity that any of them gives."""
    groups: list[tuple[set[str], list[Json]]] = []
    for record in records:
        if record.get("withdrawn"):
            continue
        aliases = (alias for alias in record.get("aliases") or [] if re.fullmatch(ADVISORY_ID, alias))
        names, members = {record["id"], *aliases}, [record]
        for group in [group for group in groups if group[0] & names]:
            groups.remove(group)
            names |= group[0]
            members += group[1]
        groups.append((names, members))
    return sorted((_merge(*group) for group in groups), key=lambda advisory: advisory.id)


def _merge(names: set[str], records: list[Json]) -> Advisory:
    first = min(record["id"] for record in records)
    severity = max(filter(None, map(severity_of, records)), key=SEVERITIES.index, default=None)
    return Advisory(id=first, aliases=sorted(names - {first}), severity=severity)
