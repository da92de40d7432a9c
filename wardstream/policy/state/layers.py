"""A table that may be far larger than memory: the last snapshot's rows, under what has been done to them since."""

from collections.abc import Callable, Collection, ItemsView, Iterator, MutableMapping, Sequence
from itertools import chain
from typing import Any, Protocol, TypeVar, overload

Key = tuple[str, str]
R = TypeVar("R")
Saved_co = TypeVar("Saved_co", covariant=True)
Default = TypeVar("Default")

Rewrite = Callable[[Key, R], R | None]
"""It gives None to drop the row. It is called late and perhaps twice, so it reads nothing that may change."""

READS_KEPT = 1024
_UNKNOWN: Any = object()


class Saved(Protocol[Saved_co]):
    """Rows that never change. What cannot be read raises, and is never taken for absent."""

    def get(self, key: Key, /) -> Saved_co | None: ...

    def keys(self) -> Iterator[Key]: ...

    def items(self) -> Iterator[tuple[Key, Saved_co]]: ...


class Table(MutableMapping[Key, R]):
    """Going through it reads every row, in no fixed order, as they were at the first step."""

    def __init__(self, saved: Saved[R] | None = None) -> None:
        self.saved = saved
        self._layers: tuple[dict[Key, R | None] | Rewrite[R], ...] = ()
        """Oldest first. None of them changes any more, so copies share them."""
        self._top: dict[Key, R | None] = {}
        self._read: dict[Key, R | None] = {}

    @overload
    def get(self, key: Key, /) -> R | None: ...
    @overload
    def get(self, key: Key, /, default: R | Default) -> R | Default: ...
    def get(self, key: Key, /, default: Any = None) -> Any:
        row = self._top.get(key, _UNKNOWN)
        if row is _UNKNOWN and (row := self._read.get(key, _UNKNOWN)) is _UNKNOWN:
            if len(self._read) >= READS_KEPT:
                self._read = {}
            row = self._read[key] = self._beneath_top(key)
        return default if row is None else row

    def __getitem__(self, key: Key) -> R:
        if (row := self.get(key)) is None:
            raise KeyError(key)
        return row

    def __contains__(self, key: Any) -> bool:
        return self.get(key) is not None

    def __setitem__(self, key: Key, row: R) -> None:
        self._top[key] = row

    def __delitem__(self, key: Key) -> None:
        """It need not be there."""
        self._top[key] = None

    def __iter__(self) -> Iterator[Key]:
        if self.saved is None or self.rewrites:
            return (key for key, _ in self.items())
        frozen, changed = self.copy(), self.changed_keys()
        unchanged = (key for key in self.saved.keys() if key not in changed)  # noqa: SIM118
        return chain(unchanged, filter(frozen.__contains__, changed))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __repr__(self) -> str:
        return repr(dict(self.items()))

    def items(self) -> ItemsView[Key, R]:
        return _Items(self)

    @property
    def rewrites(self) -> list[Rewrite[R]]:
        """Those that the saved rows have yet to go through."""
        return [layer for layer in self._layers if not isinstance(layer, dict)]

    def changed_keys(self) -> Collection[Key]:
        """Those whose saved row, if they have one, counts no more."""
        changed: dict[Key, R | None] = {}
        for layer in (*self._layers, self._top):
            if isinstance(layer, dict):
                changed |= layer
        return changed.keys()

    def copy(self) -> "Table[R]":
        copied = Table(self.saved)
        copied._layers, copied._top = self._layers, self._top.copy()
        return copied

    def rewrite(self, change: Rewrite[R]) -> None:
        """Of every row that is there now. It takes no time: a row is rewritten when it is next read or saved."""
        self._close_top()
        self._layers += (change,)

    def freeze(self) -> "Table[R]":
        """A copy to save, and then to give to `rest_on`."""
        self._close_top()
        return self.copy()

    def rest_on(self, saved: Saved[R], frozen: "Table[R]") -> None:
        """`saved` has the rows of `frozen`, so they leave memory. Of two freezes, the first to be saved counts."""
        if self.saved is frozen.saved:
            self.saved, self._layers = saved, self._layers[len(frozen._layers) :]

    def _close_top(self) -> None:
        if self._top:
            self._layers += (self._top,)
            self._top = {}
        self._read = {}

    def _beneath_top(self, key: Key) -> R | None:
        later: list[Rewrite[R]] = []
        for layer in reversed(self._layers):
            if not isinstance(layer, dict):
                later.insert(0, layer)
            elif key in layer:
                return rewritten(key, layer[key], later)
        row = None if self.saved is None else self.saved.get(key)
        return rewritten(key, row, later) if later else row


class _Items(ItemsView[Key, R]):
    _mapping: Table[R]

    def __iter__(self) -> Iterator[tuple[Key, R]]:
        table = self._mapping.copy()
        changed, rewrites = table.changed_keys(), table.rewrites
        for key, saved in () if table.saved is None else table.saved.items():
            if (
                key not in changed
                and (row := rewritten(key, saved, rewrites) if rewrites else saved) is not None
            ):
                yield key, row
        for key in changed:
            if (row := table.get(key)) is not None:
                yield key, row


def rewritten(key: Key, row: R | None, rewrites: Sequence[Rewrite[R]]) -> R | None:
    for change in rewrites:
        if row is None:
            break
        row = change(key, row)
    return row
