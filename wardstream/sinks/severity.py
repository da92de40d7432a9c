"""How much a decision matters to a SOC. Exports and alerts share it, so that they agree."""

from typing import Literal

Severity = Literal["informational", "low", "medium", "high", "critical"]


def severity_of(would_be: str, risk: str) -> Severity:
    """By the would-be decision: an attack is no milder for being let through in shadow mode."""
    match would_be:
        case "block":
            return "critical" if risk == "critical" else "high"
        case "flag":
            return "medium"
        case "prompt_user":
            return "medium" if risk in ("high", "critical") else "low"
        case "deny" | "refused":
            return "low"
    return "informational"
