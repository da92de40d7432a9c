"""A record's severity: its database's label, or else the base score of a CVSS 3 vector (FIRST, v3.1, section 7)."""

import math

from wardstream.topics.components import SEVERITIES, Severity
from wardstream.topics.encoding import Json

_LABELS: dict[str, Severity] = {level: level for level in SEVERITIES} | {"moderate": "medium"}
_BAND_FLOORS = (0.0, 0.1, 4.0, 7.0, 9.0)

_ATTACK_VECTOR = {"N": 0.85, "A": 0.62, "L": 0.55, "P": 0.2}
_COMPLEXITY = {"L": 0.77, "H": 0.44}
_PRIVILEGES_BY_SCOPE = {"U": {"N": 0.85, "L": 0.62, "H": 0.27}, "C": {"N": 0.85, "L": 0.68, "H": 0.5}}
_INTERACTION = {"N": 0.85, "R": 0.62}
_LOSS = {"H": 0.56, "L": 0.22, "N": 0.0}


def severity_of(record: Json) -> Severity | None:
    label = str((record.get("database_specific") or {}).get("severity") or "").lower()
    if label in _LABELS:
        return _LABELS[label]
    for rating in record.get("severity") or []:
        score = base_score(str(rating.get("score")))
        if score is not None:
            return SEVERITIES[sum(score >= floor for floor in _BAND_FLOORS) - 1]
    return None


def base_score(vector: str) -> float | None:
    version, *fields = vector.strip().split("/")
    if version not in ("CVSS:3.0", "CVSS:3.1"):
        return None
    metrics = {name: value for name, _, value in (field.partition(":") for field in fields)}
    try:
        loss = 1 - math.prod(1 - _LOSS[metrics[name]] for name in "CIA")
        exploitability = (
            8.22
            * _ATTACK_VECTOR[metrics["AV"]]
            * _COMPLEXITY[metrics["AC"]]
            * _PRIVILEGES_BY_SCOPE[metrics["S"]][metrics["PR"]]
            * _INTERACTION[metrics["UI"]]
        )
    except KeyError:
        return None
    if loss == 0:
        return 0.0
    if metrics["S"] == "U":
        score = 6.42 * loss + exploitability
    else:
        score = 1.08 * (7.52 * (loss - 0.029) - 3.25 * (loss - 0.02) ** 15 + exploitability)
    return math.ceil(round(min(score, 10) * 10, 4)) / 10
