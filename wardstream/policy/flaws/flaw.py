"""One flaw, and what the checks share."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from difflib import get_close_matches
from functools import lru_cache
from typing import NamedTuple, Self

from wardstream.errors import Refusal
from wardstream.topics.validation import dotted

Place = tuple[str | int, ...]

_SEPARATORS = re.compile(r"[\s_.-]")
_MOST_SHOWN = 50


class Flaw(NamedTuple):
    place: Place
    cause: str
    is_sure: bool
    """If not, it is only likely, and gives a warning."""

    @classmethod
    def sure(cls, place: Place, cause: str) -> Self:
        return cls(place, cause, True)

    @classmethod
    def likely(cls, place: Place, cause: str) -> Self:
        return cls(place, cause, False)

    def __str__(self) -> str:
        return f"{dotted(self.place)}: {self.cause}" if self.place else self.cause


class Sign(NamedTuple):
    """A way of writing that gives a flaw away."""

    pattern: str
    cause: str
    is_sure: bool = True


def first_sign(text: str, signs: Iterable[Sign], place: Place) -> Iterator[Flaw]:
    if sign := next((sign for sign in signs if re.search(sign.pattern, text)), None):
        yield Flaw(place, sign.cause, sign.is_sure)


def refuse_sure_flaws(flaws: Sequence[Flaw]) -> None:
    if sure := [flaw for flaw in flaws if flaw.is_sure]:
        more = f" (the first of {len(sure):,} such faults)" if len(sure) > 1 else ""
        raise Refusal("invalid_policy", f"{sure[0]}{more}")


def warnings_of(flaws: Sequence[Flaw]) -> list[str]:
    left_out = len(flaws) - _MOST_SHOWN
    return [
        *map(str, flaws[:_MOST_SHOWN]),
        *([f"there are {left_out:,} more warnings"] if left_out > 0 else []),
    ]


def meant_by(name: str, known: Collection[str]) -> str | None:
    """The known name of which this one is probably a misspelling."""
    if name in known:
        return None
    plain = _plain(name)
    # Numbered names, such as get_v1 and get_v2, differ on purpose.
    near = (one for one in known if abs(len(one) - len(name)) <= 3 and _digits(one) == _digits(name))
    alike = {_plain(one): one for one in near if _ends_agree(_plain(one), plain)}
    swapped = (one for one in alike if one[:1] == plain[:1] and Counter(one) == Counter(plain))
    nearest = [plain] if plain in alike else [*swapped] or get_close_matches(plain, alike, n=1, cutoff=0.88)
    return alike[nearest[0]] if nearest else None


@lru_cache(maxsize=4096)
def _plain(name: str) -> str:
    return _SEPARATORS.sub("", name).lower()


def _ends_agree(first: str, second: str) -> bool:
    """One slip leaves one end as it was. This spares most of the slow comparisons."""
    half = max(len(first) // 2 - 1, 1)
    return first[:half] == second[:half] or first[-half:] == second[-half:]


@lru_cache(maxsize=4096)
def _digits(name: str) -> tuple[str, ...]:
    return tuple(re.findall(r"\d+", name))
