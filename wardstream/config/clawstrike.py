"""A ClawStrike 0.1.0 configuration as a wardstream one, and an account of what will differ."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from wardstream.config import Config, ConfigError
from wardstream.config.bare_words import read_as
from wardstream.config.files import without_clawstrike_root
from wardstream.config.yaml_text import load_yaml
from wardstream.distributions import install_command
from wardstream.topics.encoding import Json
from wardstream.topics.validation import describe

_THEIR_DEFAULTS: Json = {
    "classifier.model": "multilingual",
    "action_gating.allowlist_learning": True,
    "audit.retention_days": 90,
}
_PROMPT_GUARD = ("multilingual", "english-only")
_WHY_IGNORED = {
    "mode": "there are no modes",
    "mcp": "`wardstream start` always runs the MCP server",
    "proxy": "there is no proxy",
    "llm_judge": "there is no LLM judge",
    "classifier.run_mode": "the model always runs locally",
    "action_gating.enabled": "actions are always judged; `enforcement: shadow` only records",
    "action_gating.confirmation_channel": "the agent relays an answer, or an approver gives it",
    "audit.enabled": "every verdict is recorded",
    "audit.db_path": "the trail is in WARDSTREAM_HOME",
}

# Each with the conformance scenarios, named stricter/..., that show it.
STRICTER = {
    "A blocked message marks its session, as a flagged one does.": (
        "block-no-taint",
        "block-no-taint-owner",
        "block-no-taint-guard",
    ),
    "A blocked contact's actions are blocked too.": ("gate-ignores-blocked",),
    "A new sender is untrusted until auto_promote_after of its messages have passed; flagged ones do not count.": (
        "gate-ignores-first-contact",
        "trust-jump",
        "trust-jump-resend",
        "flags-promote",
    ),
    "confirm answers one pending prompt of its own session, and is an error otherwise.": (
        "confirm-unprompted",
        "confirm-unprompted-after-block",
        "confirm-unprompted-other-session",
    ),
    "No allowlist rule applies in a marked session.": (
        "allowlist-overrides-taint",
        "allowlist-overrides-taint-config",
    ),
    "A content mismatch never raises an untrusted sender to low.": ("mismatch-raises-trust",),
    "Action types and senders are compared trimmed and in lower case.": ("action-variant", "source-variant"),
    "Once a session has read less trusted text, a high-risk action with no arguments is at best a prompt.": (
        "no-provenance",
    ),
    "An empty session_id is a session like any other, and can be marked.": ("empty-session",),
    "A rule learned for a sender named `global` covers that sender alone.": ("global-source-id",),
    "`always allow` makes no rule unless allowlist_learning is set to true.": ("learning-default-on",),
    "Thresholds are rounded to six places, so a score exactly on one reaches it.": ("float-edge",),
}
_COMMANDS = [
    "No file is read from the working folder: use the home's, --config or WARDSTREAM_CONFIG.",
    "gate and confirm exit 0 only on an allow: 3 is a prompt and 4 a block or a denial, each with its JSON.",
    "In a marked session, or for a dangerous command, a yes needs `wardstream approvals approve`, not confirm.",
    "Marks outlast the process, until `wardstream sessions clear`.",
    "Verdicts do not repeat the request's fields and have no latency_ms; allowlist_rule_id is a string.",
    "health gives status, partitions and policy_revision, and fails if the model cannot load.",
]


@dataclass(frozen=True)
class Imported:
    settings: Json
    differences: dict[str, list[str]]
    """Sentences, under their headings."""


def import_file(path: Path, owners: tuple[str, ...]) -> Imported:
    try:
        return _import(load_yaml(path.read_bytes()), owners)
    except ConfigError as error:
        raise ConfigError(f"{path}: {error}") from None


def _import(document: Json, owners: tuple[str, ...]) -> Imported:
    outside_root = [str(key) for key in document if key != "clawstrike"]
    given, _ = read_as(Config, without_clawstrike_root(document))
    database = _value_at(given, "audit.db_path") or "./data/audit.db"
    kept = _spell_out_tables(given)
    config, ignored = _without_unknown_keys(given)
    settings = config.model_dump(mode="json", exclude_unset=True, by_alias=True)
    if owners:
        settings.setdefault("trust", {})["owners"] = [*config.trust.owners, *owners]
    changed = _changed_defaults(settings)
    if config.classifier.model in _PROMPT_GUARD:
        changed.append(
            f"classifier.model: {config.classifier.model} needs `{install_command('torch')}` and Meta's"
            " weights; `builtin` needs neither."
        )
    if not owners and not config.trust.owners:
        changed.append(
            "trust.owners is empty: add your own source_id (--owner), or your messages count as a new sender's."
        )
    changed += [
        f"{key}: ClawStrike ignored it outside `clawstrike:`, and here it counts."
        for key in outside_root
        if key not in ignored
    ]
    differences = {
        "Settings": changed + kept,
        "Keys left out": [f"{key}: {_WHY_IGNORED.get(key, 'unknown to ClawStrike too')}." for key in ignored],
        "Stricter verdicts": list(STRICTER),
        "Commands": _COMMANDS,
        "Not imported": [
            f"The contacts, learned rules and audit events in {database}: senders start as new."
        ],
    }
    return Imported(settings, {heading: lines for heading, lines in differences.items() if lines})


def _spell_out_tables(given: Json) -> list[str]:
    """There a table replaces the default one, and here it adds to it, which could raise a channel's trust."""
    notes = []
    defaults = Config().trust.model_dump()
    for name, unlisted, meaning in (
        ("channel_defaults", "untrusted", "untrusted"),
        ("threshold_modifiers", {"block": 0, "flag": 0}, "zero"),
    ):
        table = _value_at(given, f"trust.{name}")
        if isinstance(table, dict):
            listed = {str(key).strip().lower() for key in table}
            if missing := [key for key in defaults[name] if key not in listed]:
                table |= dict.fromkeys(missing, unlisted)
                notes.append(f"trust.{name}: written out as {meaning}, as they were: {', '.join(missing)}.")
    return notes


def _without_unknown_keys(given: Json) -> tuple[Config, list[str]]:
    """As lenient as ClawStrike, which skips an unknown key and reads "0.9" as a number."""
    ignored: list[str] = []
    while True:
        try:
            return Config.model_validate(given, strict=False), ignored
        except ValidationError as error:
            unknown = [fault["loc"] for fault in error.errors() if fault["type"] == "extra_forbidden"]
            if not unknown:
                raise ConfigError(describe(error, Config)) from None
        for *parents, key in unknown:
            section: Any = given
            for step in parents:
                section = section[step]
            section.pop(key, None)  # An alias can put one mapping in two places.
            ignored.append(".".join(map(str, [*parents, key])))


def _changed_defaults(settings: Json) -> list[str]:
    ours = Config().model_dump()
    return [
        f"{key} is not set: it was {str(theirs).lower()}, and is now {str(_value_at(ours, key)).lower()}."
        for key, theirs in _THEIR_DEFAULTS.items()
        if _value_at(settings, key) is None
    ]


def _value_at(settings: Json, path: str) -> object:
    section, _, key = path.partition(".")
    values = settings.get(section)
    return values.get(key) if isinstance(values, dict) else None
