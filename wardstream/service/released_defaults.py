"""Format 1 noted a digest of the configuration file's policy with every default filled in. This makes it again."""

from typing import Any, NamedTuple

from wardstream.config import Config
from wardstream.topics.encoding import Json, json_digest


class _Each(NamedTuple):
    """The defaults of each entry of a list or a mapping."""

    entry: Json
    default: Any


class _IfGiven(NamedTuple):
    section: Json


def _lists(names: str) -> Json:
    return {name: [] for name in names.split()}


def _nulls(names: str) -> Json:
    return dict.fromkeys(names.split())


def _admission_lists(target_keys: str) -> Json:
    return dict.fromkeys(("allowed", "blocked"), _Each(_nulls(target_keys), []))


_CHANNELS = {"owner_dm": "high", "trusted_group": "medium", "public_group": "low", "email_body": "low"}
_SHIFTS = {"high": (0.05, 0.10), "medium": (0.0, 0.0), "low": (-0.05, -0.10), "untrusted": (-0.10, -0.20)}
_VALUE_TEST = _nulls("equals glob regex above at_least below at_most") | {"negate": False}
_COMMAND_ROW = (
    _lists("subcommands options arguments unless value_options")
    | _nulls("action_type operands prints")
    | {"min_operands": 0, "why": "", "network": False, "skip": 0, "option_roles": {}}
)
_DEFAULTS: Json = {
    "enforcement": "enforce",
    "classifier": {"threshold": {"block": 0.92, "flag": 0.70}},
    "trust": {
        "channel_defaults": _CHANNELS | {"webhook": "untrusted", "skill_input": "untrusted"},
        "threshold_modifiers": _Each(
            {"block": 0.0, "flag": 0.0},
            {level: {"block": block, "flag": flag} for level, (block, flag) in _SHIFTS.items()},
        ),
        "auto_promote_after": 5,
        "owners": [],
        "contacts": {},
    },
    "action_gating": {
        "allowlist_learning": False,
        "guard_allowlist_on_flag": True,
        "static_rules": _Each({"source_scope": "global"}, []),
        "allowed_destinations": [],
        "approval_ttl_seconds": 900.0,
        "relay": "limited",
    },
    "audit": {"log_raw_input": True, "raw_input_max_chars": 200, "retention_days": 365},
    "tools": _Each(
        _lists("destinations targets reads writes deletes")
        | _nulls("action_type shell")
        | {"vouches": False},
        {},
    ),
    "shell": {"commands": _Each(_COMMAND_ROW, []), "protected_paths": []},
    "rules": _Each(
        _lists("agent tool action_type trust marks")
        | {"arguments": _Each(_VALUE_TEST, {}), "when": None, "rate_limit": _IfGiven({"seconds": None})},
        [],
    ),
    "version": None,
    "admission": _IfGiven(
        {"mcps": _admission_lists("command url"), "plugins": _admission_lists("plugin marketplace")}
    ),
    "risk_gates": _IfGiven(
        {"vulnerabilities": _IfGiven({"severity_at_least": None, "ids": []}), "posture": None}
    ),
}


def format_1_digest(config: Config) -> str:
    return json_digest([config.revision, _filled(config.policy_document(only_written=True), _DEFAULTS)])


def _filled(written: Json, defaults: Json) -> Json:
    return written | {name: _value(written.get(name), default) for name, default in defaults.items()}


def _value(written: Any, default: Any) -> Any:
    match default:
        case _IfGiven(section):
            return None if written is None else _filled(written, section)
        case _Each(entry, _) if isinstance(written, list):
            return [_filled(one, entry) for one in written]
        case _Each(entry, _) if written is not None:
            return {name: _filled(one, entry) for name, one in written.items()}
        case _Each(_, unset):
            return unset
        case dict():
            return _filled(written or {}, default)
    return default if written is None else written
