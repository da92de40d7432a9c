"""OSV's HTTP API: batches of queries give ids, page by page, and each id gives a record."""

import json
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException
from ssl import SSLCertVerificationError
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import Request, urlopen

from tenacity import retry, retry_if_exception, stop_after_attempt, stop_after_delay, wait_exponential_jitter

from wardstream.hosts.osv.matching import affects, is_orderable
from wardstream.hosts.osv.packages import COMMIT, Package
from wardstream.topics.encoding import Json, to_json

BATCH_COUNT = 1000
REQUEST_SECONDS = 50
"""The server works on a batch for 35 s before it sends what it has."""
TRIES = 4
_RETRY_WITHIN_SECONDS = 60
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
    waiting = [(package, query) for package in packages for query in _queries(package)]
    while waiting:
        batch, waiting = waiting[:BATCH_COUNT], waiting[BATCH_COUNT:]
        reply = _request(f"{base_url}/v1/querybatch", {"queries": [query for _, query in batch]})
        for (package, query), result in zip(batch, reply["results"], strict=True):
            ids[package].update(found["id"] for found in result.get("vulns") or [])
            if token := result.get("next_page_token"):
                waiting.append((package, query | {"page_token": token}))
    return ids


def _queries(package: Package) -> list[Json]:
    """OSV compares names exactly. It has some repositories in lower case, and others as their owners spell them."""
    is_git = package.ecosystem == "GIT"
    if is_git and COMMIT.fullmatch(package.version):
        return [{"commit": package.version}]
    names = dict.fromkeys([package.name, package.name.lower()] if is_git else [package.name])
    version = {"version": package.version} if package.version and (is_git or is_orderable(package)) else {}
    return [{"package": {"ecosystem": package.ecosystem, "name": name}, **version} for name in names]


def _may_pass(error: BaseException) -> bool:
    if isinstance(error, HTTPError):
        return error.code in (408, 429) or error.code >= 500
    is_untrusted = isinstance(getattr(error, "reason", None), SSLCertVerificationError)
    return isinstance(error, OSError | HTTPException) and not is_untrusted


@retry(
    retry=retry_if_exception(_may_pass),
    stop=stop_after_attempt(TRIES) | stop_after_delay(_RETRY_WITHIN_SECONDS),
    wait=wait_exponential_jitter(max=2, jitter=0.5),
    reraise=True,
)
def _request(url: str, body: Json | None = None) -> Json:
    request = Request(url, to_json(body) if body else None, {"Content-Type": "application/json"})
    with urlopen(request, timeout=REQUEST_SECONDS) as response:
        reply: Json = json.load(response)
    return reply
