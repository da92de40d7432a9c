"""The running service as a command could name it."""

import re
from ipaddress import ip_address

from wardstream.defaults import DEFAULT_PORT
from wardstream.policy.shell.hosts import Address
from wardstream.policy.shell.values import has_holes
from wardstream.topics.footprint import Footprint

# Public names that resolve to loopback count for guarding the service, but earn no trust.
_LOOPBACK_ALIASES = ("localtest.me", "lvh.me", ".nip.io", ".sslip.io")
_LOCAL_DOMAINS = (".local", ".internal", ".lan")
_PORTS = re.compile(r"([0-9]{1,9})(?:-([0-9]{1,9}))?")
_NUMBER = re.compile(r"(?<![\w.])[0-9]{2,9}(?![\w.])")
_PROCESS_FILES = ("cwd", "environ", "fd", "map_files", "mem")


class Service:
    def __init__(self, footprint: Footprint) -> None:
        # The usual port stays guarded: a gateway or a proxy may listen there for a service elsewhere.
        self.ports = frozenset(map(str, (DEFAULT_PORT, *footprint.ports)))
        self.pids = frozenset(map(str, footprint.pids))
        self.process_files = [f"/proc/{pid}/{name}" for pid in footprint.pids for name in _PROCESS_FILES]

    def is_at(self, address: Address) -> bool:
        return self.has_port(address.port) and _may_be_this_machine(address)

    def has_port(self, text: str) -> bool:
        """curl and nc also take lists and ranges of ports."""
        text = text[:256]
        if "[" in text[1:] or "{" in text[1:]:
            start = re.split(r"[\[{]", text, maxsplit=1)[0].lstrip("0")
            return any(port.startswith(start) for port in self.ports)
        ranges = [(int(low), int(high or low)) for low, high in _PORTS.findall(text)]
        return any(low <= int(port) <= high < 1 << 16 for low, high in ranges for port in self.ports)

    def has_pid_in(self, text: str) -> bool:
        """In a container the id is a number as small as those in `sleep 1`, which show nothing."""
        pids = (pid for pid in self.pids if len(pid) > 2 and pid in text)
        return any(re.search(rf"(?<![\w.]){pid}(?![\w.])", text) for pid in pids)

    def has_port_in(self, text: str) -> bool:
        return any(port in text for port in self.ports) and not self.ports.isdisjoint(_NUMBER.findall(text))


def _may_be_this_machine(address: Address) -> bool:
    """A service that listens on every address also answers at the machine's own name and private ones."""
    host = address.host
    if address.is_loopback or has_holes(host) or host.endswith(_LOOPBACK_ALIASES + _LOCAL_DOMAINS):
        return True
    try:
        return ip_address(host).is_private
    except ValueError:
        return "." not in host
