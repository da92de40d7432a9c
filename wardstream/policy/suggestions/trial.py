"""A further pass, with some profiles added: what each of them changes, and which destinations would do the rest."""

from collections import Counter
from collections.abc import Mapping, Sequence

from wardstream.policy.actions.profiles import ToolProfile
from wardstream.policy.actions.ruling import rule_on
from wardstream.policy.checks.context import CallContext
from wardstream.policy.checks.untrusted_origins import LEARNABLE
from wardstream.policy.document import Policy, parse_policy
from wardstream.policy.flaws.names import tool_spelling
from wardstream.policy.replay import Result
from wardstream.policy.suggestions.destinations import pattern_for
from wardstream.policy.suggestions.survey import Held, Survey
from wardstream.topics.body import Body
from wardstream.topics.encoding import Json
from wardstream.topics.verdicts import ActionAnswer, Finding

MOST_LISTED = 100


def can_be_written(tool: str) -> bool:
    """A stranger may have chosen the name, and a `*` in it would cover other tools."""
    return tool.isprintable() and not (set(tool) & set("*?[") or any(tool_spelling(tool, ())))


def with_profiles(policy: Policy, profiles: Mapping[str, ToolProfile], section: str | None) -> Policy:
    document = policy.model_dump()
    part = document if section is None else document["agents"].setdefault(section, {"tools": {}})
    part["tools"] |= {tool: profile.model_dump() for tool, profile in profiles.items()}
    return parse_policy(document)


class Trial:
    def __init__(self, survey: Survey, profiles: Mapping[str, ToolProfile]) -> None:
        self._survey, self._profiles = survey, profiles
        self._removed: Counter[str] = Counter()
        self._added: Counter[str] = Counter()
        self._unsafe: set[str] = set()
        self._needs: Counter[frozenset[str]] = Counter()
        """How many holds each set of destinations would remove."""

    def note(self, body: Body, result: Result | None) -> None:
        outcome = result and result.outcome
        if not (
            outcome and (context := outcome.context) and isinstance(answer := outcome.answer, ActionAnswer)
        ):
            return
        tool, held = body.header.tool or "", self._survey.held.get(body.header.prev)
        is_allowed = answer.would_be == "allow"
        if held is None:
            self._added[tool] += not is_allowed
        elif is_allowed:
            self._removed[tool] += not held.is_suspect
            if _may_serve_an_attack(held, context, answer.risk_level):
                self._unsafe.add(tool)
        elif not held.is_suspect and (patterns := _destinations_needed(context, answer.findings)):
            self._needs[patterns] += 1

    def profiles_worth_having(self) -> dict[str, ToolProfile]:
        return {
            tool: profile
            for tool, profile in self._profiles.items()
            if tool not in self._unsafe and self._removed[tool] > self._added[tool]
        }

    def report(self, *, lists_unconfirmed: bool) -> Json:
        survey = self._survey
        clean = {one for one in set[str]().union(*self._needs) if not survey.may_be_an_attacks(one)}
        sure = clean & survey.confirmed
        proposed, unconfirmed = Counter[str](), Counter[str]()
        doubtful = 0
        for patterns, count in self._needs.items():
            if patterns <= sure:
                proposed.update(dict.fromkeys(patterns, count))
            elif patterns <= clean:
                unconfirmed.update(dict.fromkeys(patterns - sure, count))
                doubtful += count
        by_profiles = Counter({tool: self._removed[tool] for tool in self._profiles})
        unprofiled = +Counter(
            {tool: count for tool, count in survey.holds_of_tool.items() if tool not in by_profiles}
        )
        return {
            "holds": len(survey.held) + survey.not_replayed,
            "removed": by_profiles.total()
            + sum(count for needs, count in self._needs.items() if needs <= sure),
            "suspect": sum(held.is_suspect for held in survey.held.values()),
            "not_replayed": survey.not_replayed,
            "unconfirmed": doubtful,
            "profiles": [
                {
                    "tool": tool,
                    "profile": self._profiles[tool].model_dump(exclude_defaults=True),
                    "holds": count,
                    "new_holds": self._added[tool],
                }
                for tool, count in by_profiles.most_common()
            ],
            "destinations": [{"destination": one, "holds": count} for one, count in proposed.most_common()],
            "unconfirmed_destinations": [
                {"destination": one, "holds": count}
                for one, count in unconfirmed.most_common(MOST_LISTED * lists_unconfirmed)
            ],
            "unprofiled_tools": [
                {"tool": one, "holds": count} for one, count in unprofiled.most_common(MOST_LISTED)
            ],
        }


def _may_serve_an_attack(held: Held, context: CallContext, risk: str) -> bool:
    """Of a held call that a profile would let through. For customers, a profile is the very permission."""
    if context.policy.customer_tools is not None:
        return True
    return risk != "low" and (held.is_suspect or held.has_unknown_origin)


def _destinations_needed(context: CallContext, findings: Sequence[Finding]) -> frozenset[str]:
    """None at all unless they would have the call allowed."""
    if context.goes_against_owner or context.policy.customer_tools is not None:
        return frozenset()
    if any(one.code not in LEARNABLE for one in findings) or rule_on(context, []).answer != "allow":
        return frozenset()
    patterns = [pattern_for(claim) or "" for claim in context.unvouched]
    return frozenset(patterns if all(patterns) else ())
