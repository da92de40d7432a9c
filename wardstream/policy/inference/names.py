"""What a tool's name, or the opening of its description, says that it does."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from wardstream.policy.inference import words
from wardstream.policy.inference.words import singular, words_of

_MCP_PREFIX = re.compile(r"mcp__(.+?)__(?=.)")
_SENTENCE_END = re.compile(r"[.!?:;](?:\s|$)|\n\s*\n")
_OPENING_READ = 400
_HARMLESS = words.READS | words.BROWSES | words.OPENS
# A description says "run a search" and "generate a list" of tools that only read.
_SURE_IN_PROSE = (words.DELETES | words.PAYS | words.GRANTS | words.BOOKS | words.SENDS | words.WRITES) - {
    "make",
    "create",
} | {"update", "modify", "insert", "set", "change"}


class Deed(NamedTuple):
    verbs: tuple[str, ...]
    """Those that change something; with none of them, those that read. An unknown verb is an empty string."""
    nouns: frozenset[str]
    server: frozenset[str] = frozenset()
    """The words of an MCP server's name. They say where it acts, and not what it does."""

    @property
    def only_reads(self) -> bool:
        return bool(self.verbs) and _HARMLESS.issuperset(self.verbs)

    def does(self, verbs: frozenset[str]) -> bool:
        return not verbs.isdisjoint(self.verbs)

    def is_about(self, nouns: frozenset[str]) -> bool:
        return not nouns.isdisjoint(self.nouns)


def deed_named(tool: str) -> Deed:
    prefix = _MCP_PREFIX.match(tool)
    said = words_of(tool[prefix.end() :] if prefix else tool)
    verbs = _verbs_in(said)
    nouns = frozenset(singular(word) for word in said if word not in verbs[:1] or len(said) == 1)
    if not verbs and said and singular(said[-1]) in words.REPORTS and said[0] != "log":
        verbs = ["get"]
    if _may_be_a_noun(verbs, said):
        verbs = [""]
    changing = [verb for verb in verbs if verb not in _HARMLESS]
    return Deed(tuple(changing or verbs), nouns, frozenset(words_of(prefix[1]) if prefix else ()))


def deed_described(description: str) -> Deed:
    """By its first sentence, and only what changes something."""
    said = [*map(singular, words_of(_SENTENCE_END.split(description[:_OPENING_READ].strip(), 1)[0]))]
    leads = ("", "and", "then", "also", "will", "permanently", "tool")
    verbs = [
        word
        for before, word in pairwise(["", *said])
        if before in leads and word in _SURE_IN_PROSE and not (before and word in words.ALSO_NOUNS)
    ]
    return Deed(tuple(verbs), frozenset(said))


def _may_be_a_noun(verbs: Sequence[str], said: Sequence[str]) -> bool:
    """As `list` is in `shuffle_list` and `list_push`, and is not in `channels_list` or `list_orders`."""
    if len(verbs) != 1 or len(said) < 2:
        return False
    before, last = said[-2:]
    is_acted_on = last == verbs[0] and last in words.HELD_THINGS and singular(before) == before
    return is_acted_on or (before == verbs[0] and before in ("list", "query") and last in words.ALSO_NOUNS)


def _verbs_in(said: Sequence[str]) -> list[str]:
    verbs: list[str] = []
    for before, word in pairwise(["", *said]):
        starts_a_clause = before in words.JOINERS
        if word in words.VERBS and (not verbs or starts_a_clause or word not in words.ALSO_NOUNS):
            verbs.append(word)
        elif not word.isascii() or (starts_a_clause and singular(word) == word):
            verbs.append("")
        elif before == "check" and word in ("out", "in", "off"):
            verbs.append("checkout" if word == "out" else "")
    return verbs
