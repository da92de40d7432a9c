"""Verifying the live trail. Signatures and proofs are checked here, so that the service need not be believed."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from wardstream.errors import WardstreamError
from wardstream.ledger.checkpoints import ChainId, sizes_of, tlog_proof
from wardstream.ledger.keys import GivenKeys, trusted_signer
from wardstream.ledger.notes import BadNote, Note, VerifierKey, parse_note
from wardstream.ledger.receipts import BadReceipt, KeptVerdict, check_receipt
from wardstream.ledger.records import Record
from wardstream.ledger.signed_trail import SignedTrail
from wardstream.topics.encoding import Json
from wardstream.topics.limits import PROOFS_A_REQUEST
from wardstream.trail.answers import closing_line

Ask = Callable[[str, str, Json | None], Iterable[Json]]
"""Takes a method, a path and a body, and gives the answer's lines."""


class Proved(NamedTuple):
    record: Record
    tlog_proof: str


def verify_records(ask: Ask, keys: GivenKeys, *, other_logs: bool) -> Json:
    """What was verified, in numbers."""
    lines = list(ask("GET", f"/v1/verify?other_logs={other_logs}", None))
    if lines and "broken" in lines[-1]:
        raise WardstreamError(f"the trail does not verify: {lines[-1]['broken']['message']}")
    verified = closing_line(lines, "verified")
    if verified["records"] == 0:
        raise WardstreamError("the archive is empty, and there is no decision log to fill it from")
    if keys.trusted:
        _check_signatures(ask, verified["signed"], keys, other_logs=other_logs)
    return verified


def _check_signatures(ask: Ask, chains: Sequence[Json], keys: GivenKeys, *, other_logs: bool) -> None:
    """A new key, or a new chain, has no checkpoint yet. Then a fresh one has to extend what was verified."""
    faults = [(chain, fault) for chain in chains if (fault := _signature_fault(chain, keys))]
    if not faults:
        return
    notes = [parse_note(chain["checkpoint"]) for chain, _ in faults if chain["checkpoint"]]
    # An unsigned chain may be another log's, of which a fresh checkpoint says nothing.
    if len(notes) == len(faults) or not other_logs:
        with suppress(WardstreamError):
            verify_kept(ask, keys, notes, [])
            return
    chain, fault = faults[0]
    raise WardstreamError(f"the trail does not verify: the checkpoint of chain {chain['chain']}: {fault}")


def _signature_fault(chain: Json, keys: GivenKeys) -> str | None:
    if chain["checkpoint"] is None:
        return "there is none by that key"
    try:
        successions = [*map(parse_note, chain["successions"])]
        trusted_signer(parse_note(chain["checkpoint"]), keys.trusted, successions, _revoked(keys, chain))
    except BadNote as error:
        return str(error)
    return None


def _revoked(keys: GivenKeys, signed: Json) -> list[VerifierKey]:
    return [*keys.revoked, *map(VerifierKey.parse, signed["revoked"])]


def verify_kept(
    ask: Ask, keys: GivenKeys, kept: Sequence[Note], receipts: Sequence[KeptVerdict]
) -> list[Proved]:
    """That the trail extends `kept`, and holds each receipt's record. With no key, the service's own is taken."""
    return [
        proved
        for first in range(0, len(receipts) or 1, PROOFS_A_REQUEST)
        for proved in _prove(ask, keys, kept, receipts[first : first + PROOFS_A_REQUEST])
    ]


def _prove(ask: Ask, keys: GivenKeys, kept: Sequence[Note], receipts: Sequence[KeptVerdict]) -> list[Proved]:
    places = [one.record_id for one in receipts if min(one.place.chain, one.place.seq) >= 0]
    records = [{"log_id": log_id, "chain": chain, "seq": seq} for log_id, chain, seq in places]
    lines = list(ask("POST", "/v1/proofs", {"records": records, "kept": sizes_of(kept)}))
    signed = closing_line(lines, "signed")
    included = {
        (one["log_id"], one["chain"], one["seq"]): one for line in lines if (one := line.get("inclusion"))
    }
    extended = {
        (one["log_id"], one["chain"], one["size"]): one["proof"]
        for line in lines
        if (one := line.get("consistency"))
    }
    notes = [*signed["earlier"], *signed["checkpoints"]]
    try:
        trail = SignedTrail.verified(
            [*map(parse_note, notes)],
            [*map(parse_note, signed["successions"])],
            keys.trusted or [VerifierKey.parse(signed["key"])],
            _revoked(keys, signed),
        )
        for old in trail.earlier(kept):
            trail.check_extends(old, extended.get(old[:3], []))
        note_of = dict(zip(trail.checkpoints, notes, strict=True))
        return [_proved(trail, one, included.get(one.record_id), note_of) for one in receipts]
    except WardstreamError as error:
        raise WardstreamError(f"the trail does not verify: {error}") from None


def _proved(
    trail: SignedTrail, receipt: KeptVerdict, row: Json | None, note_of: Mapping[ChainId, str]
) -> Proved:
    checkpoint = trail.checkpoint_over(receipt)
    if row is None:
        raise BadReceipt(f"the service gave no proof for {receipt}")
    record = Record.from_row(row)
    check_receipt(receipt, record)
    trail.check_includes(receipt, row["proof"])
    proof = [*map(bytes.fromhex, row["proof"])]
    return Proved(record, tlog_proof(receipt.place.seq, proof, note_of[checkpoint.chain_id]))
