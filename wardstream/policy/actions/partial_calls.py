"""A call whose record holds only part of its arguments, judged again.

The record notes what was made of the lost part, and a digest of all that this depended on. While that is the same,
the note stands. Once it is not, the answer is `NotKept`, and never a guess from a mask or a snippet.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import fields, replace
from functools import partial
from typing import Any

from wardstream.policy.actions.calls import Call
from wardstream.policy.actions.examination import SENDING
from wardstream.policy.actions.kept_calls import Keys, acted_on, is_lost
from wardstream.policy.actions.profiles import NOT_FOR_EXAMINING, ToolProfile
from wardstream.policy.actions.recorded_calls import NotKept, footprint_in
from wardstream.policy.actions.scripts import flags_of
from wardstream.policy.checks.context import CallContext
from wardstream.policy.checks.table import notes_of_checks
from wardstream.policy.document import Policy
from wardstream.policy.inference.profile import InferredProfile
from wardstream.policy.inference.registered import settings_of
from wardstream.policy.knowledge.usage import Usage
from wardstream.policy.once import once
from wardstream.policy.outcome import Examine, Outcome, marks_of
from wardstream.policy.provenance.balanced import Leeway
from wardstream.policy.provenance.claims import CLAIMS_A_CALL, Claim
from wardstream.policy.rules.argument_rules import ArgumentRule
from wardstream.policy.rules.expressions import EVERY_NAME
from wardstream.policy.senders.trust import effective_trust
from wardstream.policy.shell import Assessment
from wardstream.policy.state.tables import Change, Tables
from wardstream.topics.body import BASIS
from wardstream.topics.encoding import Json, json_digest
from wardstream.topics.requests import GateRequest

_NOTED = ("action_type", "own_type", "is_cut_short", "roles_lacking", "reaches_network", "is_grave")
_FROM_VALUES = ("composed", "may_hold_own_links", "may_have_changed_files")
_FROM_CLAIMS = ("bits_told", "has_download")
_ARGUMENT_IN_CEL = re.compile(r"\bargs\b(?:\.(\w++)(?!\s*\())?")
_SESSION_IN_CEL = re.compile(r"\b(?:trust|marks)\b")


def notes_on(context: CallContext, lost: Sequence[Keys]) -> Json:
    call, found = context.call, context.call.assessment
    notes: Json = {
        "lost": lost,
        "examined_by": _examiner_digest(context.profile, context.policy),
        "call": {name: getattr(call, name) for name in _NOTED},
        "types": sorted(call.types),
        "assessment": found and [found.action_type, found.rule_id, found.why, found.network],
        "rules": {
            _tests_digest(rule, context): rule in context.matching_rules
            for rule in context.rules
            if _reads(rule, lost) and context.is_in_scope(rule)
        },
        **notes_of_checks(context),
    }
    if any(is_lost(name, lost) for _, name in _places_of(call.claims)):
        notes["claims"] = {
            "checked_by": _vouching_digest(context),
            "knows_links": True,
            "all": _places_of(call.claims),
            "are_too_many": len(call.claims) > CLAIMS_A_CALL,
            "unvouched": _places_of(context.unvouched),
            "goes_against_owner": context.goes_against_owner,
            "trusted_receivers": context.trusted_receivers,
        }
    return notes


def recorded_call(
    request: GateRequest,
    content: Json,
    tables: Tables,
    policy: Policy,
    examine: Examine,
    *,
    may_reexamine: bool = False,
) -> tuple[Call, Callable[..., CallContext]]:
    """With what makes its context. It gets no second record, so it is not masked or shortened again."""
    basis, notes = content[BASIS], content[BASIS].get("partial")
    if lacks_caller(request, basis, policy):
        raise NotKept("a rule reads its `caller`, which is masked or was not kept")
    settings = replace(settings_of(request, tables, policy, footprint_in(content)), snippet_length=None)
    is_reprofiled = notes is not None and notes["examined_by"] != _examiner_digest(settings.profile, policy)
    if is_reprofiled and not (may_reexamine and _reads_nothing_lost(settings.profile, notes)):
        raise NotKept("its tool's profile or the shell policy changed, and part of its arguments is not kept")
    call = replace(
        examine(request, settings), secrets=[*map(tuple, basis["secrets"])], digest=basis.get("call_digest")
    )
    if "description" not in content or basis.get("has_partial_description"):
        call = replace(call, is_bare=basis.get("is_bare", call.is_bare))
    call = replace(call, noted=basis.get("traces") or {})
    if notes is None:
        if "traces" in basis:  # The flags follow from the arguments, so this policy's own count.
            call = replace(call, noted=basis["traces"] | {"flags": flags_of(call.traces)})
        return call, CallContext
    if is_reprofiled:
        return _as_reexamined(call, notes, had_profile=notes["examined_by"] != _examiner_digest(None, policy))
    return _as_noted(call, notes), partial(_PartialContext, notes=notes)


def lacks_caller(request: GateRequest, basis: Json, policy: Policy) -> bool:
    lost = set(basis.get("caller_lost", ()))
    read = {name for rule in policy.rules_for(request.agent_id, request.tool) for name in rule.uses.caller}
    return bool(lost and read and (lost & read or EVERY_NAME in lost | read))


def with_recorded_digests(outcome: Outcome, content: Json, call_id: str | None) -> list[Change]:
    """What a call leaves in the tables is partly made from its values, so there the record's own rows count."""
    changes, notes = outcome.changes, content[BASIS].get("partial")
    is_reexamined = isinstance(outcome.context, _ReexaminedContext)
    notes = {"lost": notes["lost"]} if is_reexamined else notes  # The rest was the old profile's doing.
    recorded = {(one["table"], one["key"]): one["row"] or {} for one in content.get("changes", ())}

    def mended(change: Change) -> Change:
        row, was = change["row"], recorded.get((change["table"], change["key"]), {})
        if not (notes and row):
            return change
        if change["table"] == "origins" and "calls" in was:
            names = (
                "calls",
                *(() if is_reexamined else _FROM_VALUES),
                *(_FROM_CLAIMS if "claims" in notes else ()),
            )
            row = {name: value for name, value in row.items() if name not in names}
            row |= {name: was[name] for name in names if name in was}
        elif change["table"] == "approvals" and "claims" in notes:
            row = row | {"destinations": was.get("destinations", {}), "candidates": was.get("candidates", ())}
        elif change["table"] == "sessions" and "claims" in notes and call_id in row["asked_at_host"]:
            vouched = was.get("asked_at_host", {}).get(call_id, "")
            row = row | {"asked_at_host": row["asked_at_host"] | {call_id: vouched}}
        return {**change, "row": row}

    if not (notes and "claims" in notes):
        return list(map(mended, changes))
    offers = [one for one in content.get("changes", ()) if one["table"] == "offers"]
    return [*map(mended, changes), *offers]


