"""From a call's receiver or link to an entry of `allowed_destinations`."""

import re

from wardstream.policy.checks.context import CallContext
from wardstream.policy.provenance.addresses import URL, is_address, key_of
from wardstream.policy.provenance.allowed import is_allowed
from wardstream.policy.provenance.claims import Claim
from wardstream.policy.provenance.clues import fingerprint
from wardstream.policy.provenance.sites import host_of, is_open_to_anyone, whole_site

_PLAIN = re.compile(r"[\w.+@-]{1,254}", re.ASCII)


def pattern_for(claim: Claim) -> str | None:
    """One exact address, or one site on which no stranger can collect. Never a wildcard."""
    if claim.role == "target" or not is_address(claim.key):
        return None
    if claim.key.startswith(URL):
        spellings = [] if is_open_to_anyone(claim.key) else [host_of(claim.key) or ""]
    else:
        spellings = [sign + claim.key.partition(":")[2] for sign in ("+", "")][claim.key.count("@") :]
    return next(
        (one for one in spellings if _PLAIN.fullmatch(one) and is_allowed(claim.key, key_of(one))), None
    )


def has_trusted_origin(claim: Claim, context: CallContext) -> bool:
    """How often it was used says nothing: an injection that the detector misses can be read in every session."""
    origins = context.origins
    if not context.sender.is_owner or origins.has_quotation or context.policy.customer_tools is not None:
        return False
    if host := host_of(claim.key):
        return origins.digest(fingerprint(whole_site(host))) in origins.named
    digest = origins.digest(fingerprint(claim.key))
    return digest in origins.named or digest in origins.vouched
