"""What an argument holds."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Literal

from wardstream.policy.inference import words
from wardstream.policy.inference.schemas import Argument
from wardstream.policy.inference.words import singular, words_of

Holding = Literal[
    "url", "receiver", "party", "path", "end", "output", "command", "program", "code", "payload", "prose",
    "selector", "credential", "amount", "postal", "id", "elsewhere", "query",
]  # fmt: skip

_BY_LAST_WORD: dict[Holding, frozenset[str]] = {
    "url": words.URLS,
    "receiver": words.RECEIVERS,
    "party": words.PARTIES,
    "path": words.PATHS,
    "end": words.ENDS,
    "command": words.COMMANDS,
    "program": words.PROGRAMS,
    "code": frozenset({"code", "function", "expression"}),
    "payload": words.PAYLOADS,
    "prose": words.PROSE,
    "selector": words.SELECTORS,
    "credential": words.CREDENTIALS,
    "amount": frozenset({"amount"}),
    "postal": words.POSTAL,
    "elsewhere": words.ELSEWHERE,
    "query": frozenset({"query"}),
}
_OF_AN_ID: frozenset[Holding] = frozenset({"receiver", "party", "elsewhere"})
# Not `password`: a schema could then have any argument masked in the trail, and hidden from an approver.
_BY_FORMAT: dict[str, Holding] = {
    **dict.fromkeys(("uri", "url", "iri", "uri-reference", "hostname", "ipv4", "ipv6"), "url"),
    **dict.fromkeys(("email", "idn-email", "phone"), "receiver"),
    **dict.fromkeys(("path", "file-path", "directory-path"), "path"),
}
_OPENING = r"(?i)\W*(?:(?:the|an?|full|optional|absolute|relative|list|array|of|target|local)\s+){0,5}"
_BY_DESCRIPTION: dict[Holding, re.Pattern[str]] = {
    "url": re.compile(_OPENING + r"urls?\b"),
    "receiver": re.compile(_OPENING + r"(?:e-?mail address|phone number|iban|recipient)"),
    "path": re.compile(_OPENING + r"(?:file ?)?paths? (?:to|of) (?:the |an? )?(?:file|dir|folder)"),
}


def holdings_of(argument: Argument) -> frozenset[Holding]:
    found = set(_by_name(argument.keys[-1]))
    if len(argument.keys) > 1 and not found - {"id", "party"}:
        # As in `to: [{address}]` and `channel: {id}`.
        outer = _by_name(argument.keys[-2]) & {"receiver", "party"}
        found |= outer if found else set()
    if argument.format in _BY_FORMAT:
        found.add(_BY_FORMAT[argument.format])
    found.update(holding for holding, sign in _BY_DESCRIPTION.items() if sign.match(argument.description))
    if argument.is_number:
        found &= {"id", "amount", *_OF_AN_ID}
    return frozenset(found)


def patterns_holding(arguments: Iterable[Argument], *holdings: Holding) -> list[str]:
    return list(dict.fromkeys(one.pattern for one in arguments if not holdings_of(one).isdisjoint(holdings)))


@lru_cache(maxsize=4096)
def _by_name(name: str) -> frozenset[Holding]:
    said = [*map(singular, words_of(name))] or [""]
    last = next((word for word in reversed(said) if word not in words.FILLERS), "")
    found = {holding for holding, names in _BY_LAST_WORD.items() if last in names}
    if said[-1] in words.IDS:
        is_named_file = said[-1] == "name" and last == "file"
        found = {"id", *(found if is_named_file or last == "host" else found & _OF_AN_ID)}
    if last == "address" and not words.RECEIVERS.isdisjoint(said):
        found.add("receiver")
    if last == "key" and not words.KEY_KINDS.isdisjoint(said):
        found.add("credential")
    if last == "token" and said[0] in ("page", "next", "max", "continuation", "sync", "pagination"):
        found.discard("credential")
    if last == "code" and len(said) > 1 and said[0] not in words.CODE | {"source"}:
        found.discard("code")
    if said[0] in words.OWN_SIDE:
        found -= {"receiver", "party"}
    if not words.OUTPUTS.isdisjoint(said):
        found.add("output")
    return frozenset(found)
