"""A record as a row. The sink writes what this derives, and `verify` derives it again."""

import json

from wardstream.ledger.records import Head, Record, seal, shown_time
from wardstream.topics.encoding import Json

RAW_COLUMNS = ("prev", "log_offset", "header", "salt", "content")
CONTENT_COLUMNS = (
    "source_id",
    "action_type",
    "explanation",
    "findings",
    "snippet",
    "description",
    "arguments",
    "component",
    "text_sha256",
    "approver",
    "salt",
    "content",
)
"""What an erasure blanks."""

HEADER_TIME = """toInt64OrZero(extract(header, '"time_us":([0-9]+)'))"""
"""In SQL. Unlike the column `time`, it never runs backwards within a chain."""

_readable = json.JSONEncoder(ensure_ascii=False)


def column_text(value: object) -> str:
    """ClickHouse clients expect UTF-8, so a lone surrogate is spelt out. The raw columns keep it exactly."""
    if value is None:
        return ""
    text = value if isinstance(value, str) else _readable.encode(value)
    return text if text.isascii() else text.encode("utf-8", "backslashreplace").decode()


def row_of(record: Record) -> Json:
    header, content = record.header, record.content()
    related = header.get("related", {})
    reply = content.get("reply", {})
    score_ppm = header.get("score_ppm")
    return {
        "time": shown_time(header),
        "kind": column_text(header.get("kind")),
        "event_id": column_text(header.get("event_id")),
        "agent_id": column_text(header.get("agent_id")),
        "session_id": column_text(header.get("session_id")),
        "decision": column_text(header.get("decision")),
        "enforced": header.get("enforced", True),
        "would_be": column_text(header.get("would_be", header.get("decision"))),
        "reasons": list(header.get("reasons", ())),
        "effects": list(header.get("effects", ())),
        "marks": list(header.get("marks", ())),
        "channel": column_text(header.get("channel")),
        "source_id": column_text(content.get("source_id")),
        "tool": column_text(header.get("tool")),
        "action_type": column_text(content.get("action_type")),
        "risk": column_text(header.get("risk")),
        "trust": column_text(header.get("trust")),
        "effective_trust": column_text(header.get("effective_trust")),
        "score": None if score_ppm is None else score_ppm / 1_000_000,
        "model": column_text(header.get("model")),
        "explanation": column_text(reply.get("explanation") or reply.get("error", {}).get("message")),
        "findings": column_text(reply.get("findings") or None),
        "snippet": column_text(content.get("snippet")),
        "description": column_text(content.get("description")),
        "arguments": column_text(content.get("arguments")),
        "component": column_text(content.get("component")),
        "text_sha256": column_text(content.get("text_sha256")),
        "principal": column_text(header.get("principal")),
        "approver": column_text(content.get("approver")),
        "approval_id": column_text(related.get("approval_id")),
        "call_id": column_text(related.get("call_id")),
        "rule_id": column_text(related.get("rule_id")),
        "related_event_id": column_text(related.get("event_id")),
        "policy_revision": header.get("policy_revision", 0),
        "policy_digest": column_text(header.get("policy_digest")),
        "subject": column_text(header.get("subject")),
        "erased": record.is_erased,
        "log_id": header["log_id"],
        "chain": header["chain"],
        "seq": header["seq"],
        "hash": record.hash,
        "prev": header["prev"],
        "log_offset": header["at"],
        "header": record.header_bytes.decode(),
        "salt": record.salt.hex(),
        "content": record.content_bytes.decode(),
    }


COLUMNS = tuple(row_of(seal(Head("", 0), at=0, time_us=0, fields={}, content={}, salt=bytes(32))))
READABLE_COLUMNS = tuple(name for name in COLUMNS if name not in RAW_COLUMNS)
