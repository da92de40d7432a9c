"""The files of an export. docs/proofs.md describes them well enough to write another verifier."""

from typing import Any

import msgspec

EXPORT_VERSION = 1

RECORDS = "records.jsonl"
PROOFS = "proofs.jsonl"
CONSISTENCY = "consistency.jsonl"
CHECKPOINTS = "checkpoints.txt"
SUCCESSIONS = "successions.txt"
SUMMARY = "summary.md"
MANIFEST = "manifest.json"
SIGNATURE = "manifest.sig"
IN_MANIFEST = (RECORDS, PROOFS, CONSISTENCY, CHECKPOINTS, SUCCESSIONS, SUMMARY)
FILES = (*IN_MANIFEST, MANIFEST, SIGNATURE)


class Manifest(msgspec.Struct, omit_defaults=True):
    v: int
    log_id: str
    created: str
    filter: dict[str, Any]
    """Empty for the whole trail."""
    records: int
    sha256: dict[str, str]
    revoked: tuple[str, ...] = ()


class Row(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    """Header and content are strings, so that any JSON parser gives back their exact bytes. Erased is empty."""

    chain: int
    seq: int
    hash: str
    header: str
    salt: str
    content: str


class Place(msgspec.Struct, omit_defaults=True, gc=False):
    """A row's place in its chain's tree. One with no hash closes the chain, at the checkpoint's size."""

    chain: int
    seq: int
    hash: str | None = None
    before: tuple[str, ...] = ()
    """The roots of the whole subtrees that were left out since the last place."""


class Consistency(msgspec.Struct):
    chain: int
    size: int
    """Of the older tree."""
    proof: list[str]


def manifest_statement(manifest_sha256: str) -> str:
    return f"wardstream export v1\n{manifest_sha256}\n"
