"""A verdict that an agent kept, against the record that it names."""

import json
from collections.abc import Iterator
from typing import NamedTuple

from pydantic import ValidationError

from wardstream.errors import WardstreamError
from wardstream.ledger.records import MalformedRecord, Record
from wardstream.topics.encoding import Json
from wardstream.topics.verdicts import RecordRef

_NOT_RECORDED = ("record", "replayed")
_NAME_IN_HEADER = {
    **{name: name for name in ("event_id", "agent_id", "decision", "enforced", "would_be", "model")},
    "policy_revision": "policy_revision",
    "recommendation": "decision",
    "risk_level": "risk",
    "trust_level": "trust",
    "effective_trust_level": "effective_trust",
}
_MARKS = {"elevated_scrutiny": "elevated", "content_source_mismatch": "mismatch"}


class BadReceipt(WardstreamError):
    """It is no verdict, or the trail does not bear it out."""


class KeptVerdict(NamedTuple):
    place: RecordRef
    fields: Json

    @property
    def record_id(self) -> tuple[str, int, int]:
        return self.place.log_id, self.place.chain, self.place.seq

    def __str__(self) -> str:
        return f"the verdict in record {self.place.seq} of chain {self.place.chain}"


def parse_receipts(text: str) -> list[KeptVerdict]:
    """One verdict, an array of them, or several one after another."""
    receipts = []
    for number, value in enumerate(_json_values(text), start=1):
        try:
            receipts.append(KeptVerdict(RecordRef.model_validate(value["record"], strict=True), value))
        except (KeyError, TypeError, ValidationError):
            raise BadReceipt(f"item {number} is not a verdict: it lacks a whole `record`") from None
    if not receipts:
        raise BadReceipt("it holds no verdict")
    return receipts


def _json_values(text: str) -> Iterator[Json]:
    decoder, at = json.JSONDecoder(), 0
    while (at := json.decoder.WHITESPACE.match(text, at).end()) < len(text):  # type: ignore[attr-defined]
        try:
            value, at = decoder.raw_decode(text, at)
        except (ValueError, RecursionError) as error:
            raise BadReceipt(f"not valid JSON: {error}") from None
        yield from value if isinstance(value, list) else [value]


def check_receipt(receipt: KeptVerdict, record: Record) -> None:
    """Where the content is erased, only what the header has can be compared."""
    if record.hash != receipt.place.hash:
        raise BadReceipt(f"{receipt} has another hash than that record: one of the two was changed")
    try:
        reply = record.content().get("reply", {})
    except MalformedRecord as error:
        raise BadReceipt(f"the record of {receipt} was changed: {error}") from None
    for name, value in receipt.fields.items():
        if record.is_erased:
            agrees = _header_allows(record.header, name, value)
        else:
            agrees = name in _NOT_RECORDED or value == reply.get(name)
        if not agrees:
            raise BadReceipt(f"{receipt} differs from that record in {name!a}")


def _header_allows(header: Json, name: str, value: object) -> bool:
    """False only for a field of a verdict that the header contradicts."""
    related, reasons = header.get("related", {}), header.get("reasons", [])
    if name == "agent_id" and name not in header:
        return True  # The request was for every agent.
    if name == "event_id" and value is None:
        return header.get("decision") == "refused"  # Input with no id gets one in its header only.
    if name in _NAME_IN_HEADER:
        return value == header.get(_NAME_IN_HEADER[name])
    if name in _MARKS:
        return value is (_MARKS[name] in header.get("marks", ()))
    match name:
        case "score" if isinstance(value, int | float) and 0 <= value <= 1:
            return round(value * 1_000_000) == header.get("score_ppm")
        case "score":
            return value is None and "score_ppm" not in header
        case "reason":
            return value == next((one for one in reasons if one != "secret_in_prompt"), None)
        case "approval_id":
            return bool(value == related.get("approval_id"))
        case "allowlist_rule_id":
            return value in (None, related.get("rule_id"))
    return True
