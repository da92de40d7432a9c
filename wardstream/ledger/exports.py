"""The files of an export. docs/proofs.md describes them well enough to write another verifier."""

from typing import Any

import msgspec

EXPORT_VERSION = 2
"""Only an export that follows another, holds an earlier log or has no content needs it. Any other has version 1."""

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

NO_CONTENT = "It has the headers and no content, so it does not show what that says or that it is still kept."


class ChainSize(msgspec.Struct, frozen=True):
    log_id: str
    chain: int
    size: int


class After(msgspec.Struct):
    """The export that this one follows, and how many records of each chain it had come to."""

    manifest_sha256: str
    sizes: list[ChainSize]

    def size_of(self, log_id: str, chain: int) -> int:
        return next((one.size for one in self.sizes if (one.log_id, one.chain) == (log_id, chain)), 0)


class Manifest(msgspec.Struct, omit_defaults=True):
    v: int
    log_id: str
    created: str
    filter: dict[str, Any]
    """Empty for the whole trail."""
    records: int
    sha256: dict[str, str]
    revoked: tuple[str, ...] = ()
    after: After | None = None
    no_content: bool = False
    """Every row is blank, as an erased one is."""

    def first_seq(self, log_id: str, chain: int) -> int:
        return self.after.size_of(log_id, chain) if self.after else 0


class Row(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True, gc=False):
    """Header and content are strings, so that any JSON parser gives back their exact bytes. Erased is empty."""

    chain: int
    seq: int
    hash: str
    header: str
    salt: str
    content: str
    log_id: str | None = None
    """Here and below, only for a log that the manifest's was migrated from."""


class Place(msgspec.Struct, omit_defaults=True, gc=False):
    """A row's place in its chain's tree. One with no hash closes the chain, at the checkpoint's size."""

    chain: int
    seq: int
    hash: str | None = None
    before: tuple[str, ...] = ()
    """The roots of the whole subtrees that were left out since the last place."""
    log_id: str | None = None


class Consistency(msgspec.Struct, omit_defaults=True):
    chain: int
    size: int
    """Of the older tree."""
    proof: list[str]
    log_id: str | None = None


def manifest_statement(manifest_sha256: str) -> str:
    return f"wardstream export v1\n{manifest_sha256}\n"
