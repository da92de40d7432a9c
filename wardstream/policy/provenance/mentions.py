"""What a message names as its writer's own, and what it says not to use."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import chain, groupby
from typing import NamedTuple

from wardstream.policy.provenance.addresses import addresses_in, site_key
from wardstream.policy.provenance.clues import CLUES_A_TEXT, fingerprint
from wardstream.policy.provenance.own_details import own_files_in
from wardstream.policy.provenance.sites import host_of, whole_site
from wardstream.policy.provenance.stances import Passage, Stance, passages_of
from wardstream.policy.provenance.words import WORD, said_in

ADDRESSES_A_TEXT = 512
_UNSPACED_SCRIPTS = re.compile(r"[\u0e00-\u0e7f\u3000-\u9fff\uac00-\ud7af\uff00-\uffef]+")


class Mentions(NamedTuple):
    """Fingerprints of a message's words and addresses."""

    named: Sequence[str] = ()
    instructed: Sequence[str] = ()
    forbidden: Sequence[str] = ()
    has_quotation: bool = False
    own_files: Sequence[str] = ()


def mentions_in(text: str) -> Mentions:
    passages = list(passages_of(text))
    forbidden: dict[str, None] = {}
    instructed: dict[str, None] = {}
    keys_in = cache(_keys_in)  # Most messages are a single passage, which is asked about twice.
    # The last word on a thing counts, so the passages are read from the end.
    for stance, words in dict.fromkeys(reversed(passages)):
        if stance in (Stance.FORBIDDEN, Stance.INSTRUCTED):
            kept, other = (forbidden, instructed) if stance == Stance.FORBIDDEN else (instructed, forbidden)
            kept.update(dict.fromkeys(key for key in keys_in(words) if key not in other))
    own_words = list(_own_stretches(passages))
    forbidden |= dict.fromkeys(_sites_of(forbidden))
    said = [key for key in keys_in(*own_words) if key not in forbidden]
    named = {key: fingerprint(key) for key in (*said, *_sites_of(said)) if key not in forbidden}
    # A site that was closed is opened again by its bare name, and not by one of its pages.
    instructed |= dict.fromkeys(_sites_of(key for key in instructed if key == site_key(key)))
    addresses_last = sorted(forbidden, key=lambda key: not key.startswith(WORD))[-CLUES_A_TEXT:]
    return Mentions(
        named=[*named.values()],
        instructed=[named[key] for key in named if key in instructed],
        forbidden=[*map(fingerprint, addresses_last)],
        has_quotation=any(passage.stance == Stance.QUOTED for passage in passages),
        own_files=own_files_in("\n".join(own_words)),
    )


def _sites_of(keys: Iterable[str]) -> list[str]:
    return [whole_site(host) for host in map(host_of, keys) if host is not None]


def _own_stretches(passages: Iterable[Passage]) -> Iterator[str]:
    for is_own, run in groupby(passages, key=lambda one: one.stance in (Stance.SAID, Stance.INSTRUCTED)):
        if is_own:
            yield "".join(passage.text for passage in run)


def _keys_in(*texts: str) -> list[str]:
    """Addresses come last, so that they are the last to be forgotten."""
    found = (addresses_in(_UNSPACED_SCRIPTS.sub(" ", text), generous=True) for text in texts)
    addresses = _first(chain.from_iterable(found), ADDRESSES_A_TEXT)
    return _first(chain.from_iterable(map(said_in, texts)), CLUES_A_TEXT - len(addresses)) + addresses


def _first(keys: Iterable[str], count: int) -> list[str]:
    found: dict[str, None] = {}
    for key in keys:
        if len(found) == count:
            break
        found[key] = None
    return list(found)
