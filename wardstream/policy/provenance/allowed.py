"""The destinations that the policy allows."""

import re
import unicodedata
from fnmatch import fnmatchcase

from wardstream.policy.provenance.addresses import EMAIL, NAME, URL, key_of

_PLAIN_EMAIL = re.compile(r"email:[\w.+'=-]+@[\w.-]+")
_WEB = re.compile(r"url:((?:[a-z0-9+.-]+://)?[^/?\\]*)([/?].*)?", re.DOTALL)
_FOREIGN_TO_A_HOST = re.compile(r"(?![\w.-])[\x00-\x7f]")
_CLIMBS = re.compile(r"(?:/|%2f|%5c)(?:\.|%2e){2}", re.IGNORECASE)


def check_pattern(pattern: str) -> str:
    key = key_of(pattern)
    if key.startswith(NAME) and (pattern.startswith("*") or re.match(r"@.+\.", pattern)):
        raise ValueError(
            "write an address, `*@example.com`, `*.example.com` or a name that starts with a letter"
        )
    return pattern


def is_allowed(key: str, pattern_key: str) -> bool:
    """A `*` never reaches across the parts of an address, so `*.example.com` says something of the host only."""
    if key.partition(":")[0] != pattern_key.partition(":")[0]:
        return False
    if key.startswith(EMAIL):
        return _PLAIN_EMAIL.fullmatch(key) is not None and fnmatchcase(key, pattern_key)
    if not key.startswith(URL):
        return fnmatchcase(key, pattern_key)
    asked, allowed = _WEB.fullmatch(key), _WEB.fullmatch(pattern_key)
    if asked is None or allowed is None or ("://" in asked[1]) != ("://" in allowed[1]):
        return False
    path, folder = asked[2] or "", (allowed[2] or "").removesuffix("*").removesuffix("/")
    within = path == folder or path.startswith((f"{folder}/", f"{folder}?"))
    is_on_site = asked[1] == allowed[1] or (fnmatchcase(asked[1], allowed[1]) and _has_plain_host(asked[1]))
    return is_on_site and within and not (folder and _CLIMBS.search(path))


def _has_plain_host(origin: str) -> bool:
    """Some parsers end a host at a sign: to Node's `url.parse`, `evil.net;.example.com` is evil.net."""
    host = origin.rpartition("://")[2].partition(":")[0]
    return not any(_FOREIGN_TO_A_HOST.search(unicodedata.normalize("NFKC", sign)) for sign in set(host))
