"""A trap is a file. The first process that reaches its point takes it, and sends itself the signal in it."""

import os
import signal
from contextlib import suppress
from pathlib import Path

FOLDER_VARIABLE = "CHAOS_TRAPS"
CLOCK_VARIABLE = "CHAOS_CLOCK_SHIFT"


def reach(point: str) -> None:
    if sent := take(point):
        os.kill(os.getpid(), sent)


def take(point: str) -> signal.Signals | None:
    armed = Path(os.environ[FOLDER_VARIABLE], point)
    with suppress(FileNotFoundError):
        return signal.Signals[armed.rename(armed.with_name(f"{point}@{os.getpid()}")).read_text()]
    return None


class Trap:
    def __init__(self, folder: Path, point: str, sent: signal.Signals) -> None:
        self._armed = folder / point
        for earlier in folder.glob(f"{point}@*"):
            earlier.unlink()
        (draft := folder / "draft").write_text(sent.name)
        draft.rename(self._armed)

    def victim(self) -> int | None:
        """The id of the process that took it."""
        taken = next(self._armed.parent.glob(f"{self._armed.name}@*"), None)
        return int(taken.name.partition("@")[2]) if taken else None

    def disarm(self) -> None:
        self._armed.unlink(missing_ok=True)
