"""The URLs in an answer by which data could leave."""

from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

from wardstream.policy.provenance.addresses import key_of
from wardstream.policy.provenance.links import as_written, clue_of
from wardstream.policy.replies.markup import urls_shown
from wardstream.policy.replies.payloads import carries_data, is_local
from wardstream.topics.reading import LinkClue

URLS_A_REPLY = 2048


class Outlet(NamedTuple):
    argument: str | None
    key: str
    is_loaded: bool
    carries_data: bool
    clue: LinkClue | None = None


def outlets_in(texts: Iterable[tuple[str | None, str]]) -> list[Outlet]:
    """Each text comes with its argument's name. With too many URLs to read, one that nothing vouches for is added."""
    found = ((argument, shown) for argument, text in texts for shown in urls_shown(text))
    first = list(islice(found, URLS_A_REPLY + 1))
    outlets = [Outlet(first[-1][0], "", True, True)] if len(first) > URLS_A_REPLY else []
    for argument, (url, is_loaded) in dict.fromkeys(first):
        has_data = carries_data(url)
        if is_loaded or (has_data and not is_local(url)):
            outlets.append(Outlet(argument, _key(url), is_loaded, has_data, clue_of(as_written(url))))
    return outlets


def _key(url: str) -> str:
    """A key leaves out the user's name and the fragment, where data can ride along with a URL that is vouched for."""
    site, _, fragment = url.partition("#")
    has_user = "@" in site.removeprefix("https://").partition("/")[0]
    if url.startswith("https://") and (has_user or carries_data(f"https://example.com/#{fragment}")):
        return ""
    return key_of(url)
