"""What `wardstream hooks` asks of each host."""

from abc import ABC, abstractmethod
from pathlib import Path

from wardstream.hosts.hook.options import Options
from wardstream.hosts.hook.status import Installation


class Installer(ABC):
    title: str
    """The host's name in a sentence."""
    places: tuple[str, ...] = ("user",)
    """What `--scope` may be."""
    takes_wait = False
    users_step = ""
    """What the user still has to do before the host runs the hook."""

    @abstractmethod
    def path(self, place: str, project: Path) -> Path:
        """The file that an installation is known by."""

    @abstractmethod
    def options_in(self, path: Path) -> Options:
        """The flags that are installed there, or the defaults."""

    @abstractmethod
    def install(self, path: Path, options: Options) -> bool:
        """False if nothing needed a change."""

    @abstractmethod
    def uninstall(self, path: Path) -> bool:
        """False if there was nothing to remove."""

    @abstractmethod
    def installation(self, project: Path) -> Installation: ...
