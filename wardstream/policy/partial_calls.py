"""A call whose record holds only part of its arguments, judged again.

The record notes what was made of the lost part, and a digest of all that this depended on. While that is the same,
the note stands. Once it is not, the answer is `NotKept`, and never a guess from a mask or a snippet.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

from wardstream.policy.argument_rules import ArgumentRule
from wardstream.policy.arguments import may_pick_within
from wardstream.policy.calls import Call, examine
from wardstream.policy.document import Policy
from wardstream.policy.findings import Case
from wardstream.policy.kept_calls import Keys, acted_on
from wardstream.policy.outcome import marks_of
from wardstream.policy.profiles import ToolProfile, profile_of
from wardstream.policy.provenance.claims import CLAIMS_A_CALL, Claim
from wardstream.policy.recorded_calls import footprint_in
from wardstream.policy.shell import Assessment
from wardstream.policy.state import Change
from wardstream.policy.trust import effective_trust
from wardstream.topics.encoding import Json, json_digest
from wardstream.topics.requests import GateRequest

_NOTED = ("action_type", "own_type", "is_cut_short", "roles_lacking", "reaches_network", "is_grave")
_ARGUMENT_IN_CEL = re.compile(r"\bargs\b(?:\.(\w++)(?!\s*\())?")
_SESSION_IN_CEL = re.compile(r"\b(?:trust|marks)\b")


class NotKept(Exception):
    """The record lacks something that the policy would look at."""


def notes_on(case: Case, lost: Sequence[Keys]) -> Json:
    call, found = case.call, case.call.assessment
    notes: Json = {
        "lost": lost,
        "examined_by": _examiner_digest(case.profile, case.policy),
        "call": {name: getattr(call, name) for name in _NOTED},
        "types": sorted(call.types),
        "assessment": found and [found.action_type, found.rule_id, found.why, found.network],
        "rules": {
            _tests_digest(rule, case): rule in case.matching_rules
            for rule in case.rules
            if _reads(rule, lost) and case.is_in_scope(rule)
        },
    }
    if case.checks_reach:
        notes["reaching_out"] = case.reaching_out
    if any(is_lost(name, lost) for _, name in _places_of(call.claims)):
        notes["claims"] = {
            "checked_by": _vouching_digest(case),
            "all": _places_of(call.claims),
            "are_too_many": len(call.claims) > CLAIMS_A_CALL,
            "unvouched": _places_of(case.unvouched),
            "goes_against_owner": case.goes_against_owner,
        }
    return notes


def recorded_call(request: GateRequest, content: Json, policy: Policy) -> tuple[Call, Callable[..., Case]]:
    """With what makes a case of it."""
    facts = content["facts"]
    call = replace(
        examine(request, policy, footprint_in(content)),
        secrets=[*map(tuple, facts["secrets"])],
        digest=facts.get("call_digest"),
    )
    if "description" not in content or facts.get("has_partial_description"):
        call = replace(call, is_bare=facts.get("is_bare", call.is_bare))
    if (notes := facts.get("partial")) is None:
        return call, Case
    return _as_noted(call, notes, profile_of(request.tool, policy.tools), policy), partial(
        PartialCase, notes=notes
    )


def with_recorded_digests(changes: Sequence[Change], content: Json, call_id: str | None) -> list[Change]:
    """What a call leaves in the tables is partly made from its values, so there the record's own rows count."""
    notes = content["facts"].get("partial")
    recorded = {(one["table"], one["key"]): one["row"] or {} for one in content.get("changes", ())}

    def mended(change: Change) -> Change:
        row, was = change["row"], recorded.get((change["table"], change["key"]), {})
        if not (notes and row):
            return change
        if change["table"] == "origins" and "calls" in was:
            row = row | {"calls": was["calls"]}
        elif change["table"] == "approvals" and "claims" in notes:
            row = row | {"destinations": was.get("destinations", {})}
        elif change["table"] == "sessions" and "claims" in notes and call_id in row["asked_at_host"]:
            vouched = was.get("asked_at_host", {}).get(call_id, "")
            row = row | {"asked_at_host": row["asked_at_host"] | {call_id: vouched}}
        return {**change, "row": row}

    return list(map(mended, changes))


