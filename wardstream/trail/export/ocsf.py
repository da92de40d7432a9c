"""A row as one event of the Open Cybersecurity Schema Framework, 1.8.0."""

from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from wardstream.policy.receivers.trusting import is_receiver_id
from wardstream.sinks.severity import severity_of
from wardstream.topics.encoding import Json
from wardstream.topics.kinds import KINDS, About

OCSF_VERSION = "1.8.0"
PROFILES = ("datetime", "security_control")

_PRODUCT = {"name": "wardstream", "vendor_name": "wardstream"}
_OTHER = 99
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class _Class(NamedTuple):
    uid: int
    name: str
    category: str


_BASE_EVENT = _Class(0, "Base Event", "Uncategorized")
_DETECTION_FINDING = _Class(2004, "Detection Finding", "Findings")
_API_ACTIVITY = _Class(6003, "API Activity", "Application Activity")

_FINDING_TITLES = {"block": "Blocked", "flag": "Flagged", "prompt_user": "Held for approval"}
_REQUEST_KINDS = frozenset(kind.name for kind in KINDS if kind.about is not About.TRAIL)

_SEVERITY_IDS = {"informational": 1, "low": 2, "medium": 3, "high": 4, "critical": 5}
_RISK_IDS = {"low": 1, "medium": 2, "high": 3, "critical": 4}
_ACTION_IDS = {"Allowed": 1, "Denied": 2, "Observed": 3}
_DISPOSITION_IDS = {
    "Allowed": 1,
    "Blocked": 2,
    "Approved": 8,
    "Delayed": 14,
    "Detected": 15,
    "Logged": 17,
    "Rejected": 25,
    "Error": 27,
}
_ACTION_AND_DISPOSITION = {
    "pass": ("Allowed", "Allowed"),
    "allow": ("Allowed", "Allowed"),
    "flag": ("Allowed", "Detected"),
    "block": ("Denied", "Blocked"),
    # "Challenge" would seem to fit, but it means a browser's bot check.
    "prompt_user": ("Held", "Delayed"),
    "deny": ("Denied", "Rejected"),
    "refused": ("Denied", "Error"),
}
# Every other column goes under `unmapped`, so that none is lost, a later version's included.
_MAPPED = frozenset(
    {"time", "kind", "event_id", "explanation", "risk", "policy_revision", "policy_digest", "hash", "seq"}
)


def ocsf_event(row: Json) -> Json:
    severity = severity_of(row["would_be"], row["risk"])
    return _filled(
        **_class_fields(row),
        **_control_fields(row),
        time=(datetime.fromisoformat(row["time"]) - _EPOCH) // timedelta(milliseconds=1),
        time_dt=row["time"],
        severity_id=_SEVERITY_IDS[severity],
        severity=severity.title(),
        message=row["explanation"],
        metadata=_filled(
            version=OCSF_VERSION,
            product=_PRODUCT,
            profiles=list(PROFILES),
            uid=row["hash"],
            original_event_uid=row["event_id"],
            correlation_uid=row["session_id"],
            event_code=row["kind"],
            log_name=f"{row['log_id']}/{row['chain']}",
            sequence=row["seq"],
        ),
        unmapped=_filled(**{name: value for name, value in row.items() if name not in _MAPPED}),
    )


def _class_fields(row: Json) -> Json:
    if row["would_be"] in _FINDING_TITLES:
        return _typed(_DETECTION_FINDING, 1, "Create") | {
            "is_alert": True,
            "finding_info": _finding_info(row),
            "evidences": [_request_fields(row)],
        }
    if row["kind"] in _REQUEST_KINDS:
        return _typed(_API_ACTIVITY, _OTHER, row["kind"]) | _request_fields(row) | _resources(row)
    return _typed(_BASE_EVENT, _OTHER, row["kind"])


def _resources(row: Json) -> Json:
    """The receiver that a record trusted, revoked or relied on; of several, the first."""
    is_receiver = is_receiver_id(row["rule_id"] or "")
    return {"resources": [{"type": "Trusted receiver", "uid": row["rule_id"]}]} if is_receiver else {}


def _typed(event_class: _Class, activity_id: int, activity: str) -> Json:
    return {
        "category_uid": event_class.uid // 1000,
        "category_name": event_class.category,
        "class_uid": event_class.uid,
        "class_name": event_class.name,
        "activity_id": activity_id,
        "activity_name": activity,
        "type_uid": event_class.uid * 100 + activity_id,
    }


def _finding_info(row: Json) -> Json:
    title = f"{_FINDING_TITLES[row['would_be']]}: {_operation(row)}"
    return _filled(
        uid=row["hash"],
        title=title if row["enforced"] else f"{title} (shadow mode)",
        types=row["reasons"],
        analytic=_analytic(row),
    )


def _analytic(row: Json) -> Json | None:
    if row["rule_id"]:
        return {"type_id": 1, "type": "Rule", "uid": row["rule_id"]}
    if row["model"] and row["score"] is not None:
        return {"type_id": 4, "type": "Learning (ML/DL)", "name": row["model"]}
    return None


def _request_fields(row: Json) -> Json:
    # OCSF requires an actor and a source, and unreadable input names neither.
    agent = row["agent_id"] or "unknown"
    return {
        "actor": _filled(
            app_uid=agent, session=_filled(uid=row["session_id"]), user=_filled(name=row["principal"])
        ),
        "api": _filled(operation=_operation(row), request=_filled(uid=row["call_id"])),
        "src_endpoint": {"name": agent},
    }


def _operation(row: Json) -> str:
    called = row["kind"] == "action_gate" and (row["tool"] or row["action_type"])
    return str(called or row["kind"] or "unknown")


def _control_fields(row: Json) -> Json:
    """The `security_control` profile."""
    fields: Json = {}
    if row["decision"]:
        action, disposition = _outcome(row)
        fields |= {
            "action_id": _ACTION_IDS.get(action, _OTHER),
            "action": action,
            "disposition_id": _DISPOSITION_IDS.get(disposition, _OTHER),
            "disposition": disposition,
        }
    if row["risk"]:
        fields |= {"risk_level_id": _RISK_IDS.get(row["risk"], _OTHER), "risk_level": row["risk"].title()}
    if row["policy_digest"]:
        fields["policy"] = {"uid": row["policy_digest"], "version": str(row["policy_revision"])}
    return fields


def _outcome(row: Json) -> tuple[str, str]:
    decision = row["decision"]
    if decision != row["would_be"]:
        return "Observed", "Logged"
    if (row["kind"], decision) == ("action_confirm", "allow"):
        return "Allowed", "Approved"
    return _ACTION_AND_DISPOSITION.get(decision, (decision, decision))


def _filled(**fields: object) -> Json:
    return {name: value for name, value in fields.items() if value not in (None, "", [], {})}
