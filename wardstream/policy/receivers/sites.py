"""When trust in a URL reaches its whole site."""

from wardstream.policy.provenance.addresses import URL
from wardstream.policy.provenance.clues import LONGEST_VALUE
from wardstream.policy.provenance.links import addresses_carried, may_act
from wardstream.policy.provenance.sites import host_of, is_open_to_anyone


def site_to_trust(key: str, *, is_submitted: bool) -> str | None:
    """None where only this very URL can be trusted."""
    host, link = host_of(key), key.removeprefix(URL)
    if host is None or len(key) > LONGEST_VALUE or is_open_to_anyone(key):
        return None
    # A redirect, a proxy or a "send this page to" form passes on whatever it is given.
    leads_elsewhere = any(host_of(other) != host for other in addresses_carried(link))
    return None if leads_elsewhere or may_act(link, is_submitted=is_submitted) else URL + host
