"""Which records raise an alert, and the little that an alert says of them."""

import hashlib
import re
from typing import NamedTuple

from wardstream.ledger.records import MalformedRecord, Record, shown_time
from wardstream.policy.approvals.resuming import SAME_CALL
from wardstream.policy.receivers.trusting import TRUST_EFFECT
from wardstream.policy.secrets import find_secrets
from wardstream.sinks.clickhouse.pages import iso_time
from wardstream.sinks.severity import severity_of
from wardstream.topics.encoding import Json, to_json, utf8

BODY_VERSION = 1

_VERBS = {"block": "blocked", "flag": "flagged"}
# No blank, slash or @, and so no sentence, path, link or e-mail address.
_PLAIN_NAME = re.compile(r"[\w.:\[\]-]{0,128}", re.ASCII)
_SHORTEST_SENDER = 5
"""A shorter one turns up in ids by chance."""


class Alert(NamedTuple):
    id: str
    body: bytes


def alert_type(header: Json) -> str | None:
    would_be = header.get("would_be", header.get("decision"))
    if would_be in _VERBS:
        return f"{'verdict' if header.get('enforced', True) else 'shadow'}.{_VERBS[would_be]}"
    # A prompt in shadow mode, or one that a host puts to its own user, leaves nothing to approve here.
    if header.get("decision") == "prompt_user" and "approval_id" in header.get("related", {}):
        # A call that resumes joins a prompt that has had its alert.
        return None if SAME_CALL in header.get("reasons", ()) else "approval.pending"
    if TRUST_EFFECT in header.get("effects", ()):
        return "receiver.trusted"
    return "receiver.revoked" if header.get("kind") == "receiver_revoke" else None


def alert_of(record: Record) -> Alert | None:
    kind = alert_type(record.header)
    if kind is None:
        return None
    return _alert(alert_id_of(record), kind, shown_time(record.header), data_of(record))


def alert_id_of(record: Record) -> str:
    """It comes from the record's hash, so it is the same at every attempt and from every process."""
    return f"msg_{record.hash[:32]}"


def trial_alert(unique: str, time_us: int) -> Alert:
    return _alert(f"msg_{unique}", "webhook.test", time_us, {"severity": "informational"})


def _alert(alert_id: str, kind: str, time_us: int, data: Json) -> Alert:
    body = {"version": BODY_VERSION, "id": alert_id, "type": kind, "timestamp": iso_time(time_us)}
    return Alert(alert_id, to_json(body | {"data": data}))


def data_of(record: Record) -> Json:
    header, content, head = record.header, content_of(record), record.head
    related, component = header.get("related", {}), content.get("component")
    would_be = header.get("would_be") or header.get("decision")

    # With the content gone, there is no telling which id holds the sender.
    has_unknown_sender = "subject" in header and not content

    def shown(name: str | None) -> str | None:
        return None if name is None else _name_or_digest(name, content.get("source_id") or "")

    def agents_own(name: str | None) -> str | None:
        return _digest(name) if name is not None and has_unknown_sender else shown(name)

    return {
        "kind": header.get("kind"),
        "decision": would_be,
        "enforced": header.get("enforced", True),
        "severity": severity_of(would_be or "", header.get("risk", "")),
        "rule": shown(related.get("rule_id") or _deciding_reason(header)),
        "evidence_kinds": sorted(header.get("reasons", ())),
        "component": component and {"kind": component["kind"], "name": shown(component["name"])},
        **{name: agents_own(header.get(name)) for name in ("tool", "event_id", "agent_id", "session_id")},
        "approval_id": related.get("approval_id"),
        "policy_revision": header.get("policy_revision"),
        "record": {"log_id": head.log_id, "chain": head.chain, "seq": head.seq, "hash": head.hash},
    }


def content_of(record: Record) -> Json:
    try:
        return record.content()
    except MalformedRecord:
        return {}  # `verify` reports the damage. The header is enough to raise the alarm.


def _deciding_reason(header: Json) -> str | None:
    reasons: list[str] = header.get("reasons", [])
    # An action's first reason only says how its risk was found.
    return next(iter(reasons[1:] if header.get("kind") == "action_gate" else reasons), None)


def _name_or_digest(name: str, sender: str) -> str:
    """Agents choose their ids and tool names, and could put anything in them."""
    names_sender = len(sender) >= _SHORTEST_SENDER and sender.lstrip("+") in name.lower()
    if _PLAIN_NAME.fullmatch(name) and not names_sender and not find_secrets(name):
        return name
    return _digest(name)


def _digest(name: str) -> str:
    return f"sha256:{hashlib.sha256(utf8(name)).hexdigest()}"
