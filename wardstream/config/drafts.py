"""Inferred profiles as a `tools:` section for a person to edit."""

import glob
import json
import re
from collections.abc import Iterable
from functools import reduce

from wardstream.policy.actions.matrix import UNKNOWN_ACTION
from wardstream.policy.flaws.names import tool_spelling
from wardstream.policy.inference.profile import InferredProfile, joined
from wardstream.topics import limits
from wardstream.topics.encoding import Json

_HEAD = """\
# Inferred from what agents registered. Read each one: a written profile is taken at its word,
# so it is no longer fitted to each call, and no later definition makes it stricter.
tools:
"""
_BARE = re.compile(r"(?!(?:true|false|null|yes|no|on|off)\Z)[a-z_][\w.-]*", re.ASCII | re.IGNORECASE)


def draft_of(rows: Iterable[Json]) -> str:
    """From the rows of `GET /v1/tools`. Agents that share a tool's name get one profile, which checks it all."""
    by_name: dict[str, list[Json]] = {}
    for row in rows:
        if row["origin"] == "inferred":
            by_name.setdefault(row["name"], []).append(row)
    return _HEAD + "".join(_entry(name, by_name[name]) for name in sorted(by_name))


def _entry(name: str, rows: list[Json]) -> str:
    profile = reduce(
        joined, (InferredProfile(action_type=row["action_type"], **row["profile"]) for row in rows)
    )
    key = glob.escape(name)  # A stranger chose the name, and `*` would cover every tool.
    notes = list(dict.fromkeys(reason for row in rows for reason in row["reasons"]))
    is_left_out = True
    if profile.action_type == UNKNOWN_ACTION:
        notes.append("give it an action type")
    elif any(row["is_suspicious"] for row in rows):
        notes.append("read its definition first")
    elif any(tool_spelling(key, ())) or len(scalar(key)) > limits.ID_LENGTH:
        notes.append("its name does not fit in a policy")
    else:
        is_left_out = False
    fields = profile.model_dump(exclude_defaults=True, exclude={"action_type"})
    if profile.action_type is not None:
        fields = {"action_type": profile.action_type} | fields
    comment = ascii("; ".join(notes))[1:-1]
    return f"  # {comment}\n  {'# ' * is_left_out}{scalar(key)}: {flow_mapping(fields)}\n"


def flow_mapping(fields: Json) -> str:
    return "{" + ", ".join(f"{field}: {_value(value)}" for field, value in fields.items()) + "}"


def _value(value: str | list[str]) -> str:
    return scalar(value) if isinstance(value, str) else f"[{', '.join(map(scalar, value))}]"


def scalar(text: str) -> str:
    return text if _BARE.fullmatch(text) else json.dumps(text)
