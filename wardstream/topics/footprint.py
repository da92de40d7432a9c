"""What of the service an agent on the same machine could reach, and which the rules keep it away from."""

from typing import NamedTuple


class Footprint(NamedTuple):
    paths: tuple[str, ...] = ()
    ports: tuple[int, ...] = ()
    """Those that it listens on."""
    pids: tuple[int, ...] = ()

    def joined(self, other: "Footprint") -> "Footprint":
        if other in (self, NOWHERE):
            return self
        return Footprint(
            tuple(dict.fromkeys(self.paths + other.paths)),
            tuple(dict.fromkeys(self.ports + other.ports)),
            tuple(dict.fromkeys(self.pids + other.pids)),
        )


NOWHERE = Footprint()
