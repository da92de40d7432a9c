"""Finding a call's receivers among the trusted ones, and the others as an approver could trust them."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from wardstream.policy.actions.calls import Call
from wardstream.policy.document import Policy
from wardstream.policy.provenance.addresses import URL, key_of
from wardstream.policy.provenance.claims import Claim, is_withdrawn
from wardstream.policy.provenance.clues import fingerprint
from wardstream.policy.provenance.origins import Origins
from wardstream.policy.receivers.scope import Scope, has_receivers, scopes_covering
from wardstream.policy.senders.trust import override_of
from wardstream.policy.state.rows import Candidate, Receiver
from wardstream.policy.state.tables import Tables
from wardstream.topics import limits
from wardstream.topics.requests import GateRequest


class Memory(NamedTuple):
    """An agent's trusted receivers, as one call sees them."""

    request: GateRequest
    call: Call
    origins: Origins
    tables: Tables
    policy: Policy

    def is_owners(self, claim: Claim) -> bool:
        if not (claim.key in self.policy.owner_keys and self._has_receivers):
            return False
        owners = self.policy.trust.owners
        return any(key_of(owner) == claim.key and not self._is_blocked(owner) for owner in owners)

    def receiver_for(self, claim: Claim) -> Receiver | None:
        agent_id = self.request.agent_id
        if not (self.tables.receivers_of(agent_id).size and self._may_be_trusted(claim)):
            return None
        keys = (self._candidate(scope).key for scope in scopes_covering(claim, self.call, self.request.tool))
        return next(filter(None, (self.tables.receivers.get((agent_id, key)) for key in keys)), None)

    def candidates(self, unvouched: Sequence[Claim]) -> list[Candidate]:
        """Receivers first. A link in the text is left out beside them, since the answer is about them."""
        claims = [
            one for one in unvouched if self._may_be_trusted(one) and not is_withdrawn(one, self.origins)
        ]
        receivers = [one for one in claims if one.role == "destination"]
        mentions = (
            one for one in claims if one.role == "link" and not (receivers and one.key.startswith(URL))
        )
        return self._distinct([*receivers, *mentions])

    @property
    def _has_receivers(self) -> bool:
        return has_receivers(self.call, self.request.tool)

    def _may_be_trusted(self, claim: Claim) -> bool:
        return self._has_receivers and not self._is_blocked(claim.key.partition(":")[2])

    def _is_blocked(self, source_id: str) -> bool:
        return override_of(source_id, self.request.agent_id, self.tables, self.policy) == "blocked"

    def _distinct(self, claims: Iterable[Claim]) -> list[Candidate]:
        found: dict[Scope, Candidate] = {}
        labels = self.call.kept.labels if self.call.kept else {}
        for claim in claims:
            if scope := next(scopes_covering(claim, self.call, self.request.tool), None):
                label = labels.get(claim)
                if label and scope.covers == "site":
                    label = label[: len(scope.key) - len(URL)]
                found.setdefault(scope, self._candidate(scope, label))
            if len(found) == limits.RECEIVERS_AN_ANSWER:
                break
        return list(found.values())

    def _candidate(self, scope: Scope, label: str | None = None) -> Candidate:
        digest = self.origins.shared_digest(fingerprint(scope.key))
        return Candidate(scope.action_type, scope.tool, scope.argument, scope.covers, digest, label)
