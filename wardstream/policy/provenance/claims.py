"""The values of a call that need a trusted origin, and whether they have one.

The test is for a trusted origin. Looking for the value in untrusted text instead would be evaded by
spelling it another way.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from wardstream.policy.arguments import Leaf, pattern_picking
from wardstream.policy.profiles import ToolProfile
from wardstream.policy.provenance.addresses import (
    NAME,
    NUMBER,
    addresses_in,
    is_address,
    key_of,
    keys_of_destination,
)
from wardstream.policy.provenance.allowed import is_allowed
from wardstream.policy.provenance.clues import LONGEST_VALUE, fingerprint, whole_value_key
from wardstream.policy.provenance.fields import is_account_name
from wardstream.policy.provenance.origins import Origins
from wardstream.policy.provenance.words import needed_for

CLAIMS_A_CALL = 512


class Claim(NamedTuple):
    role: Literal["destination", "target", "link"]
    argument: str | None
    key: str
    value: str = ""
    """As written, for a name or a target, which the owner may have said in so many words."""

    @property
    def approved_as(self) -> str:
        """What an approval vouches for. A link that was let through in a text is no receiver."""
        return fingerprint(self.key if self.role == "destination" else f"{self.role} {self.key}")


def claims_of(
    leaves: Sequence[Leaf], keys: Sequence[Leaf], profile: ToolProfile | None, *, sends: bool
) -> Iterator[Claim]:
    destinations, targets = (profile.destinations, profile.targets) if profile else ((), ())
    for leaf in leaves:
        if isinstance(leaf.value, bool) or not (text := leaf.text).strip():
            continue
        destination, target = pattern_picking(leaf, destinations), pattern_picking(leaf, targets)
        if target is not None:
            yield Claim("target", target, key_of(text[:LONGEST_VALUE]), text)
        if destination is not None:
            yield from (
                Claim("destination", destination, key, text if key.startswith(NAME) else "")
                for key in _destination_keys(leaf)
            )
        elif target is None and (sends or profile is None):
            yield from _addresses_within(leaf, is_profiled=profile is not None)
    if sends or profile is None:
        for key in keys:
            role: Literal["destination", "link"] = (
                "destination" if pattern_picking(key, destinations) else "link"
            )
            yield from (Claim(role, key.argument, address) for address in addresses_in(key.text))


def _destination_keys(leaf: Leaf) -> list[str]:
    if leaf.text.isdigit():
        return [whole_value_key(leaf.keys[-1], leaf.text)]
    return keys_of_destination(leaf.text)


def _addresses_within(leaf: Leaf, *, is_profiled: bool) -> Iterator[Claim]:
    text, name = leaf.text.strip(), leaf.keys[-1]
    if len(text) <= LONGEST_VALUE and (isinstance(leaf.value, str) or is_account_name(name)):
        whole = whole_value_key(name, text)
        if whole.startswith(NUMBER) or (
            whole.startswith("email:") and len(text.split()) == 1 and not text[-1].isdigit()
        ):
            yield Claim("link" if is_profiled else "destination", leaf.argument, whole)
            return
    for key in addresses_in(text):
        # With no profile to say so, an argument that is one address and nothing else is taken for a receiver.
        is_receiver = not is_profiled and len(text) <= LONGEST_VALUE and key == key_of(text)
        yield Claim("destination" if is_receiver else "link", leaf.argument, key)


@dataclass(frozen=True, slots=True)
class TrustedOrigins:
    origins: Origins
    allowed: Sequence[str]
    """The keys of the policy's allowed destinations."""
    asker: str | None
    """The key of the asker's own address, while that counts."""
    is_learned: Callable[[str], bool]

    def vouch_for(self, claim: Claim) -> bool:
        origins = self.origins
        digest = origins.digest(fingerprint(claim.key))
        if (is_address(claim.key) and digest in origins.named) or self._owner_said(claim.value):
            return True
        if claim.role == "target":
            return False
        return (
            digest in origins.vouched
            or origins.digest(claim.approved_as) in origins.vouched
            or claim.key == self.asker
            or any(is_allowed(claim.key, pattern) for pattern in self.allowed)
            or self.is_learned(fingerprint(claim.key))
        )

    def _owner_said(self, value: str) -> bool:
        if not value or len(value) > LONGEST_VALUE:
            return False
        return all(
            self.origins.digest(fingerprint(words)) in self.origins.named for words in needed_for(value)
        )
