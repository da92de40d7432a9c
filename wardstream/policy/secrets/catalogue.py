"""Issuers' tokens by the rules of Kingfisher, which are those of Betterleaks and Veles.

Its scanner is shown only the words that could be a token. Some of its rules take quadratic time on a whole text,
and most of them miss a token that a comma or a bracket follows. Its validators, which would try a token on its
issuer, are never called.
"""

import re
import threading
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import accumulate
from typing import TYPE_CHECKING, Any, NamedTuple

import re2

from wardstream.policy.secrets.names import LONGEST_NAME, certainty_of
from wardstream.policy.secrets.shapes import Secret, looks_random

if TYPE_CHECKING:
    from kingfisher_sdk import Scanner

LONGEST_WORD = 2048
_BATCH = 4096

_ESCAPE = re.compile(r"\\[nrt]|%[0-9A-Fa-f]{2}|\[[\d;]{0,8}m")
_WORD = re.compile(r"[\w$+/=.~:!|-]{19,}+", re.ASCII)
_DIGEST_OR_ID = re.compile(
    r"(?<![^/])(?:sha256:)?(?:[0-9a-f]{7,128}+|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})(?=/|$|\.[a-z]{1,5}$)"
)
_RUN = re.compile(r"[A-Za-z0-9]{8,}+|(?:[A-Z0-9]{5,7}+-){3}")
_MIXED = re.compile(r"\d[A-Za-z]|[A-Za-z]\d{2}|[a-z][A-Z]{2}|[A-Z]{12}")
_BEFORE_A_VALUE = re.compile(r".*[=:/]")
# These are meant to be published, or `issued` and `passwords` tell better which part of them is secret.
_LEFT_OUT = re.compile(r"public|publishable|posthog-project|client-id|client-sdk|mobile-sdk|webhook|jwt$")
_HAS_OWN_PREFIX = re.compile(r"\\b\(?[\w\[\]]{2,16}?[_-]|\\bAKCp")
_BASE64 = re.compile(r"[A-Za-z0-9+/=]{60,}")
_ROUND_A_NAME = re.compile(r"^betterleaks\.|^.*/|\.\d+$")


class _Catalogue(NamedTuple):
    scanner: "Scanner"
    halves: Sequence[tuple[str, Any]]
    """Rules that the scanner applies only beside the other half of a credential, such as its account's id."""
    any_half: Any


class ScannerFault(Exception):
    """Names only the type of the scanner's own error, whose message may quote a secret."""


_loading = threading.Lock()


def load_catalogue() -> _Catalogue:
    """Takes seconds on a machine's first use, and a tenth of that once Kingfisher has cached its rules."""
    with _loading:
        return _compiled()


@cache
def _compiled() -> _Catalogue:
    from kingfisher_sdk import Rules, Scanner

    rules = Rules()
    details = (rules.detail(one["id"]) for one in rules.metadata() if one["visible"])
    halves = {
        one["id"]: one["pattern"]
        for one in details
        if one["depends_on_rule"] and _HAS_OWN_PREFIX.match(one["pattern"])
    }
    return _Catalogue(
        Scanner(rules, base64=False),
        [(rule_id, re2.compile(pattern.encode())) for rule_id, pattern in halves.items()],
        re2.compile("|".join(f"(?:{pattern})" for pattern in halves.values()).encode()),
    )


def catalogued_tokens(text: str) -> Iterator[Secret]:
    if not _WORD.search(text):
        return
    batch: list[tuple[int, str]] = []
    size = 0
    for match in _WORD.finditer(_ESCAPE.sub(lambda escape: " " * len(escape[0]), text)):
        word = match[0].rstrip(".:!|")
        if _may_be_a_token(word):
            batch.append((match.start(), word))
            size += len(word)
        if size >= _BATCH:
            yield from _tokens_among(batch)
            batch, size = [], 0
    if batch:
        yield from _tokens_among(batch)


def _may_be_a_token(word: str) -> bool:
    """Names, paths, commits and UUIDs are not, so most processes that give one verdict never load the rules."""
    if len(word) > LONGEST_WORD or not _MIXED.search(word):
        return False
    return any(map(_MIXED.search, _RUN.findall(_DIGEST_OR_ID.sub("", word))))


def _tokens_among(words: Sequence[tuple[int, str]]) -> Iterator[Secret]:
    joined = "\n".join(word for _, word in words)
    starts = list(accumulate((len(word) + 1 for _, word in words), initial=0))
    for start, end, rule_id in sorted(_matches(joined.encode()), key=lambda one: (one[0], -one[1], one[2])):
        index = bisect_right(starts, start) - 1
        place, word = words[index]
        # Some prefixes are short enough to turn up by chance in an encoded file.
        is_chance = joined[start - 1 : start] in ("+", "/") and _BASE64.fullmatch(word)
        if end >= starts[index + 1] or is_chance or _LEFT_OUT.search(rule_id):
            continue
        if not _is_only_near_an_issuer(word, start - starts[index]):
            kind, shift = _ROUND_A_NAME.sub("", rule_id).replace("-", "_"), place - starts[index]
            yield Secret(kind, start + shift, end + shift)


def _is_only_near_an_issuer(word: str, start: int) -> bool:
    """Some rules take any value after an issuer's name, as in HEROKU_APP_ID=, for a token."""
    before = _BEFORE_A_VALUE.match(word, 0, start)
    if before is None or certainty_of(before[0][-LONGEST_NAME:]):
        return False
    return not _matches(word[before.end() :].encode())


def _matches(data: bytes) -> list[tuple[int, int, str]]:
    try:
        return list(_scan(data))
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # A panic in Rust is no Exception, and would end the whole stage.
        raise ScannerFault(type(error).__name__) from None


def _scan(data: bytes) -> Iterator[tuple[int, int, str]]:
    catalogue = load_catalogue()
    for found in catalogue.scanner.scan(data):
        if found.visible:
            place = found.location
            yield place["start_offset"], place["end_offset"], found.rule_id
    for match in catalogue.any_half.finditer(data):
        if looks_random(match[0][-24:].decode()):
            yield (
                match.start(),
                match.end(),
                next(name for name, rule in catalogue.halves if rule.match(match[0])),
            )
