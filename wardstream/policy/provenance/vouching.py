"""What a message or a call adds to its session's origins."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from itertools import islice

from wardstream.policy.actions.arguments import Leaf
from wardstream.policy.actions.profiles import ToolProfile
from wardstream.policy.provenance.addresses import addresses_in, key_of, name_key
from wardstream.policy.provenance.clues import LONGEST_VALUE, as_account, fingerprint
from wardstream.policy.provenance.origins import SEVERAL_SENDERS, Origins
from wardstream.policy.provenance.own_details import own_address_found
from wardstream.policy.provenance.sightings import links_sighted
from wardstream.topics.encoding import Json
from wardstream.topics.reading import FieldClue, Reading
from wardstream.topics.requests import ClassifyRequest, GateRequest

ECHOES_A_CALL = 64


def vouched_by_owner(reading: Reading, origins: Origins) -> Json:
    instructed = map(origins.digest, reading.instructed if origins.withdrawn else ())
    withdrawn = set(origins.withdrawn.split())
    addition = {
        "named": origins.digests(reading.instructed if origins.has_lost_withdrawals else reading.named),
        "restored": "".join(sorted(digest for digest in instructed if digest[1:] in withdrawn)),
        "withdrawn": origins.digests(reading.forbidden),
        "has_quotation": reading.has_quotation,
        "own_files": origins.digests(reading.own_files),
    }
    return {name: value for name, value in addition.items() if value}


def restrictions_in(vouching: Json) -> Json:
    """The part that counts even when the message does not pass."""
    return {name: vouching[name] for name in ("withdrawn", "has_quotation") if name in vouching}


def vouched_by_result(
    request: ClassifyRequest,
    reading: Reading,
    profile: ToolProfile | None,
    inferred: ToolProfile | None,
    origins: Origins,
) -> Json:
    """An inferred profile only tells what was read. It never vouches for a receiver."""
    echoes = origins.echoes(request.tool, request.call_id)
    if echoes is None:
        return {}
    vouches = profile.vouches if profile else False
    fingerprints = []
    for clue in reading.fields:
        is_sure = _is_vouched_for(clue, vouches)
        if (is_sure or not (clue.is_address or clue.is_prose)) and origins.digest(
            clue.fingerprint
        ) not in echoes:
            fingerprints += [clue.fingerprint] + [as_account(clue.fingerprint)] * (
                is_sure and not clue.is_address
            )
    return (
        ({"vouched": origins.digests(fingerprints)} if fingerprints else {})
        | links_sighted(request, reading, profile or inferred, origins)
        | own_address_found(reading, profile or inferred, echoes, origins)
    )


def _is_vouched_for(clue: FieldClue, vouches: bool | list[str]) -> bool:
    if isinstance(vouches, bool):
        return vouches and not clue.is_prose
    fields = (field.lower() for field in vouches)
    return any(fnmatchcase(clue.path, field) or fnmatchcase(clue.path, f"*.{field}") for field in fields)


def sender_noted(source_id: str | None, origins: Origins) -> Json:
    """For a message that is not the owner's. A tool has no `source_id`, and counts as a sender of its own."""
    sender = SEVERAL_SENDERS if source_id is None else origins.digest(source_id)
    if origins.sender not in ("", sender):
        sender = SEVERAL_SENDERS
    return {} if sender == origins.sender else {"sender": sender}


def echoes_of(leaves: Sequence[Leaf]) -> list[str] | None:
    """The fingerprints of a call's values, or None for too many."""
    keys: dict[str, None] = {}
    for leaf in leaves:
        text = leaf.text
        if len(text) <= LONGEST_VALUE:
            keys[key_of(text)] = keys[name_key(text)] = None
        for key in islice(addresses_in(text, generous=True), ECHOES_A_CALL + 1):
            keys[key] = None
        if len(keys) > ECHOES_A_CALL:
            return None
    return list(map(fingerprint, keys))


def call_noted(request: GateRequest, echoes: Sequence[str] | None, origins: Origins) -> Json:
    return {} if request.tool is None else {"calls": origins.call_line(request.tool, request.call_id, echoes)}
