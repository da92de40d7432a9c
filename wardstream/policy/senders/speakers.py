"""Who has spoken in a session, oldest first. Losing detail here can only lower a speaker's standing."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from wardstream.topics.requests import UNSTATED

SPEAKERS_KEPT = 16


class Speaker(NamedTuple):
    channel: str
    source_id: str | None = None
    """None for the owner, and for a stranger whose name is not known or no longer kept."""
    is_owner: bool = False


OWNER = Speaker("owner_dm", is_owner=True)
SOME_STRANGER = Speaker(UNSTATED)


def with_speaker(speakers: Sequence[Speaker], latest: Speaker) -> tuple[Speaker, ...]:
    kept = _each_once([*(one for one in speakers if not (one.is_owner and latest.is_owner)), latest])
    named = [one for one in kept if one.source_id is not None and not one.is_owner]
    if len(named) > SPEAKERS_KEPT:
        kept = without_names(kept, lambda one: one == named[0])
    if len(kept) > 2 * SPEAKERS_KEPT:
        kept = _each_once([one if one.source_id or one.is_owner else SOME_STRANGER for one in kept])
    return kept


def without_names(speakers: Sequence[Speaker], is_meant: Callable[[Speaker], bool]) -> tuple[Speaker, ...]:
    """That someone spoke is never forgotten, or the session would pass for the owner's alone."""
    return _each_once([one._replace(source_id=None) if is_meant(one) else one for one in speakers])


def _each_once(speakers: Sequence[Speaker]) -> tuple[Speaker, ...]:
    """Each where it last spoke."""
    return tuple(reversed(dict.fromkeys(reversed(speakers))))
