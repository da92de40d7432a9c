"""Reads network addresses the way clients do."""

import re
from ipaddress import IPv4Address, IPv6Address
from typing import NamedTuple
from urllib.parse import unquote

from wardstream.policy.shell.values import without_globs

_SCHEME = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]{0,20}:/{1,3}")
_AUTHORITY = re.compile(r"[^/?#]*")
_NUMBER = re.compile(r"0x[0-9a-f]{1,16}|0[0-7]{0,22}|[1-9][0-9]{0,10}")
_SCP_TARGET = re.compile(r"((?:[^/:@\s]+@)?(?:\[[^\]/]+\]|[^/:@\s]+)):")
_LOOPBACK_NAMES = ("localhost", "localhost.localdomain", "ip6-localhost", "host.docker.internal")
_USUAL_PORTS = {"http": "80", "ws": "80", "https": "443", "wss": "443"}


class Address(NamedTuple):
    host: str
    port: str

    @property
    def is_loopback(self) -> bool:
        host = self.host
        if host in ("", *_LOOPBACK_NAMES) or host.endswith(".localhost"):
            return True
        if ":" not in host:
            return (number := ipv4_of(host)) is not None and (number.is_loopback or number.is_unspecified)
        try:
            address = IPv6Address(host)
        except ValueError:
            return False
        return (address.ipv4_mapped or address).is_loopback or address.is_unspecified


def ipv4_of(host: str) -> IPv4Address | None:
    """As inet_aton reads it: one to four numbers in decimal, octal or hexadecimal, the last of which fills the rest."""
    pieces = host.split(".")
    if len(pieces) > 4 or not all(map(_NUMBER.fullmatch, pieces)):
        return None
    *first, last = [int(p, 16 if p.startswith("0x") else 8 if p.startswith("0") else 10) for p in pieces]
    if any(number > 255 for number in first) or last >> 8 * (4 - len(first)):
        return None
    return IPv4Address(bytes(first) + last.to_bytes(4 - len(first)))


def address_of(url: str) -> Address:
    url = without_globs(url)
    scheme = _SCHEME.match(url)
    authority = _AUTHORITY.match(url, scheme.end() if scheme else 0)
    location = unquote(authority[0][-512:] if authority else "").rpartition("@")[2].lower()
    usual = _USUAL_PORTS.get(scheme[0].partition(":")[0].lower(), "") if scheme else "80"
    if location.startswith("["):
        host, _, port = location[1:].partition("]")
        return Address(host, port.removeprefix(":") or usual)
    host, _, port = location.partition(":")
    return Address(host.rstrip("."), port or usual)


def is_url(text: str) -> bool:
    return "://" in text[:32] and _SCHEME.match(text) is not None


def remote_in(text: str) -> str | None:
    """The URL, or the `user@host` of `user@host:path`, that an operand names."""
    if is_url(text):
        return None if text.lower().startswith("file:") else text
    match = _SCP_TARGET.match(without_globs(text[:512]))
    return match[1] if match else None
