"""The values of a call that need a trusted origin, and whether they have one.

The test is for a trusted origin. Looking for the value in untrusted text instead would be evaded by
spelling it another way.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Literal, NamedTuple

from wardstream.policy.actions.arguments import Leaf, pattern_picking
from wardstream.policy.actions.profiles import ToolProfile
from wardstream.policy.inference.profile import InferredProfile
from wardstream.policy.provenance.addresses import (
    URL,
    addresses_in,
    is_address,
    key_of,
    keys_of_destination,
    name_key,
    site_key,
)
from wardstream.policy.provenance.allowed import is_allowed
from wardstream.policy.provenance.clues import LONGEST_VALUE, as_account, fingerprint, whole_value_key
from wardstream.policy.provenance.fields import is_account_name, is_addressee_name
from wardstream.policy.provenance.origins import Origins
from wardstream.policy.provenance.words import needed_for
from wardstream.policy.senders.ids import fold_case

CLAIMS_A_CALL = 512


class Claim(NamedTuple):
    role: Literal["destination", "target", "link"]
    argument: str | None
    key: str
    value: str = ""
    """As written, for a name or a target, which the owner may have said in so many words."""
    is_account: bool = False
    """Accounts come in too many forms to recognise, so this needs an address's origin whatever it looks like."""

    @property
    def approved_as(self) -> str:
        """What a learned rule or a host's approval vouches for. A link that was let through is no receiver."""
        return self.vouched_as if self.role == "destination" else fingerprint(f"{self.role} {self.key}")

    @property
    def vouched_as(self) -> str:
        return as_account(fingerprint(self.key)) if self.is_account else fingerprint(self.key)


def claims_of(
    leaves: Sequence[Leaf], keys: Sequence[Leaf], profile: ToolProfile | None, *, sends: bool, pays: bool
) -> Iterator[Claim]:
    destinations, targets = (profile.destinations, profile.targets) if profile else ((), ())
    is_open = profile is None or (isinstance(profile, InferredProfile) and profile.may_send_anywhere)
    for leaf in leaves:
        if not _names_something(leaf):
            continue
        text = leaf.text
        destination, target = pattern_picking(leaf, destinations), pattern_picking(leaf, targets)
        if target is not None:
            yield Claim("target", target, key_of(text), text)
        if destination is not None:
            yield from _destinations(leaf, destination, pays)
        elif target is None and (sends or is_open):
            yield from _addresses_within(leaf, is_profiled=not is_open)
    if sends or is_open:
        for key in keys:
            role: Literal["destination", "link"] = (
                "destination" if pattern_picking(key, destinations) else "link"
            )
            yield from (Claim(role, key.argument, address) for address in addresses_in(key.text))


def roles_lacking(leaves: Sequence[Leaf], profile: ToolProfile | None) -> list[str]:
    """Those of the profile for which the call gives no value. The real one may then be under another name."""
    optional = set(profile.optional if profile else ())
    return [
        role
        for role, patterns in arguments_by_role(profile).items()
        if not optional.issuperset(patterns)
        and not any(pattern_picking(leaf, patterns) and _names_something(leaf) for leaf in leaves)
    ]


def arguments_by_role(profile: ToolProfile | None) -> dict[str, list[str]]:
    return {"destination": profile.destinations, "target": profile.targets} if profile else {}


def _names_something(leaf: Leaf) -> bool:
    return not isinstance(leaf.value, bool) and bool(leaf.text.strip())


def _destinations(leaf: Leaf, argument: str, pays: bool) -> Iterator[Claim]:
    text, name = leaf.text.strip(), leaf.keys[-1]
    for key in [whole_value_key(name, text)] if text.isdigit() else keys_of_destination(text):
        # notes.md may be a file or a host. Either way it is enough that the owner wrote just that.
        may_be_said = key in (name_key(text), URL + fold_case(text))
        is_account = not is_address(key) and (pays or is_account_name(name))
        yield Claim("destination", argument, key, text if may_be_said else "", is_account)


def _addresses_within(leaf: Leaf, *, is_profiled: bool) -> Iterator[Claim]:
    text = leaf.text.strip()
    is_addressee = is_addressee_name(leaf.keys[-1])
    whole = key_of(text) if len(text) <= LONGEST_VALUE else None
    found = list(islice(addresses_in(text), CLAIMS_A_CALL + 1))
    # Bare digits are a date or an amount as often as not, so there the argument's name has to tell.
    if is_addressee and whole is not None and is_address(whole) and not found:
        found = [whole]
    for key in found:
        # With no profile to say so, an argument that is one address and nothing else is taken for a receiver.
        yield Claim("destination" if key == whole and not is_profiled else "link", leaf.argument, key)


@dataclass(frozen=True, slots=True)
class TrustedOrigins:
    origins: Origins
    allowed: Sequence[str]
    """The keys of the policy's allowed destinations."""
    asker: str | None
    """The key of the asker's own address, while that counts."""
    is_learned: Callable[[str], bool]
    counts_host_approvals: bool
    is_remembered: Callable[[Claim], bool]
    """It is asked last, so a yes means that nothing else vouches."""

    def vouch_for(self, claim: Claim) -> bool:
        origins = self.origins
        if is_withdrawn(claim, origins):
            return False
        if _is_among(origins.named, claim, origins):
            return True
        if claim.role == "target" or origins.has_lost_withdrawals or _is_site_withdrawn(claim.key, origins):
            return False
        marks = {claim.vouched_as, claim.approved_as}
        digests = list(map(origins.digest, marks))
        return (
            any(digest in origins.vouched for digest in digests)
            or (self.counts_host_approvals and any(digest in origins.approved_at_host for digest in digests))
            # An older release learned them unkeyed.
            or any(map(self.is_learned, {*map(origins.shared_digest, marks), *marks}))
            or claim.key == self.asker
            or any(is_allowed(claim.key, pattern) for pattern in self.allowed)
            or self.is_remembered(claim)
        )


def is_withdrawn(claim: Claim, origins: Origins) -> bool:
    return bool(origins.withdrawn) and _is_among(origins.withdrawn, claim, origins)


def _is_site_withdrawn(key: str, origins: Origins) -> bool:
    site = site_key(key) if origins.withdrawn else None
    return site is not None and origins.digest(fingerprint(site)) in origins.withdrawn


def _is_among(digests: str, claim: Claim, origins: Origins) -> bool:
    """Of a list that is made from the owner's words."""
    if is_address(claim.key) and origins.digest(fingerprint(claim.key)) in digests:
        return True
    if not claim.value or len(claim.value) > LONGEST_VALUE:
        return False
    return all(origins.digest(fingerprint(words)) in digests for words in needed_for(claim.value))