def _as_noted(from_kept: Call, notes: Json) -> Call:
    lost = notes["lost"]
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


class _PartialContext(CallContext):
    @once
    def unvouched(self) -> Sequence[Claim]:
        if "claims" not in self.notes:
            return super().unvouched
        if self.notes["claims"]["checked_by"] != _vouching_digest(self):
            raise NotKept("what vouches for addresses changed, and not all of its own are kept")
        return _stand_ins(self.notes["claims"]["unvouched"])

    @property
    def trusted_receivers(self) -> Sequence[str]:
        noted = self.notes.get("claims")
        return list(noted.get("trusted_receivers", ())) if noted else super().trusted_receivers

    @once
    def goes_against_owner(self) -> bool:
        noted = self.notes.get("claims")
        return bool(noted["goes_against_owner"]) if noted else super().goes_against_owner

    @once
    def usage(self) -> Usage:
        counted = [rule.rate_limit.sum for rule in self.rules if rule.rate_limit and rule.rate_limit.sum]
        counted += self.policy.arguments_in_calls(self.request.agent_id) or ()
        if not any(is_lost(name, self.notes["lost"]) for name in counted):
            return super().usage
        if self.hold is None:
            raise NotKept("a rule counts an argument that is masked or shortened")
        return Usage(**self.hold.usage)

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


def _reads_nothing_lost(profile: ToolProfile | None, notes: Json) -> bool:
    """An inferred profile is fitted to every value, and what is written to a file may be run later."""
    if (
        profile is None
        or isinstance(profile, InferredProfile)
        or profile.writes
        or notes["call"]["is_cut_short"]
    ):
        return False
    return not any(is_lost(name, notes["lost"]) for name in (*acted_on(profile), *profile.targets))


def _as_reexamined(
    from_kept: Call, notes: Json, *, had_profile: bool
) -> tuple[Call, Callable[..., CallContext]]:
    """Under a profile that names no lost argument. Those can then count only for the addresses in them."""
    lost = notes["lost"]
    places = [("link", name) for _, name in notes.get("claims", {}).get("all", ()) if is_lost(name, lost)]
    was_searched = not had_profile or (not notes["assessment"] and not SENDING.isdisjoint(notes["types"]))
    if from_kept.sends and (
        not was_searched or (had_profile and places) or notes.get("claims", {}).get("are_too_many")
    ):
        raise NotKept(
            "its tool's profile changed, and the links in a masked or shortened argument are not kept"
        )
    claims = [claim for claim in from_kept.claims if not is_lost(claim.argument, lost)]
    call = replace(
        from_kept,
        claims=claims + _stand_ins(places if from_kept.sends else ()),
        noted=(from_kept.noted or {}) | {"flags": flags_of(from_kept.traces)},
    )
    reaching_out = [
        *call.reaching_out,
        *(one for one in notes.get("reaching_out", ()) if one and is_lost(one, lost)),
    ]
    return call, partial(_ReexaminedContext, notes=notes | {"reaching_out": reaching_out[:1]})


