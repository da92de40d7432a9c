"""What `provenance: balanced` lets through that `strict` would hold, in a session with no mark."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from wardstream.policy.provenance.addresses import URL, key_of
from wardstream.policy.provenance.claims import Claim, is_withdrawn
from wardstream.policy.provenance.clues import LONGEST_VALUE, fingerprint
from wardstream.policy.provenance.links import addresses_carried, as_written, clue_of, may_act
from wardstream.policy.provenance.origins import Origins
from wardstream.policy.provenance.own_details import is_own_address
from wardstream.policy.provenance.sightings import choices, was_seen
from wardstream.policy.provenance.sites import host_of, is_open_to_anyone, is_public, whole_site, with_parents
from wardstream.policy.provenance.web_use import WebUse
from wardstream.topics.encoding import Json

BITS_A_DOMAIN = 48
BITS_IN_ALL = 96
"""What the choice among links may tell between two messages of the owner."""

_IN_ALL = ""
_SPELLINGS = 4  # With http or https, and with a last slash or none.


class Leeway(NamedTuple):
    covered: Collection[Claim] = ()
    addition: Json = {}
    """To the session's origins, if the call runs."""
    is_used_up: bool = False
    """The call opens only links that were seen, but too many have been opened."""


def leeway_for(unvouched: Sequence[Claim], use: WebUse, origins: Origins, *, is_grave: bool) -> Leeway:
    if is_grave or origins.has_lost_withdrawals:
        return Leeway()
    claims = [claim for claim in unvouched if claim.role != "target" and not _is_forbidden(claim, origins)]
    covered = {claim for claim in claims if _is_the_owners(claim, use, origins)}
    if use.kind not in ("page", "download"):
        return Leeway(covered)
    rest = [claim for claim in claims if claim.role == "destination" and claim not in covered]
    keys = {claim.key for claim in rest}
    urls = [url for url in use.urls if key_of(url) in keys]
    if not urls or {*map(key_of, urls)} != keys or not all(_may_open(url, origins) for url in urls):
        return Leeway(covered)
    bits = _bits_after(urls, origins)
    if any(told > (BITS_IN_ALL if whom == _IN_ALL else BITS_A_DOMAIN) for whom, told in bits.items()):
        return Leeway(covered, is_used_up=True)
    addition: Json = {"bits_told": bits, **({"has_download": True} if use.kind == "download" else {})}
    return Leeway(covered | {*rest}, addition)


def _is_forbidden(claim: Claim, origins: Origins) -> bool:
    """To forbid one page is to close its site to all but the owner's word."""
    if not origins.withdrawn:
        return False
    host = host_of(claim.key) or claim.key.rpartition("@")[2]
    keys = (key for name in with_parents(host[-255:]) for key in (URL + name, whole_site(name)))
    return is_withdrawn(claim, origins) or any(
        origins.digest(fingerprint(key)) in origins.withdrawn for key in keys
    )


def _is_the_owners(claim: Claim, use: WebUse, origins: Origins) -> bool:
    """Their own address, or a page of a site that they named."""
    if (host := host_of(claim.key)) is None:
        return is_own_address(claim, origins)
    if claim.role == "destination" and use.kind is None:
        return False
    if len(claim.key) > LONGEST_VALUE or origins.digest(fingerprint(whole_site(host))) not in origins.named:
        return False
    written = [as_written(url) for url in use.urls if key_of(url) == claim.key]
    is_submitted = claim.role == "destination" and use.kind == "form"
    return not is_open_to_anyone(claim.key) and not any(
        may_act(link, is_submitted=is_submitted)
        or any(host_of(key) != host for key in addresses_carried(link))
        for link in written or [claim.key.removeprefix(URL)]
    )


def _may_open(url: str, origins: Origins) -> bool:
    link = as_written(url)
    return (
        _is_on_the_public_web(key_of(url))
        and was_seen(clue_of(link), origins)
        and not may_act(link)
        and all(map(_is_on_the_public_web, addresses_carried(link)))
    )


def _is_on_the_public_web(key: str) -> bool:
    return (host := host_of(key)) is not None and is_public(host)


def _bits_after(urls: Sequence[str], origins: Origins) -> Mapping[str, int]:
    """To pick one of n links tells log2(n) bits. A link that is opened again is a choice again."""
    bits = dict(origins.bits_told)
    for clue in map(clue_of, map(as_written, urls)):
        for whom, count in (
            (_IN_ALL, choices(origins)),
            (origins.digest(clue.domain), choices(origins, clue)),
        ):
            bits[whom] = bits.get(whom, 0) + (_SPELLINGS * count - 1).bit_length()
    return bits
