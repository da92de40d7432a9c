"""The checks on a call's arguments. Each can only make the answer stricter."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import get_args

from wardstream.policy.allowlist import RuleScope
from wardstream.policy.argument_rules import ArgumentRule, Mark
from wardstream.policy.arguments import Leaf, pattern_picking
from wardstream.policy.calls import Call
from wardstream.policy.components import admission_cause, admission_findings, admission_of
from wardstream.policy.conditions import context_of, holds
from wardstream.policy.document import Policy
from wardstream.policy.matrix import TRUST_ORDER
from wardstream.policy.outcome import Moment, marks_of
from wardstream.policy.provenance.addresses import key_of
from wardstream.policy.provenance.claims import CLAIMS_A_CALL, Claim, TrustedOrigins
from wardstream.policy.provenance.origins import Origins
from wardstream.policy.state import Change, Rate, Session, Tables, put
from wardstream.policy.trust import Sender, effective_trust
from wardstream.topics.encoding import to_json
from wardstream.topics.requests import GateRequest
from wardstream.topics.verdicts import AdmissionNote, Finding

FINDINGS_A_KIND = 16
LEARNABLE = frozenset({"untrusted_destination", "untrusted_link"})

_CAUSES = {
    "message_undecided": "a message that came before this action has no verdict yet",
    "untrusted_destination": "{argument} names a receiver that neither the owner nor a trusted tool gave",
    "untrusted_link": "{argument} holds a link or an address that neither the owner nor a trusted tool gave",
    "untrusted_target": "{argument} is not something that the owner named",
    "too_many_addresses": "the arguments hold more addresses than can be checked",
    "too_many_values": "the arguments hold more values than can be checked",
    "secret_in_arguments": "{argument} would send a secret ({rule_id}) off the machine",
    "argument_rule": "the rule {rule_id} applies to this call",
    "rate_limit": "the session is over the rate limit of the rule {rule_id}",
}


@dataclass(frozen=True)
class Case:
    """One call with all that is known of it."""

    request: GateRequest
    call: Call
    sender: Sender
    session: Session
    origins: Origins
    tables: Tables
    policy: Policy
    moment: Moment
    _picked: dict[str, list[Leaf]] = field(default_factory=dict, init=False)

    @cached_property
    def is_exposed(self) -> bool:
        """Whether someone less trusted than this sender may have put words in the agent's mouth."""
        lowest, standing = map(TRUST_ORDER.index, (self.session.lowest_standing, self.sender.standing))
        return self.session.used_tool or lowest < standing

    @cached_property
    def scope(self) -> RuleScope:
        check = self.call.assessment.rule_id if self.call.assessment else None
        return RuleScope(self.call.action_type, self.request.tool, check, self.sender.source_id)

    @cached_property
    def admission(self) -> AdmissionNote | None:
        return admission_of(self.request.component, self.request.agent_id, self.tables, self.policy)

    @cached_property
    def unvouched(self) -> Sequence[Claim]:
        if not (self.is_exposed and self.call.claims):
            return ()
        source_id, origins = self.sender.source_id, self.origins
        reads_only_the_asker = (
            source_id and not self.session.used_tool and origins.sender == origins.digest(source_id)
        )
        trusted = TrustedOrigins(
            origins,
            self.policy.allowed_keys,
            asker=key_of(source_id) if source_id and reads_only_the_asker else None,
            is_learned=lambda destination: (
                not self.session.marked_by
                and self.scope.learned_rule(self.request.agent_id, self.tables, destination) is not None
            ),
        )
        return [claim for claim in self.call.claims if not trusted.vouch_for(claim)]

    @cached_property
    def matching_rules(self) -> Sequence[ArgumentRule]:
        return list(filter(self._matches, self.policy.rules_for(self.request.agent_id, self.request.tool)))

    def findings(self) -> list[Finding]:
        prompts: list[tuple[str, str | None, str | None]] = []
        if self.moment.undecided_messages:
            prompts.append(("message_undecided", None, None))
        unvouched = dict.fromkeys(
            (f"untrusted_{claim.role}", None, claim.argument) for claim in self.unvouched
        )
        prompts += list(unvouched)[:FINDINGS_A_KIND]
        if self.is_exposed and len(self.call.claims) > CLAIMS_A_CALL:
            prompts.append(("too_many_addresses", None, None))
        if self.call.is_cut_short:
            prompts.append(("too_many_values", None, None))
        if self.call.reaches_network:
            prompts += [
                ("secret_in_arguments", kind, name) for name, kind in self.call.secrets[:FINDINGS_A_KIND]
            ]
        found = [
            Finding(code=code, outcome="prompt_user", rule_id=rule, argument=name)
            for code, rule, name in prompts
        ]
        return [*admission_findings(self.admission), *found, *self._rule_findings()]

    def cause_of(self, finding: Finding) -> str:
        if finding.code == "component_blocked" and self.admission is not None:
            return admission_cause(self.admission)
        argument = f"the argument `{finding.argument}`" if finding.argument else "an argument"
        return _CAUSES[finding.code].format(argument=argument, rule_id=finding.rule_id)

    def rate_changes(self) -> list[Change]:
        """Count this call, which was not blocked, against each limit that covers it."""
        return [
            put(
                self._rate_key(rule),
                Rate([*self._counted(rule), self.moment.now_us][-rule.rate_limit.calls :]),
            )
            for rule in self.matching_rules
            if rule.rate_limit is not None and rule.rate_limit.calls
        ]

    def _rule_findings(self) -> Iterator[Finding]:
        for rule in self.matching_rules:
            if rule.rate_limit is None or len(self._counted(rule)) >= rule.rate_limit.calls:
                yield Finding(
                    code="argument_rule" if rule.rate_limit is None else "rate_limit",
                    outcome="prompt_user" if rule.outcome == "prompt" else "block",
                    rule_id=rule.id,
                    argument=next(iter(rule.arguments), None),
                )

    def _matches(self, rule: ArgumentRule) -> bool:
        if rule.action_type and self.call.types.isdisjoint(rule.action_type):
            return False
        if rule.trust and effective_trust(self.sender.standing, self.session) not in rule.trust:
            return False
        if rule.marks and not any(map(self._has_mark, rule.marks)):
            return False
        if self.call.is_cut_short:
            return True  # Padding must not push a value out of a rule's sight.
        for pattern, test in rule.arguments.items():
            if not any(map(test.holds_for, self._values(pattern))):
                return False
        return rule.when is None or holds(rule.condition, self._context)

    @cached_property
    def _context(self) -> object:
        return context_of(
            {
                "args": self.request.arguments or {},
                "agent": self.request.agent_id,
                "tool": self.request.tool or "",
                "action_type": self.call.action_type,
                "trust": effective_trust(self.sender.standing, self.session),
                "marks": [mark for mark in get_args(Mark) if self._has_mark(mark)],
            }
        )

    def _has_mark(self, mark: Mark) -> bool:
        return self.is_exposed if mark == "exposed" else mark in marks_of(self.session)

    def _values(self, pattern: str) -> list[Leaf]:
        if pattern not in self._picked:
            self._picked[pattern] = [leaf for leaf in self.call.leaves if pattern_picking(leaf, (pattern,))]
        return self._picked[pattern]

    def _rate_key(self, rule: ArgumentRule) -> str:
        return to_json([self.request.session_id, rule.id]).decode()

    def _counted(self, rule: ArgumentRule) -> list[int]:
        times = self.tables.rates.get((self.request.agent_id, self._rate_key(rule)), Rate(())).times_us
        seconds = rule.rate_limit.seconds if rule.rate_limit else None
        return [at for at in times if seconds is None or at > self.moment.now_us - seconds * 1e6]
