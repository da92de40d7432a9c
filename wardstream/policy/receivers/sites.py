"""When trust in a URL reaches its whole site."""

import re
from urllib.parse import unquote

from wardstream.policy.provenance.addresses import URL, addresses_in
from wardstream.policy.provenance.sites import host_of, is_open_to_anyone

_LONGEST_URL = 2048
_ANOTHER_ORIGIN = re.compile(r"[/\\]{2}|https?:", re.IGNORECASE)


def site_to_trust(key: str) -> str | None:
    """None where only this very URL can be trusted."""
    host = host_of(key)
    if host is None or len(key) > _LONGEST_URL or is_open_to_anyone(key):
        return None
    return None if _may_lead_elsewhere(key.removeprefix(URL + host)) else URL + host


def _may_lead_elsewhere(rest: str) -> bool:
    """A redirect, a proxy or a "send this page to" form passes on whatever it is given."""
    plain = unquote(unquote(rest))
    return _ANOTHER_ORIGIN.search(plain) is not None or any(addresses_in(plain.partition("?")[2]))
