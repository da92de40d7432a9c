"""What of the service an agent on the same machine could reach, and which the rules keep it away from."""

from typing import NamedTuple


class Footprint(NamedTuple):
    paths: tuple[str, ...] = ()
    ports: tuple[int, ...] = ()
    """Those that it listens on."""
    pids: tuple[int, ...] = ()


NOWHERE = Footprint()
