"""The `risk_gates` section. A gate only adds blocks, and evidence that is missing does not pass it."""

import re
from functools import cached_property
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from wardstream.topics.components import SEVERITIES, PostureRule, Severity, Subject
from wardstream.topics.validation import Section, Strict

_GATED_ID = re.compile(r"GHSA(-[a-z0-9]{4}){3}|(CVE|OSV|PYSEC|MAL)-[0-9]{4}-[0-9]+")
_UNREADABLE = "one of its files could not be read"


def _check_id(advisory_id: str) -> str:
    if not _GATED_ID.fullmatch(advisory_id):
        raise ValueError("must be a GHSA, CVE, OSV, PYSEC or MAL id, such as CVE-2030-1001")
    return advisory_id


def _in_lower_case(given: object) -> object:
    return given.lower() if isinstance(given, str) else given


class VulnerabilityGate(Strict):
    severity_at_least: Annotated[Severity | None, BeforeValidator(_in_lower_case)] = None
    ids: list[Annotated[str, AfterValidator(_check_id)]] = []

    @model_validator(mode="after")
    def _has_a_condition(self) -> Self:
        if self.severity_at_least is None and not self.ids:
            raise ValueError("give `severity_at_least` or `ids`")
        return self

    @cached_property
    def _id_set(self) -> frozenset[str]:
        return frozenset(self.ids)

    def objection(self, subject: Subject) -> str | None:
        if listed := self._id_set & subject.advisory_ids:
            return f"it is affected by {min(listed)}"
        if self.severity_at_least is not None:
            gated = SEVERITIES[SEVERITIES.index(self.severity_at_least) :]
            if subject.gravest and subject.gravest.severity in gated:
                return f"it is affected by {subject.gravest.id} ({subject.gravest.severity})"
            if subject.unrated:
                return f"it is affected by {subject.unrated.id}, whose severity is unknown"
        if subject.unchecked:
            return "its advisories were not looked up"
        return _UNREADABLE if subject.unreadable else None


class PostureGate(Strict):
    rules: list[PostureRule] = Field(min_length=1)

    def objection(self, subject: Subject) -> str | None:
        if broken := subject.posture.intersection(self.rules):
            return f"it breaks {min(broken)}"
        return _UNREADABLE if subject.unreadable else None


class RiskGates(Section):
    vulnerabilities: VulnerabilityGate | None = None
    posture: PostureGate | None = None

    def paths(self) -> list[str]:
        return list(self._gates())

    def objections(self, subject: Subject) -> dict[str, str]:
        """The path of each gate that blocks the subject, with the reason."""
        return {path: why for path, gate in self._gates().items() if (why := gate.objection(subject))}

    def _gates(self) -> dict[str, VulnerabilityGate | PostureGate]:
        gates = {"risk_gates.vulnerabilities": self.vulnerabilities, "risk_gates.posture": self.posture}
        return {path: gate for path, gate in gates.items() if gate}
