"""The checks on a call's arguments. Each can only make the answer stricter."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import get_args

from wardstream.policy.allowlist import RuleScope
from wardstream.policy.argument_rules import ArgumentRule, Mark, ValueTest
from wardstream.policy.arguments import Leaf, pattern_picking
from wardstream.policy.askers import may_be_a_strangers
from wardstream.policy.calls import Call
from wardstream.policy.components import admission_cause, admission_findings, admission_of
from wardstream.policy.conditions import context_of, holds
from wardstream.policy.document import Policy
from wardstream.policy.matrix import TRUST_ORDER
from wardstream.policy.outcome import Moment, marks_of
from wardstream.policy.profiles import ToolProfile, profile_of
from wardstream.policy.provenance.addresses import key_of
from wardstream.policy.provenance.claims import (
    CLAIMS_A_CALL,
    Claim,
    TrustedOrigins,
    arguments_by_role,
    is_withdrawn,
)
from wardstream.policy.provenance.origins import Origins
from wardstream.policy.rates import SessionRates
from wardstream.policy.reach import arguments_reaching_out
from wardstream.policy.state import Change, Hold, Session, Tables
from wardstream.policy.trust import Sender, effective_trust
from wardstream.topics.requests import GateRequest
from wardstream.topics.verdicts import AdmissionNote, Finding

FINDINGS_A_KIND = 16
LEARNABLE = frozenset({"untrusted_destination", "untrusted_link"})

Concern = tuple[str, str | None, str | None]
"""The code, rule and argument of a finding that makes a call a prompt."""

_CAUSES = {
    "message_undecided": "a message that came before this action has no verdict yet",
    "untrusted_destination": "{argument} names a receiver that neither the owner nor a trusted tool gave",
    "untrusted_link": "{argument} holds a link or an address that neither the owner nor a trusted tool gave",
    "untrusted_target": "{argument} is not something that the owner named",
    "outside_workspace": "{argument} may read a secret or what lies outside the workspace, for a stranger",
    "asker_unstated": "the request gives no `channel_type`, and a stranger has spoken since the owner did",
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
    hold: Hold | None = None
    """What it was held on, if it is being judged again."""
    _picked: dict[str, list[Leaf]] = field(default_factory=dict, init=False)

    @cached_property
    def is_exposed(self) -> bool:
        """Whether someone less trusted than this sender may have put words in the agent's mouth."""
        if self.hold is not None:
            return self.hold.was_exposed
        lowest, standing = map(TRUST_ORDER.index, (self.session.lowest_standing, self.sender.standing))
        return self.session.used_tool or lowest < standing

    @cached_property
    def checks_origins(self) -> bool:
        return self.hold.checked_origins if self.hold else self.is_exposed or self.origins.has_quotation

    @cached_property
    def reads_only_the_asker(self) -> bool:
        if self.hold is not None:
            return self.hold.read_only_the_asker
        source_id, origins = self.sender.source_id, self.origins
        return (
            source_id is not None
            and not self.session.used_tool
            and origins.sender == origins.digest(source_id)
        )

    @cached_property
    def profile(self) -> ToolProfile | None:
        return profile_of(self.request.tool, self.policy.tools)

    @cached_property
    def scope(self) -> RuleScope:
        check = self.call.assessment.rule_id if self.call.assessment else None
        return RuleScope(
            self.call.action_type, self.request.tool, check, self.sender.source_id, self.sender.is_identified
        )

    @cached_property
    def admission(self) -> AdmissionNote | None:
        return admission_of(self.request.component, self.request.agent_id, self.tables, self.policy)

    @cached_property
    def unvouched(self) -> Sequence[Claim]:
        if not (self.checks_origins and self.call.claims):
            return [claim for claim in self.call.claims if is_withdrawn(claim, self.origins)]
        source_id = self.sender.source_id
        trusted = TrustedOrigins(
            self.origins,
            self.policy.allowed_keys,
            asker=key_of(source_id) if source_id and self.reads_only_the_asker else None,
            is_learned=lambda destination: (
                not self.session.marked_by
                and self.scope.learned_rule(self.request.agent_id, self.tables, destination) is not None
            ),
            counts_host_approvals=not self.call.may_be_grave,
        )
        return [claim for claim in self.call.claims if not trusted.vouch_for(claim)]

    @cached_property
    def goes_against_owner(self) -> bool:
        return any(is_withdrawn(claim, self.origins) for claim in self.unvouched)

    @property
    def checks_reach(self) -> bool:
        return self.sender.is_stranger or self.sender.doubt == "spoken_to"

    @cached_property
    def reaching_out(self) -> list[str | None]:
        return list(islice(arguments_reaching_out(self.request, self.call, self.profile), 1))

    @property
    def rules(self) -> Sequence[ArgumentRule]:
        return self.policy.rules_for(self.request.agent_id, self.request.tool)

    @cached_property
    def matching_rules(self) -> Sequence[ArgumentRule]:
        return [rule for rule in self.rules if self.is_in_scope(rule) and self.meets_argument_tests(rule)]

    def findings(self) -> list[Finding]:
        concerns: list[Concern] = (
            [("message_undecided", None, None)] if self.moment.undecided_messages else []
        )
        found = [
            Finding(code=code, outcome="prompt_user", rule_id=rule, argument=name)
            for code, rule, name in concerns + self.argument_concerns()
        ]
        return [*admission_findings(self.admission), *found, *self._rule_findings()]

    def argument_concerns(self) -> list[Concern]:
        unvouched = dict.fromkeys(
            (f"untrusted_{claim.role}", None, claim.argument) for claim in self.unvouched
        )
        concerns: list[Concern] = [*islice(unvouched, FINDINGS_A_KIND)]
        if (self.checks_origins or self.origins.withdrawn) and len(self.call.claims) > CLAIMS_A_CALL:
            concerns.append(("too_many_addresses", None, None))
        if self.checks_origins:
            named = arguments_by_role(self.profile)
            concerns += [(f"missing_{role}", None, named[role][0]) for role in self.call.roles_lacking]
        if self.call.is_cut_short:
            concerns.append(("too_many_values", None, None))
        if self.call.reaches_network:
            concerns += [
                ("secret_in_arguments", kind, name) for name, kind in self.call.secrets[:FINDINGS_A_KIND]
            ]
        if self.checks_reach:
            concerns += [("outside_workspace", None, name) for name in self.reaching_out]
        if may_be_a_strangers(self.call, self.sender, checks_origins=self.checks_origins):
            concerns.append(("asker_unstated", None, None))
        return concerns

    def cause_of(self, finding: Finding) -> str:
        if finding.code.startswith("component_") and self.admission is not None:
            return admission_cause(self.admission)
        if (role := finding.code.removeprefix("missing_")) != finding.code:
            names = arguments_by_role(self.profile).get(role) or [finding.argument or ""]
            return (
                f"the tool's profile expects its {role} in {' or '.join(f'`{name}`' for name in names)}, "
                f"but the call has no value there, so no {role} could be checked"
            )
        argument = f"the argument `{finding.argument}`" if finding.argument else "an argument"
        if finding.code.startswith("untrusted_") and any(
            claim.argument == finding.argument and is_withdrawn(claim, self.origins)
            for claim in self.unvouched
        ):
            return f"{argument} holds something that the owner said not to use"
        return _CAUSES[finding.code].format(argument=argument, rule_id=finding.rule_id)

    def rate_changes(self) -> list[Change]:
        """Count this call, which may run, against each limit that covers it."""
        return [] if self._is_counted else self._rates.count_call(self.matching_rules)

    def is_in_scope(self, rule: ArgumentRule) -> bool:
        if rule.action_type and self.call.types.isdisjoint(rule.action_type):
            return False
        if rule.trust and effective_trust(self.sender.standing, self.session) not in rule.trust:
            return False
        return not rule.marks or any(map(self._has_mark, rule.marks))

    def meets_argument_tests(self, rule: ArgumentRule) -> bool:
        if self.call.is_cut_short:
            return True  # Padding must not push a value out of a rule's sight.
        if not all(self.meets_test(pattern, test) for pattern, test in rule.arguments.items()):
            return False
        return rule.when is None or holds(rule.condition, self._context)

    def meets_test(self, pattern: str, test: ValueTest) -> bool:
        return any(map(test.holds_for, self._values(pattern)))

    @property
    def _is_counted(self) -> bool:
        return self.hold is not None and self.hold.is_counted

    @property
    def _rates(self) -> SessionRates:
        return SessionRates(self.request.agent_id, self.request.session_id, self.tables, self.moment.now_us)

    def _rule_findings(self) -> Iterator[Finding]:
        for rule in self.matching_rules:
            limit = rule.rate_limit
            if limit is None or not limit.calls or (not self._is_counted and self._rates.is_used_up(rule)):
                yield Finding(
                    code="argument_rule" if rule.rate_limit is None else "rate_limit",
                    outcome="prompt_user" if rule.outcome == "prompt" else "block",
                    rule_id=rule.id,
                    argument=next(iter(rule.arguments), None),
                )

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
