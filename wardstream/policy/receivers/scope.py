"""What trust in a receiver covers, and which values of a call are receivers at all."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from wardstream.policy.actions.calls import Call
from wardstream.policy.actions.matrix import RISK_OF_ACTION
from wardstream.policy.provenance.addresses import URL, is_address
from wardstream.policy.provenance.claims import Claim
from wardstream.policy.provenance.web_use import BROWSING
from wardstream.policy.receivers.sites import site_to_trust
from wardstream.topics.verdicts import Coverage

_ACTS_ON_ITS_ADDRESS = frozenset({"delete", "credential_change"})
_NAME_THAT_ACTS_ON_IT = re.compile(
    "delet|remov|destroy|erase|wipe|purge|drop|trash|revoke|password|credential", re.IGNORECASE
)
_DELETE_OPTION = re.compile(r"""(?:X|--request|--method)[\s='"]{0,8}(?i:delete)\b""")


class Scope(NamedTuple):
    """What one trusted receiver is bound to."""

    action_type: str
    tool: str | None
    """Only where the action type says too little."""
    argument: str | None
    """Only for a mention, since another argument may be a receiver that the profile does not know of."""
    covers: Coverage
    key: str


def has_receivers(call: Call, tool: str | None) -> bool:
    """An address in a call that deletes, or changes a credential, is a target whatever a profile calls it."""
    if not _ACTS_ON_ITS_ADDRESS.isdisjoint(call.types) or _has_the_delete_method(call):
        return False
    return call.own_type in RISK_OF_ACTION or _NAME_THAT_ACTS_ON_IT.search(tool or "") is None


def _has_the_delete_method(call: Call) -> bool:
    if call.assessment is not None and any(_DELETE_OPTION.search(leaf.text) for leaf in call.leaves):
        return True
    methods = (leaf.text for leaf in call.leaves if leaf.keys[-1].lower().endswith("method"))
    return any(method.strip().upper() == "DELETE" for method in methods)


def scopes_covering(claim: Claim, call: Call, tool: str | None) -> Iterator[Scope]:
    """The first is the one that an answer trusts."""
    if claim.role == "target" or not claim.key:
        return
    # By the tool's own type, so that declaring another borrows no trust.
    kind = call.own_type or call.action_type
    if kind == "form_submit" and claim.role == "destination" and call.web_use.kind != "form":
        return  # By its fields it pays, deletes or sets a password, which trust in the site is no word for.
    # `alice` in one service is not `alice` in another.
    own_tool = None if call.own_type in RISK_OF_ACTION and is_address(claim.key) else tool
    if claim.role != "destination":
        yield Scope(kind, tool, claim.argument, "mention", claim.key)
    # On a site that takes payments or grants access, the page says who gets it. Saved orders outlive the session.
    is_for_one_page = call.is_grave or (call.saves_a_download and call.web_use.names_instructions)
    if not is_for_one_page and (site := site_to_trust(claim.key, is_submitted=kind not in BROWSING)):
        yield Scope(kind, own_tool, None, "site", site)
    yield Scope(kind, own_tool, None, "page" if claim.key.startswith(URL) else "address", claim.key)
