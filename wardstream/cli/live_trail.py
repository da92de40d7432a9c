"""Verifying the live trail. Signatures and proofs are checked here, so that the service need not be believed."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import click

from wardstream.cli.options.auditor_files import GivenKeys, sizes_of
from wardstream.cli.output.terminal import counted
from wardstream.cli.trail_access import ComplianceRequest, TrailRequest, closing_line, lines_with_progress
from wardstream.errors import WardstreamError
from wardstream.home import write_private
from wardstream.ledger.checkpoints import tlog_proof
from wardstream.ledger.keys import trusted_signer
from wardstream.ledger.notes import BadNote, Note, VerifierKey, parse_note
from wardstream.ledger.receipts import BadReceipt, KeptVerdict, check_receipt
from wardstream.ledger.records import Record
from wardstream.ledger.signed_trail import SignedTrail
from wardstream.topics.encoding import Json


def verify_records(keys: GivenKeys, *, other_logs: bool) -> None:
    path = f"/v1/verify?other_logs={other_logs}"
    request = TrailRequest(
        "GET", path, None, lambda trail: trail.verify(other_logs=other_logs), needs_log=True
    )
    lines = list(lines_with_progress(request, "Verifying"))
    if lines and "broken" in lines[-1]:
        raise WardstreamError(f"the trail does not verify: {lines[-1]['broken']['message']}")
    verified = closing_line(lines, "verified")
    if verified["records"] == 0:
        raise WardstreamError("the archive is empty, and there is no decision log to fill it from")
    if keys.trusted:
        _check_signatures(verified["signed"], keys, other_logs=other_logs)
    erased = f", {verified['erased']:,} with content erased on record" * bool(verified["erased"])
    click.echo(
        f"Verified {counted(verified['records'], 'record')} in {counted(verified['chains'], 'chain')}{erased}."
    )
    if verified["checkpoints"]:
        unsigned = f"; the newest {counted(verified['unsigned'], 'record')} will be under the next"
        checkpoints = counted(verified["checkpoints"], "signed checkpoint")
        click.echo(f"They match {checkpoints}{unsigned * bool(verified['unsigned'])}.")
    if verified["fresh_starts"]:
        click.echo(
            "Warning: an operator went on without lost state; `wardstream logs --event-type fresh_start` says when.",
            err=True,
        )
    for key in verified["unvouched_keys"]:
        click.echo(f"Warning: the key {key} took over with no handover from the one before it.", err=True)


def _check_signatures(chains: Sequence[Json], keys: GivenKeys, *, other_logs: bool) -> None:
    """A new key, or a new chain, has no checkpoint yet. Then a fresh one has to extend what was verified."""
    faults = [(chain, fault) for chain in chains if (fault := _signature_fault(chain, keys))]
    if not faults:
        return
    notes = [parse_note(chain["checkpoint"]) for chain, _ in faults if chain["checkpoint"]]
    # An unsigned chain may be another log's, of which a fresh checkpoint says nothing.
    if len(notes) == len(faults) or not other_logs:
        with suppress(WardstreamError):
            verify_kept(keys, notes, [], None)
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
    keys: GivenKeys,
    kept: Sequence[Note],
    receipts: Sequence[KeptVerdict],
    save_proof: Path | None,
) -> int:
    """Returns how many of the receipts' records are erased. With no key, the service's own is taken."""
    places = [
        (one.place.chain, one.place.seq) for one in receipts if min(one.place.chain, one.place.seq) >= 0
    ]
    sizes = sizes_of(kept)
    body = {
        "records": [{"chain": chain, "seq": seq} for chain, seq in places],
        "kept": [{"chain": chain, "size": size} for chain, size in sizes],
    }
    request = ComplianceRequest("/v1/proofs", body, lambda desk: desk.proofs(places, sizes))
    lines = list(lines_with_progress(request, "Proving"))
    signed = closing_line(lines, "signed")
    included = {(one["chain"], one["seq"]): one for line in lines if (one := line.get("inclusion"))}
    extended = {
        (one["chain"], one["size"]): one["proof"] for line in lines if (one := line.get("consistency"))
    }
    try:
        trail = SignedTrail.verified(
            [*map(parse_note, signed["checkpoints"])],
            [*map(parse_note, signed["successions"])],
            keys.trusted or [VerifierKey.parse(signed["key"])],
            _revoked(keys, signed),
        )
        for old in trail.earlier(kept):
            trail.check_extends(old, extended.get((old.chain, old.size), []))
        records = [
            _proved_record(trail, one, included.get((one.place.chain, one.place.seq))) for one in receipts
        ]
    except WardstreamError as error:
        raise WardstreamError(f"the trail does not verify: {error}") from None
    if save_proof is not None:
        ((chain, seq),) = places
        proof = [bytes.fromhex(node) for node in included[chain, seq]["proof"]]
        write_private(save_proof, tlog_proof(seq, proof, signed["checkpoints"][chain]))
    return sum(record.is_erased for record in records)


def _proved_record(trail: SignedTrail, receipt: KeptVerdict, row: Json | None) -> Record:
    trail.checkpoint_over(receipt)
    if row is None:
        raise BadReceipt(f"the service gave no proof for {receipt}")
    record = Record.from_row(row)
    check_receipt(receipt, record)
    trail.check_includes(receipt, row["proof"])
    return record
