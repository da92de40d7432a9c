"""A record as a row. The sink writes what this derives, and `verify` derives it again."""

import json

from wardstream.ledger.records import Head, Record, seal, shown_time
from wardstream.topics.body import Content
from wardstream.topics.encoding import Json

RAW_COLUMNS = ("prev", "log_offset", "header", "salt", "content")
CONTENT_TEXTS = (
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
)
CONTENT_COLUMNS = (*CONTENT_TEXTS, "salt", "content")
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


def content_values(content: Content) -> tuple[object, ...]:
    """In the order of `CONTENT_TEXTS`."""
    reply = content.reply
    return (
        content.source_id,
        content.action_type,
        reply.get("explanation") or reply.get("error", {}).get("message"),
        reply.get("findings") or None,
        content.snippet,
        content.description,
        content.arguments,
        content.component,
        content.text_sha256,
        content.approver,
    )


def row_of(record: Record) -> Json:
    header, content = record.body()
    related, score_ppm = header.related, header.score_ppm
    texts = dict(zip(CONTENT_TEXTS, map(column_text, content_values(content)), strict=True))
    return {
        "time": shown_time(record.header),
        "kind": column_text(header.kind),
        "event_id": column_text(header.event_id),
        "agent_id": column_text(header.agent_id),
        "session_id": column_text(header.session_id),
        "decision": column_text(header.decision),
        "enforced": header.enforced,
        "would_be": column_text(header.decision if header.would_be is None else header.would_be),
        "reasons": list(header.reasons),
        "effects": list(header.effects),
        "marks": list(header.marks),
        "channel": column_text(header.channel),
        "source_id": texts["source_id"],
        "tool": column_text(header.tool),
        "action_type": texts["action_type"],
        "risk": column_text(header.risk),
        "trust": column_text(header.trust),
        "effective_trust": column_text(header.effective_trust),
        "score": None if score_ppm is None else score_ppm / 1_000_000,
        "model": column_text(header.model),
        "explanation": texts["explanation"],
        "findings": texts["findings"],
        "snippet": texts["snippet"],
        "description": texts["description"],
        "arguments": texts["arguments"],
        "component": texts["component"],
        "text_sha256": texts["text_sha256"],
        "principal": column_text(header.principal),
        "approver": texts["approver"],
        "approval_id": column_text(related.get("approval_id")),
        "call_id": column_text(related.get("call_id")),
        "rule_id": column_text(related.get("rule_id")),
        "related_event_id": column_text(related.get("event_id")),
        "policy_revision": header.policy_revision,
        "policy_digest": column_text(header.policy_digest),
        "subject": column_text(header.subject),
        "erased": record.is_erased,
        "log_id": header.log_id,
        "chain": header.chain,
        "seq": header.seq,
        "hash": record.hash,
        "prev": header.prev,
        "log_offset": header.at,
        "header": record.header_bytes.decode(),
        "salt": record.salt.hex(),
        "content": record.content_bytes.decode(),
        "trace_id": column_text(header.traceparent)[3:35],
    }


COLUMNS = tuple(row_of(seal(Head("", 0), at=0, time_us=0, fields={}, content={}, salt=bytes(32))))
READABLE_COLUMNS = tuple(name for name in COLUMNS if name not in RAW_COLUMNS)
