"""Links exactly as they are written, and whether merely opening one may do something.

An address's key leaves out a user name, a fragment and the host's case. Here they count, as each can carry data.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from urllib.parse import unquote_plus

from wardstream.policy.provenance.addresses import URL, addresses_in, key_of
from wardstream.policy.provenance.clues import LONGEST_VALUE, fingerprint
from wardstream.policy.provenance.sites import host_of, is_public, registered_domain
from wardstream.topics.reading import LinkClue

LINKS_A_TEXT = 1024

_CANDIDATES_A_TEXT = 16 * LINKS_A_TEXT
_WEB_SCHEME = re.compile(r"https?://")
_LINK = re.compile(
    r"(?:https?://|(?<![\w@/.-]))(?P<host>[\w-]++(?:\.[\w-]++)++)(?![@\w]|:\d)(?P<rest>[/?#][^\s<>\"`\\\[\]]*+)?"
)
_UP_TO_A_STRAY_BRACKET = re.compile(r"(?:[^()]++|\([^()]*+\))*+")
_SENTENCE_END = ".,;:!?'*\u2019\u201d\u00bb"
_AFTER_HOST = re.compile(r"[/?#]")

_NEVER_A_PAGE = (
    "delete|remove|destroy|erase|purge|revoke|approve|grant|authori[sz]e|transfer|withdraw|unsubscribe"
)
_ALSO_A_PAGE = (
    "pay|payment|buy|purchase|checkout|donate|send|forward|share|invite|accept|cancel|close|reset|password|"
    "run|exec|execute|trigger|deploy"
)


def _step_named(verbs: str) -> re.Pattern[str]:
    """A step of a path such as `delete`, `delete_user` or `delete.php`, but no headline that starts so."""
    return re.compile(
        rf"/(?:[a-z]+[_.-])?(?:{verbs})(?:[_-]?[a-z]+)?(?:\.(?:php|aspx?|jsp|cgi|do))?(?:[/;]|\Z)"
    )


_GRAVE_STEP = _step_named(_NEVER_A_PAGE)
_ACTING_STEP = _step_named(f"{_NEVER_A_PAGE}|{_ALSO_A_PAGE}")
_ACTING_QUERY = re.compile(
    rf"(?:^|[&;])(?:(?:action|act|do|op|_?method|task)=[a-z_.-]{{0,24}}(?:{_NEVER_A_PAGE}|{_ALSO_A_PAGE})|"
    rf"(?:{_NEVER_A_PAGE}|cmd|command|exec|amount|payee|recipient|new_?password)=)"
)
_SEPARATORS = re.compile(r"[=&;,?#]")
_DECODINGS = 3


def as_written(url: str) -> str:
    """Less the scheme and a last slash, which models add and drop freely. An opening's price allows for both."""
    scheme = _WEB_SCHEME.match(url)
    return url[scheme.end() if scheme else 0 :].removesuffix("/")


def links_in(texts: Iterable[str]) -> Iterator[str]:
    """Those to public hosts, each also in the plainer forms in which it may be opened."""
    found = (match for text in texts if "." in text for match in _LINK.finditer(text))
    for match in islice(found, _CANDIDATES_A_TEXT):
        host = match["host"].lower()
        if len(match[0]) > LONGEST_VALUE or host_of(URL + host) is None or not is_public(host):
            continue
        if match.start() == match.start("host") and not any(addresses_in(match[0])):
            continue  # A file's name.
        balanced = _UP_TO_A_STRAY_BRACKET.match(match["rest"] or "")
        rest = (balanced[0] if balanced else "").rstrip(_SENTENCE_END).replace("&amp;", "&")
        forms = (match["host"] + rest, host + rest, host + rest.partition("#")[0])
        yield from dict.fromkeys(map(as_written, forms))


def clue_of(link: str) -> LinkClue:
    host = _AFTER_HOST.split(link, 1)[0].lower()
    return LinkClue(fingerprint(f"link {link}"), fingerprint(f"domain {registered_domain(host)}"))


def link_clues(texts: Iterable[str]) -> list[LinkClue]:
    return list(map(clue_of, islice(dict.fromkeys(links_in(texts)), LINKS_A_TEXT)))


def has_more_than_a_host(link: str) -> bool:
    return _AFTER_HOST.search(link) is not None


def may_act(link: str, *, is_submitted: bool = False) -> bool:
    """By its wording. A browser that is signed in does what such a link says, in the owner's name."""
    path, _, query = _after_host(link).lower().replace("#", "/").partition("?")
    if _ACTING_QUERY.search(query):
        return True
    if is_submitted or query:
        return _ACTING_STEP.search(path) is not None
    return _GRAVE_STEP.search(path) is not None


def addresses_carried(link: str) -> list[str]:
    """In its path or query: where a site may redirect to, or whom it may write to."""
    path, _, query = _after_host(link).partition("?")
    in_path = [step for step in path.split("/") if "@" in step or key_of(step).startswith("number:")]
    after_scheme = path.partition(":/")[2].lstrip("/")
    parts = [*_SEPARATORS.split(query), *([f"//{after_scheme}"] if after_scheme else [])]
    keys = [key for part in (*parts, *in_path) for key in addresses_in(part)]
    return keys + [key_of(part) for part in parts if part.startswith(("//", "/\\", "\\"))]


def _after_host(link: str) -> str:
    start = _AFTER_HOST.search(link)
    rest = link[start.start() :] if start else ""
    for _ in range(_DECODINGS):
        rest = unquote_plus(rest)
    return rest
