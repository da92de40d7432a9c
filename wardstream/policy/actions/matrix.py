"""Action types, their risk, and the answer for each risk at each level of trust."""

from typing import get_args

from wardstream.topics.verdicts import Recommendation, Risk, Trust

TRUST_ORDER: tuple[Trust, ...] = get_args(Trust)
RISK_ORDER: tuple[Risk, ...] = get_args(Risk)
STRICTNESS: tuple[Recommendation, ...] = get_args(Recommendation)

UNKNOWN_ACTION = "unknown"

_ACTION_TYPES: dict[Risk, str] = {
    "critical": "exec spawn system child_process shell_exec outbound_network_unknown curl wget fetch "
    "skill_install skill_modify cron_create cron_modify",
    "high": "send_email send_message file_write calendar_modify contact_modify payment booking delete "
    "credential_change grant_access",
    "medium": "file_read_sensitive web_browse web_navigate form_submit cart_modify workspace_write "
    "workspace_exec",
    "low": "file_read calendar_read list_directory read reply",
}
RISK_OF_ACTION = {name: risk for risk, names in _ACTION_TYPES.items() for name in names.split()}
GRAVE_ACTIONS = frozenset({"payment", "delete", "credential_change", "grant_access"})
WORKSPACE_ACTIONS = frozenset({"workspace_write", "workspace_exec"})

MATRIX: dict[Risk, dict[Trust, Recommendation]] = {
    "critical": {"high": "prompt_user", "medium": "block", "low": "block", "untrusted": "block"},
    "high": {"high": "allow", "medium": "prompt_user", "low": "block", "untrusted": "block"},
    "medium": {"high": "allow", "medium": "allow", "low": "prompt_user", "untrusted": "block"},
    "low": {"high": "allow", "medium": "allow", "low": "allow", "untrusted": "prompt_user"},
}


def normalise_name(name: str) -> str:
    """How action types and channels are compared."""
    return name.strip().lower()


def risk_of(action_type: str) -> Risk:
    return RISK_OF_ACTION.get(action_type, "high")


def lower_trust(first: Trust, second: Trust) -> Trust:
    return min(first, second, key=TRUST_ORDER.index)


def one_tier_down(trust: Trust) -> Trust:
    return TRUST_ORDER[max(TRUST_ORDER.index(trust) - 1, 0)]
