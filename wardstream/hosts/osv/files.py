"""OSV records on disk: JSON files and zips of them, such as OSV's own exports, alone or in a folder."""

import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from zipfile import ZipFile

from wardstream.errors import WardstreamError
from wardstream.hosts.osv.matching import affects, identities, identity
from wardstream.hosts.osv.packages import Package
from wardstream.topics.encoding import Json


def records_from_files(place: Path, packages: list[Package]) -> dict[Package, list[Json]]:
    if not place.exists():
        raise WardstreamError("the folder or zip of records does not exist")
    records: dict[Package, list[Json]] = {package: [] for package in packages}
    wanted = defaultdict(list)
    for package in packages:
        wanted[identity(package.ecosystem, package.name)].append(package)
    for name, content in _documents(place) if packages else ():
        try:
            record = json.loads(content)
            if not isinstance(record["id"], str):
                raise TypeError
            named = {key for entry in record.get("affected") or [] for key in identities(entry)}
        except (ValueError, TypeError, AttributeError, KeyError):
            raise WardstreamError(f"{name} is not an OSV record") from None
        for package in (package for key in named for package in wanted.get(key, ())):
            if affects(record, package):
                records[package].append(record)
    return records


def _documents(place: Path) -> Iterator[tuple[str, bytes]]:
    if place.is_dir():
        for entry in sorted(place.iterdir()):
            if not entry.name.startswith(".") and (entry.is_dir() or entry.suffix in (".json", ".zip")):
                yield from _documents(entry)
    elif place.suffix == ".json":
        yield place.name, place.read_bytes()
    else:
        with ZipFile(place) as archive:
            for member in archive.infolist():
                name = member.filename.rpartition("/")[2]
                if name.endswith(".json") and not name.startswith("."):
                    yield name, archive.read(member)