class _ReexaminedContext(_PartialContext):
    """Its kept addresses are judged afresh, and its lost ones as they were when its tool had no profile."""

    @once
    def _of_kept(self) -> CallContext:
        call = replace(self.call, claims=[claim for claim in self.call.claims if claim.key])
        given: Json = {one.name: getattr(self, one.name) for one in fields(self) if one.init} | {"call": call}
        return CallContext(**given)

    @once
    def unvouched(self) -> Sequence[Claim]:
        kept = self._of_kept.unvouched
        lost = {claim.argument for claim in self.call.claims if not claim.key}
        if not lost:
            return kept
        noted = self.notes["claims"]
        held = _stand_ins(("link", name) for _, name in noted["unvouched"] if name in lost)
        # With no profile there was no leeway for the owner's own sites, and receivers were another type's.
        may_differ = noted.get("trusted_receivers") or (
            held and self.is_balanced and not self.call.may_be_grave
        )
        if not kept and (may_differ or noted["checked_by"] != _vouching_digest(self)):
            raise NotKept(
                "its tool's profile changed, and the links in a masked or shortened argument are not kept"
            )
        return [*kept, *held]

    @once
    def leeway(self) -> Leeway:
        return self._of_kept.leeway

    @property
    def trusted_receivers(self) -> Sequence[str]:
        return self._of_kept.trusted_receivers

    @once
    def goes_against_owner(self) -> bool:
        return self._of_kept.goes_against_owner

    def meets_argument_tests(self, rule: ArgumentRule) -> bool:
        if "action_type" in (rule.when or "") and _reads(rule, self.notes["lost"]):
            raise NotKept(f"the rule {rule.id} reads an argument that is masked or shortened")
        return super().meets_argument_tests(rule)


def _places_of(claims: Iterable[Claim]) -> list[tuple[str, str | None]]:
    return list(dict.fromkeys((claim.role, claim.argument) for claim in claims))


def _stand_ins(places: Iterable[Sequence[Any]]) -> list[Claim]:
    return [Claim(role, argument, key="") for role, argument in places]


def _reads(rule: ArgumentRule, lost: Sequence[Keys]) -> bool:
    in_condition = (use[1] for use in _ARGUMENT_IN_CEL.finditer(rule.when or ""))
    return any(is_lost(pattern, lost) for pattern in (*rule.arguments, *in_condition))


def _examiner_digest(profile: ToolProfile | None, policy: Policy) -> str:
    is_analysed = profile is not None and bool(acted_on(profile))
    return _digest(
        profile and profile.model_dump(exclude_defaults=True, exclude={*NOT_FOR_EXAMINING, "secret"}),
        policy.shell.model_dump(mode="json", exclude_defaults=True) if is_analysed else None,
    )


def _tests_digest(rule: ArgumentRule, context: CallContext) -> str:
    tests = repr(rule.model_dump(exclude_defaults=True, include={"arguments", "when"}))
    tests += "".join(context.knowledge_digests([rule]))
    if not _SESSION_IN_CEL.search(rule.when or ""):
        return _digest(tests)
    return _digest(
        tests,
        effective_trust(context.sender.standing, context.session),
        marks_of(context.session),
        context.is_exposed,
    )


def _vouching_digest(context: CallContext) -> str:
    origins, scope = context.origins, context.scope
    if not context.checks_origins:
        return _digest(origins.withdrawn)
    learned = (
        key
        for (agent_id, key), rule in context.tables.rules.items()
        if (agent_id, rule.tool) == (context.request.agent_id, scope.tool)
        and (rule.every_sender or rule.source_id == scope.source_id)
    )
    # An older release kept no links and no sites, so its sessions are judged alike under either provenance.
    has_leeway = context.is_balanced and (not context.notes or "knows_links" in context.notes["claims"])
    receivers = context.tables.receivers_of(context.request.agent_id).digest
    remembered = [0 if context.session.marked_by else receivers, sorted(context.policy.owner_keys)]
    return _digest(
        [origins.withdrawn, origins.named, origins.vouched, origins.approved_at_host],
        context.policy.allowed_keys,
        context.reads_only_the_asker,
        [] if context.session.marked_by else sorted(learned),
        *([origins.links, origins.own_addresses, origins.bits_told] if has_leeway else []),
        *filter(None, remembered),  # With neither, the digest is the one in an older release's record.
    )


def _digest(*parts: object) -> str:
    return json_digest(parts)[:16]
