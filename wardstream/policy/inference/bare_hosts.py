"""Whether a value with no scheme and no path is a host that a tool named like a read might fetch."""

import re
from ipaddress import IPv4Address, IPv6Address

from wardstream.policy.provenance.addresses import URL, addresses_in
from wardstream.policy.provenance.sites import is_public, registered_domain
from wardstream.policy.shell.hosts import ipv4_of

_HOST_AND_PORT = re.compile(
    r"\[(?P<bracketed>[0-9a-f:.]{2,45})\](?::\d{1,5})?|(?P<named>[\w.-]{1,253}?)\.?(?::\d{1,5})?|(?P<ipv6>[0-9a-f:.]{2,45})"
)


def is_a_host_to_check(value: str, *, is_on_the_web: bool) -> bool:
    """For a tool on the web, any host. Others mostly look one up, so only one that is private or can carry data."""
    match = _HOST_AND_PORT.fullmatch(value.strip().lower())
    if match is None:
        return False
    host = match["bracketed"] or match["named"] or match["ipv6"]
    if (address := _ip_in(host, is_on_the_web=is_on_the_web)) is not None:
        return is_on_the_web or not address.is_global
    if host == "localhost":
        return True
    if not any(key.startswith(URL) for key in addresses_in(host)):
        return False
    return is_on_the_web or not is_public(host) or host != registered_domain(host)


def _ip_in(host: str, *, is_on_the_web: bool) -> IPv4Address | IPv6Address | None:
    """Clients read `127.1` and `2130706433` as addresses too, but elsewhere those are a price and an id."""
    if ":" not in host:
        is_likely = host.count(".") == 3 or (is_on_the_web and (len(host) > 7 or not host.isdigit()))
        return ipv4_of(host) if is_likely else None
    try:
        address = IPv6Address(host)
    except ValueError:
        return None
    return address.ipv4_mapped or address
