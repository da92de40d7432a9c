"""Whether a URL has room for data, or only names a page as a citation does."""

import re
from urllib.parse import unquote, unquote_plus

LONGEST_CITATION = 300

_PARTS = re.compile(r"https://([^/?#\\]*+)([^?#]*+)(?:\?([^#]*+))?(?:#(.*))?", re.DOTALL)
_LOOPBACK = re.compile(r"(?:localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\])(?::\d+)?")
_NAVIGATION = re.compile(
    r"(?:v|t|p|id|page|tab|lang|hl|locale|view|version|ref|style|sort|plain|utm_[a-z]{4,8})(?:=[\w.-]{0,20})?",
    re.ASCII,
)
_MOST_PARAMETERS = 3
# Only the site itself learns what these are asked for, and none of them redirects.
_PRIVATE_LOOKUP = re.compile(
    r"https://(?:www\.)?(?:"
    r"(?:google\.com|bing\.com|github\.com|stackoverflow\.com|pypi\.org|npmjs\.com)/search/?\?q=[^&#!]*"
    r"|google\.com/maps/(?:search|place|dir)/[^#\\]*"
    r"|youtube\.com/(?:watch\?v=[\w-]{11}(?:&t=\w{1,8})?|results\?search_query=[^&#]*)|youtu\.be/[\w-]{11}"
    r"|[a-z]{2,3}\.wikipedia\.org/wiki/[^?\\]*"
    r")"
)
_CLIMBS = re.compile(r"/(?:\.|%2e){2}", re.IGNORECASE)
_COMMIT = re.compile(r"(?<=^https://git(?:hub|lab)\.com/)(\S{3,200}?/(?:commit|blob|tree)/)[0-9a-f]{7,40}\b")
_RUN = re.compile(r"[A-Za-z0-9+]{12,}")
_PIECE = re.compile(r"[A-Z]?[a-z]++|[A-Z]++(?![a-z])|[A-Z]|\d++")
_NOT_IN_A_NAME = re.compile(r"""[\s=,;{}"$\x00-\x1f\U000e0000-\U000e007f]|\w@[\w-]+\.[a-z]{2}|\d{12}""")


def is_local(url: str) -> bool:
    parts = _PARTS.fullmatch(url)
    return parts is not None and _LOOPBACK.fullmatch(parts[1]) is not None


def carries_data(url: str) -> bool:
    """For a URL as `urls_shown` gives it."""
    if (parts := _PARTS.fullmatch(_COMMIT.sub(r"\1", url))) is None:
        return "?" in url  # A mail that is already written.
    if _PRIVATE_LOOKUP.fullmatch(url) and not _CLIMBS.search(url):
        return False
    host, path, query, fragment = (part or "" for part in parts.groups())
    parameters = [unquote_plus(one) for one in query.split("&") if one]
    return (
        len(url) > LONGEST_CITATION
        or "@" in host
        or len(parameters) > _MOST_PARAMETERS
        or not all(map(_NAVIGATION.fullmatch, parameters))
        or any(_is_payload(one.partition("=")[2]) for one in parameters)
        or any(_is_payload(unquote(part)) for part in (host, path, fragment))
    )


def _is_payload(part: str) -> bool:
    return _NOT_IN_A_NAME.search(part) is not None or any(map(_is_encoded, _RUN.findall(part)))


def _is_encoded(run: str) -> bool:
    """Words change between cases and digits now and then. Base64 and hex do so at every other sign."""
    pieces = _PIECE.findall(run)
    is_hex = len(run) >= 16 and re.fullmatch(r"[0-9a-fA-F]+", run) is not None
    is_mixed = len(pieces) >= 5 and len(run) / len(pieces) < 3.2
    return is_hex or is_mixed or run.count("+") > 1 or max(map(len, pieces), default=0) > 32
