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


class BadReceipt(WardstreamError):
    """It is no verdict, or the trail does not bear it out."""


class KeptVerdict(NamedTuple):
    place: RecordRef
    fields: Json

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
        recorded = _in_header(record.header) if record.is_erased else record.content().get("reply", {})
    except MalformedRecord as error:
        raise BadReceipt(f"the record of {receipt} was changed: {error}") from None
    for name, value in receipt.fields.items():
        is_known = name in recorded or not (record.is_erased or name in _NOT_RECORDED)
        if is_known and value != recorded.get(name):
            raise BadReceipt(f"{receipt} differs from that record in {name!a}")


def _in_header(header: Json) -> Json:
    same_name = ("event_id", "agent_id", "decision", "enforced", "would_be", "policy_revision")
    renamed = {"recommendation": header.get("decision"), "risk_level": header.get("risk")}
    return {name: header[name] for name in same_name if name in header} | renamed
