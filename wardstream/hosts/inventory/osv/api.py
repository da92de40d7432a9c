"""OSV's HTTP API: batches of queries give ids, page by page, and each id gives a record."""

import json
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote
from urllib.request import Request, urlopen

from wardstream.hosts.inventory.osv.matching import affects, is_orderable
from wardstream.hosts.inventory.packages import COMMIT, Package
from wardstream.topics.encoding import Json, to_json

BATCH_COUNT = 1000
_REQUEST_SECONDS = 30
_PARALLEL_REQUESTS = 8


def records_from_api(base_url: str, packages: list[Package]) -> dict[Package, list[Json]]:
    ids = _ids_by_package(base_url, packages)
    wanted = sorted({name for names in ids.values() for name in names})
    with ThreadPoolExecutor(_PARALLEL_REQUESTS) as pool:
        urls = (f"{base_url}/v1/vulns/{quote(name, safe='')}" for name in wanted)
        records = dict(zip(wanted, pool.map(_request, urls), strict=True))
    # Only the server knows a repository's history, so its word on git is final.
    return {
        package: [
            records[name] for name in names if package.ecosystem == "GIT" or affects(records[name], package)
        ]
        for package, names in ids.items()
    }


def _ids_by_package(base_url: str, packages: list[Package]) -> dict[Package, set[str]]:
    ids: dict[Package, set[str]] = {package: set() for package in packages}
    waiting = [(package, _query(package)) for package in packages]
    while waiting:
        batch, waiting = waiting[:BATCH_COUNT], waiting[BATCH_COUNT:]
        reply = _request(f"{base_url}/v1/querybatch", {"queries": [query for _, query in batch]})
        for (package, query), result in zip(batch, reply["results"], strict=True):
            ids[package].update(found["id"] for found in result.get("vulns") or [])
            if token := result.get("next_page_token"):
                waiting.append((package, query | {"page_token": token}))
    return ids


def _query(package: Package) -> Json:
    is_git = package.ecosystem == "GIT"
    if is_git and COMMIT.fullmatch(package.version):
        return {"commit": package.version}
    query: Json = {"package": {"ecosystem": package.ecosystem, "name": package.name}}
    if package.version and (is_git or is_orderable(package)):
        query["version"] = package.version
    return query


def _request(url: str, body: Json | None = None) -> Json:
    request = Request(url, to_json(body) if body else None, {"Content-Type": "application/json"})
    with urlopen(request, timeout=_REQUEST_SECONDS) as response:
        reply: Json = json.load(response)
    return reply