def _as_noted(from_kept: Call, notes: Json, profile: ToolProfile | None, policy: Policy) -> Call:
    lost = notes["lost"]
    if notes["examined_by"] != _examiner_digest(profile, policy):
        raise NotKept("its tool's profile or the shell policy changed, and part of its arguments is not kept")
    if "claims" in notes:
        claims = _stand_ins(notes["claims"]["all"])
        claims += claims[:1] * CLAIMS_A_CALL * notes["claims"]["are_too_many"]
    else:
        # A snippet may end within a word, and so seem to hold an address.
        claims = [claim for claim in from_kept.claims if not is_lost(claim.argument, lost)]
    return replace(
        from_kept,
        **notes["call"],
        types=frozenset(notes["types"]),
        assessment=notes["assessment"] and Assessment(*notes["assessment"]),
        claims=claims,
    )


@dataclass(frozen=True)
class PartialCase(Case):
    notes: Json = field(default_factory=dict)

    @cached_property
    def unvouched(self) -> Sequence[Claim]:
        if "claims" not in self.notes:
            return super().unvouched
        if self.notes["claims"]["checked_by"] != _vouching_digest(self):
            raise NotKept("what vouches for addresses changed, and not all of its own are kept")
        return _stand_ins(self.notes["claims"]["unvouched"])

    @cached_property
    def goes_against_owner(self) -> bool:
        noted = self.notes.get("claims")
        return bool(noted["goes_against_owner"]) if noted else super().goes_against_owner

    @cached_property
    def reaching_out(self) -> list[str | None]:
        if "reaching_out" not in self.notes:
            raise NotKept("its asker has become a stranger, and part of its arguments is not kept")
        return list(self.notes["reaching_out"])

    def meets_argument_tests(self, rule: ArgumentRule) -> bool:
        lost = self.notes["lost"]
        if self.call.is_cut_short or not _reads(rule, lost):
            return super().meets_argument_tests(rule)
        if (noted := self.notes["rules"].get(_tests_digest(rule, self))) is not None:
            return bool(noted)
        if not all(
            self.meets_test(name, test) for name, test in rule.arguments.items() if not is_lost(name, lost)
        ):
            return False
        raise NotKept(f"the rule {rule.id} reads an argument that is masked or shortened")


def _places_of(claims: Iterable[Claim]) -> list[tuple[str, str | None]]:
    return list(dict.fromkeys((claim.role, claim.argument) for claim in claims))


def _stand_ins(places: Iterable[Sequence[Any]]) -> list[Claim]:
    return [Claim(role, argument, key="") for role, argument in places]


def is_lost(pattern: str | None, lost: Sequence[Keys]) -> bool:
    return pattern is None or any(may_pick_within(pattern, keys) for keys in lost)


def _reads(rule: ArgumentRule, lost: Sequence[Keys]) -> bool:
    in_condition = (use[1] for use in _ARGUMENT_IN_CEL.finditer(rule.when or ""))
    return any(is_lost(pattern, lost) for pattern in (*rule.arguments, *in_condition))


def _examiner_digest(profile: ToolProfile | None, policy: Policy) -> str:
    is_analysed = profile is not None and bool(acted_on(profile))
    return _digest(
        profile and profile.model_dump(exclude_defaults=True, exclude={"vouches", "secret"}),
        policy.shell.model_dump(mode="json", exclude_defaults=True) if is_analysed else None,
    )


def _tests_digest(rule: ArgumentRule, case: Case) -> str:
    tests = repr(rule.model_dump(exclude_defaults=True, include={"arguments", "when"}))
    if not _SESSION_IN_CEL.search(rule.when or ""):
        return _digest(tests)
    return _digest(
        tests, effective_trust(case.sender.standing, case.session), marks_of(case.session), case.is_exposed
    )


def _vouching_digest(case: Case) -> str:
    origins, scope = case.origins, case.scope
    if not case.checks_origins:
        return _digest(origins.withdrawn)
    learned = (
        key
        for (agent_id, key), rule in case.tables.rules.items()
        if (agent_id, rule.tool) == (case.request.agent_id, scope.tool)
        and (rule.every_sender or rule.source_id == scope.source_id)
    )
    return _digest(
        [origins.withdrawn, origins.named, origins.vouched, origins.approved_at_host],
        case.policy.allowed_keys,
        case.reads_only_the_asker,
        [] if case.session.marked_by else sorted(learned),
    )


def _digest(*parts: object) -> str:
    return json_digest(parts)[:16]
