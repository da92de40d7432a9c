"""The types of requests' fields, with their limits."""

import json
import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field
from pydantic_core import PydanticCustomError

from wardstream.topics import limits
from wardstream.topics.encoding import Json, utf8

UserDecision = Literal["approve", "deny", "trust_receiver", "always_allow", "always_allow_global", "withdraw"]
_USER_DECISIONS: dict[str, UserDecision] = {
    "approve": "approve",
    "a": "approve",
    "deny": "deny",
    "d": "deny",
    "trust_receiver": "trust_receiver",
    "always_allow": "always_allow",
    "aa": "always_allow",
    "always_allow_global": "always_allow_global",
    "aag": "always_allow_global",
    "withdraw": "withdraw",
}
TRACEPARENT = re.compile(r"(?!ff)[0-9a-f]{2}-(?!0{32})([0-9a-f]{32})-(?!0{16})[0-9a-f]{16}-[0-9a-f]{2}")
_unescaped = json.JSONEncoder(separators=(",", ":"), ensure_ascii=False, allow_nan=False)


def check_limit(amount: int, limit: int, unit: str) -> None:
    if amount > limit:
        raise PydanticCustomError("too_large", "over the limit of {limit}", {"limit": f"{limit:,} {unit}"})


# pydantic's own string constraints reject lone surrogates, which agents do send.
def _at_most_characters(limit: int) -> AfterValidator:
    def check(text: str) -> str:
        check_limit(len(text), limit, "characters")
        return text

    return AfterValidator(check)


def at_most_bytes(limit: int) -> AfterValidator:
    def check(text: str) -> str:
        check_limit(len(utf8(text)), limit, "bytes of UTF-8")
        return text

    return AfterValidator(check)


def json_of_at_most(limit: int) -> AfterValidator:
    def check(value: Json) -> Json:
        check_json(value, limit)
        return value

    return AfterValidator(check)


def check_json(value: Json | list[Any], limit: int) -> None:
    check_limit(depth_of(value), limits.ARGUMENTS_DEPTH, "levels")
    check_limit(len(utf8(_unescaped.encode(value))), limit, "bytes of JSON")


def depth_of(value: Json | list[Any]) -> int:
    depth = 0
    level: list[Any] = [value]
    while level and depth <= limits.ARGUMENTS_DEPTH:
        depth += 1
        children = (child for node in level for child in (node.values() if isinstance(node, dict) else node))
        level = [child for child in children if isinstance(child, dict | list)]
    return depth


def _halves_joined(text: str) -> str:
    """JSON stores a surrogate pair as one character, so state under the two apart would not be found again."""
    return (
        text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
    )


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("must not be blank")
    return text


def _traceparent(text: str) -> str:
    if not TRACEPARENT.fullmatch(text):
        raise ValueError("must be a W3C traceparent: 00-, 32 hex digits, -, 16 hex digits, and -01 or -00")
    return text


def user_decision(text: str) -> UserDecision:
    try:
        return _USER_DECISIONS[text.strip().lower()]
    except KeyError:
        raise ValueError(f"must be one of {', '.join(_USER_DECISIONS)}") from None


def is_for_approvers(decision: object) -> bool:
    """Whether an answer, as it was given, is one that no agent may relay."""
    return isinstance(decision, str) and _USER_DECISIONS.get(decision.strip().lower()) == "trust_receiver"


Id = Annotated[
    str,
    _at_most_characters(limits.ID_LENGTH),
    AfterValidator(_halves_joined),
    Field(json_schema_extra={"maxLength": limits.ID_LENGTH}),
]
Name = Annotated[Id, AfterValidator(_not_blank)]
Traceparent = Annotated[
    str, AfterValidator(_traceparent), Field(json_schema_extra={"pattern": f"^{TRACEPARENT.pattern}$"})
]
FilePath = Annotated[str, _at_most_characters(limits.PATH_LENGTH)]
Description = Annotated[str, at_most_bytes(limits.DESCRIPTION_SIZE)]
Reason = Annotated[Description, AfterValidator(_not_blank)]
SqlText = Annotated[str, at_most_bytes(limits.SQL_QUERY_SIZE), AfterValidator(_not_blank)]
SessionTags = Annotated[
    list[Annotated[str, Field(pattern="^[0-9a-f]{32}$")]], Field(max_length=limits.SESSIONS_AN_ERASURE)
]
SubjectTags = Annotated[
    list[Annotated[str, Field(pattern="^[0-9a-f]{12,24}$")]], Field(max_length=limits.SESSIONS_AN_ERASURE)
]
HeldThing = Literal["source", "agent", "session"]
DenialReason = Annotated[
    str,
    _at_most_characters(limits.DENIAL_REASON_LENGTH),
    Field(description="Only with `deny`. It goes to the record and to the agent."),
]
SeenChanges = Annotated[
    list[Id],
    Field(max_length=1024, description="The `code` of each of the prompt's `changes` that was shown."),
]
