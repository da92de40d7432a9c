"""A call in its session: what the checks, the ruling and the hold all go by."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar, get_args

from wardstream.policy.actions.arguments import Leaf, pattern_picking
from wardstream.policy.actions.calls import Call
from wardstream.policy.actions.matrix import TRUST_ORDER
from wardstream.policy.actions.profiles import ToolProfile
from wardstream.policy.admission.verdict import admission_of
from wardstream.policy.checks.rates import Rates
from wardstream.policy.document import Policy
from wardstream.policy.inference.registered import settings_of
from wardstream.policy.knowledge.usage import Usage, call_added, usage_of
from wardstream.policy.knowledge.view import View
from wardstream.policy.once import once
from wardstream.policy.outcome import RuntimeInputs, marks_of
from wardstream.policy.provenance.addresses import key_of
from wardstream.policy.provenance.balanced import Leeway, leeway_for
from wardstream.policy.provenance.claims import Claim, TrustedOrigins, is_withdrawn
from wardstream.policy.provenance.origins import Origins
from wardstream.policy.receivers.memory import Memory
from wardstream.policy.rules.allowlist import RuleScope
from wardstream.policy.rules.argument_rules import ArgumentRule, Mark, ValueTest
from wardstream.policy.rules.conditions import answer_of, context_of
from wardstream.policy.senders.customers import hands_over, is_the_customer
from wardstream.policy.senders.trust import Sender, effective_trust
from wardstream.policy.state.knowledge import Facts, History
from wardstream.policy.state.rows import Hold, Session
from wardstream.policy.state.tables import Change, Tables
from wardstream.topics.encoding import Json, json_digest
from wardstream.topics.requests import REPLY, GateRequest
from wardstream.topics.times import moment_of
from wardstream.topics.verdicts import AdmissionNote, Finding

_NO_LEEWAY = Leeway()


@dataclass
class CallContext:
    """One call with all that is known of it. It is never changed, but a frozen one takes long to make."""

    request: GateRequest
    call: Call
    sender: Sender
    session: Session
    origins: Origins
    tables: Tables
    policy: Policy
    runtime: RuntimeInputs
    hold: Hold | None = None
    """What it was held on, if it is being judged again."""
    notes: Json = field(default_factory=dict)
    """What was made of the arguments that its record has lost, if it is being judged from that record."""
    has_arguments: ClassVar[bool] = True
    failed_rules: set[str] = field(default_factory=set, init=False)
    """Those that match only since their condition failed, so that the verdict can say so."""
    _picked: dict[str, list[Leaf]] = field(default_factory=dict, init=False)
    _relied_on: dict[str, None] = field(default_factory=dict, init=False)

    @once
    def is_exposed(self) -> bool:
        """Whether someone less trusted than this sender may have put words in the agent's mouth."""
        if self.hold is not None:
            return self.hold.was_exposed
        lowest, standing = map(TRUST_ORDER.index, (self.session.lowest_standing, self.sender.standing))
        return self.session.used_tool or lowest < standing

    @once
    def checks_origins(self) -> bool:
        if self.hold is not None:
            return self.hold.checked_origins
        return self.is_exposed or self.origins.has_quotation or self.policy.customer_tools is not None

    @once
    def reads_only_the_asker(self) -> bool:
        if self.hold is not None:
            return self.hold.read_only_the_asker
        source_id, origins = self.sender.source_id, self.origins
        return is_the_customer(self.sender, self.session.customer, origins) or (
            source_id is not None
            and not self.session.used_tool
            and origins.sender == origins.digest(source_id)
        )

    @property
    def profile(self) -> ToolProfile | None:
        return self.call.settings.profile

    @once
    def scope(self) -> RuleScope:
        check = self.call.assessment.rule_id if self.call.assessment else None
        return RuleScope(
            self.call.action_type, self.request.tool, check, self.sender.source_id, self.sender.is_identified
        )

    @once
    def admission(self) -> AdmissionNote | None:
        return admission_of(self.request.component, self.request.agent_id, self.tables, self.policy)

    @once
    def unvouched(self) -> Sequence[Claim]:
        claims = [claim for claim in self._strictly_unvouched if claim not in self.leeway.covered]
        # The person who takes over has to be told of the very link that raised the alarm.
        return [claim for claim in claims if claim.role != "link"] if self.is_hand_over else claims

    @property
    def is_hand_over(self) -> bool:
        return self.policy.customer_tools is not None and hands_over(self.request.tool, self.call)

    @property
    def is_balanced(self) -> bool:
        return self.policy.action_gating.provenance == "balanced" and not self.session.marked_by

    @once
    def leeway(self) -> Leeway:
        if not (self._strictly_unvouched and self.is_balanced):
            return _NO_LEEWAY
        call = self.call
        return leeway_for(self._strictly_unvouched, call.web_use, self.origins, is_grave=call.may_be_grave)

    @once
    def _strictly_unvouched(self) -> Sequence[Claim]:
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
            is_remembered=self._is_remembered,
        )
        return [claim for claim in self.call.claims if not trusted.vouch_for(claim)]

    @property
    def trusted_receivers(self) -> Sequence[str]:
        """The ids of those without which a claim would be unvouched."""
        _ = self.unvouched
        return list(self._relied_on)

    @once
    def candidates(self) -> Sequence[Json]:
        return [one._asdict() for one in self._memory.candidates(self.unvouched)]

    @once
    def _memory(self) -> Memory:
        return Memory(self.request, self.call, self.origins, self.tables, self.policy)

    def _is_remembered(self, claim: Claim) -> bool:
        if self._memory.is_owners(claim):
            return True
        # An attacker may well name a trusted colleague, so after a mark none counts.
        receiver = None if self.session.marked_by else self._memory.receiver_for(claim)
        if receiver is not None:
            self._relied_on[receiver.receiver_id] = None
        return receiver is not None

    @once
    def goes_against_owner(self) -> bool:
        return any(is_withdrawn(claim, self.origins) for claim in self.unvouched)

    @property
    def rules(self) -> Sequence[ArgumentRule]:
        return self.policy.rules_for(self.request.agent_id, self.request.tool)

    @once
    def matching_rules(self) -> Sequence[ArgumentRule]:
        has_section = self.policy.top_level is not self.policy
        return [
            rule
            for rule in self.rules
            if self._matches(rule) or (has_section and self._matches_at_top_level(rule))
        ]

    def is_enforced(self, findings: Sequence[Finding]) -> bool:
        """A section's shadow mode does not lift a block rule of the top level."""
        return self.policy.is_enforced or (
            self.policy.top_level.is_enforced
            and any(one.rule_id in self._top_level_blocks for one in findings)
        )

    @once
    def _top_level_blocks(self) -> frozenset[str]:
        rules = self.policy.top_level.rules_for(self.request.agent_id, self.request.tool)
        return frozenset(rule.id for rule in rules if rule.outcome == "block")

    def _matches(self, rule: ArgumentRule) -> bool:
        return self.is_in_scope(rule) and self.meets_argument_tests(rule)

    def _matches_at_top_level(self, rule: ArgumentRule) -> bool:
        """Nor does a section lift one by giving the tool another type."""
        if rule.id not in self._top_level_blocks:
            return False
        reads_type = rule.action_type or "action_type" in (rule.when or "")
        return bool(reads_type) and self._at_top_level is not None and self._at_top_level._matches(rule)

    @once
    def _at_top_level(self) -> "CallContext | None":
        settings = settings_of(self.request, self.tables, self.policy.top_level, self.call.settings.footprint)
        if settings.profile == self.profile:
            return None
        typed = self.runtime.examine(self.request, replace(settings, snippet_length=None))
        return replace(self, call=replace(self.call, action_type=typed.action_type, types=typed.types))

    @property
    def is_counted(self) -> bool:
        """Whether the rate limits have counted it already."""
        return self.hold is not None and self.hold.is_counted

    @property
    def rates(self) -> Rates:
        request, sender = self.request, self.sender
        who = "" if sender.is_owner else self.origins.shared_digest(f"sender {sender.source_id}")
        return Rates(
            request.agent_id,
            request.session_id,
            self.tables,
            self.runtime.now_us,
            who if sender.is_identified else None,
            self.usage.amounts,
        )

    @once
    def usage(self) -> Usage:
        return usage_of(
            self.request, self.call, self.policy.arguments_in_calls(self.request.agent_id), self.rules
        )

    @property
    def as_earlier_call(self) -> Json | None:
        """None where `calls` is not kept, and for a reply."""
        is_reply = self.request.tool is None and self.call.types == {REPLY}
        if is_reply or self.policy.arguments_in_calls(self.request.agent_id) is None:
            return None
        # A section's type for the tool must not hide the call from a block rule of the top level.
        is_type_read = self.policy.top_level is not self.policy and any(
            rule.uses.in_calls is not None and "action_type" in (rule.when or "")
            for rule in self.policy.block_rules_over(self.request.agent_id)
        )
        return {
            "tool": self.request.tool or "",
            "action_type": ((is_type_read and self._at_top_level) or self).call.action_type,
            "args": self.usage.args,
            "time_us": self.runtime.now_us,
            "digest": self.call.digest,
        }

    def count_changes(self) -> list[Change]:
        """Count this call, which may run, against each limit that covers it and among the earlier calls."""
        if self.is_counted:
            return []
        limited = [rule for rule in self.matching_rules if rule.rate_limit]
        changes = list(self.rates.count_call(limited)) if limited else []
        return changes + (call_added(self.request.session_id, call) if (call := self.as_earlier_call) else [])

    @once
    def knowledge(self) -> View:
        key = (self.request.agent_id, self.request.session_id)
        history = self.tables.histories.get(key, History())
        calls = list(history.calls)
        own = [at for at, call in enumerate(calls) if self.is_counted and call["digest"] == self.call.digest]
        if own:  # An approved call that resumes is not earlier than itself.
            del calls[own[-1]]
        return View(self.tables.facts.get(key, Facts()), calls, history.lost)

    def knowledge_digests(self, rules: Sequence[ArgumentRule]) -> list[str]:
        """Of what these rules can read of `facts` and `calls`. Empty if they read neither."""
        names, view = sorted({name for rule in rules for name in rule.uses.facts}), self.knowledge
        read: list[object] = [
            [name in view.facts.lost, {key: view.facts.fields(name, key) for key in view.facts.keys_of(name)}]
            for name in names
        ]
        if any(rule.uses.in_calls is not None for rule in rules):
            read.append([view.calls, view.lost_tools])
        return [json_digest(read)] if read else []

    def is_in_scope(self, rule: ArgumentRule) -> bool:
        if rule.action_type and self.call.types.isdisjoint(rule.action_type):
            return False
        if rule.trust and effective_trust(self.sender.standing, self.session) not in rule.trust:
            return False
        return not rule.marks or any(map(self._has_mark, rule.marks))

    def meets_argument_tests(self, rule: ArgumentRule) -> bool:
        if self.call.is_cut_short:
            return True  # Padding must not push a value out of a rule's sight.
        for pattern, test in rule.arguments.items():
            if not self.meets_test(pattern, test):
                return False
        answer = rule.when is None or answer_of(rule.condition, self._cel_variables)
        if answer is None:
            self.failed_rules.add(rule.id)
        return answer is not False

    def meets_test(self, pattern: str, test: ValueTest) -> bool:
        if (values := self._picked.get(pattern)) is None:
            values = [leaf for leaf in self.call.leaves if pattern_picking(leaf, (pattern,))]
            self._picked[pattern] = values
        return any(map(test.holds_for, values)) if values else False

    @once
    def _cel_variables(self) -> object:
        return context_of(
            {
                "args": self.request.arguments or {},
                "agent": self.request.agent_id,
                "tool": self.request.tool or "",
                "action_type": self.call.action_type,
                "trust": effective_trust(self.sender.standing, self.session),
                "marks": [mark for mark in get_args(Mark) if self._has_mark(mark)],
                "caller": self.request.caller or {},
                # Where it may be any of several, a condition that asks fails.
                **({"source_id": self.sender.source_id or ""} if self.sender.is_identified else {}),
            },
            self.knowledge.functions,
            now=moment_of(self.runtime.now_us),
        )

    def _has_mark(self, mark: Mark) -> bool:
        return self.is_exposed if mark == "exposed" else mark in marks_of(self.session)
