"""Keeping web pages out. A proxy takes no token, and any page that its user opens can reach a loopback port."""

import ipaddress
from collections.abc import Mapping

from wardstream.errors import Refusal


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def refuse_web_pages(headers: Mapping[str, str], *, listens_on_loopback: bool) -> None:
    """`headers` ignores case. A page whose own name has been pointed at this machine shows only in `Host`."""
    if "Origin" in headers or "Sec-Fetch-Site" in headers:
        raise Refusal("forbidden", "a request from a web page is not served")
    host = headers.get("Host", "localhost")
    name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
    if listens_on_loopback and not is_loopback(name):
        raise Refusal("forbidden", "call the proxy as 127.0.0.1 or localhost, or start it with --host")
