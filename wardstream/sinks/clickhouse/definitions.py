"""Taking back a change to an embedded archive's schema.

On a full disk chDB puts a cut file in place of a table's definition, and then can never open the archive again.
So the definitions are saved before a change, and put back unless it is known to have been written.
"""

import fcntl
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from wardstream.home import sync_path, write_private

_SAVED = "definitions-before.json"
# The file that a running engine has locked.
_STATUS = "status"


def _files(folder: Path) -> list[Path]:
    """Those that define the databases, tables and views."""
    return [*folder.glob("metadata/*.sql"), *folder.glob("store/*/*/*.sql")]


@contextmanager
def changing(folder: Path) -> Iterator[None]:
    """Unless the block ends well, `undo_unfinished` takes its change back. It must store no rows."""
    saved = folder / _SAVED
    if saved.exists():
        raise OSError(f"a change to {folder} is unfinished, and cannot be taken back while it is open")
    texts = {str(path.relative_to(folder)): path.read_text(encoding="utf-8") for path in _files(folder)}
    write_private(saved, json.dumps(texts))
    yield
    _forget(saved)


def undo_unfinished(folder: Path) -> None:
    """Call this before the engine starts. It leaves alone an archive that another one has open."""
    saved = folder / _SAVED
    if not saved.exists():
        return
    with (folder / _STATUS).open("a") as status:
        try:
            fcntl.flock(status, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return
        texts = {folder / name: text for name, text in json.loads(saved.read_bytes()).items()}
        for path in set(_files(folder)) - texts.keys():
            path.unlink()
            sync_path(path.parent)
        for path, text in texts.items():
            write_private(path, text)
        _forget(saved)


def _forget(saved: Path) -> None:
    saved.unlink()
    sync_path(saved.parent)
