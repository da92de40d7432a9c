"""Checking one chain's records as they stream by, whether they come from the archive or from an export."""

import json
from collections.abc import Iterable, Mapping
from hashlib import sha256

import msgspec

from wardstream.ledger.chain import BrokenChain
from wardstream.ledger.checkpoints import ChainId, Checkpoint
from wardstream.ledger.erasures import Erasure, Unexplained
from wardstream.ledger.keys import with_successors
from wardstream.ledger.merkle import Tree
from wardstream.ledger.notes import BadNote, VerifierKey, parse_note
from wardstream.ledger.records import NO_HASH, SALT_SIZE
from wardstream.topics.encoding import parse_json_unchecked
from wardstream.topics.kinds import CHECKPOINT, ERASURE, GENESIS, KEY_CHANGE, KEY_REVOCATION

_ABOUT_THE_CHAIN = frozenset((GENESIS, CHECKPOINT, KEY_CHANGE, KEY_REVOCATION, ERASURE))


class Header(msgspec.Struct, gc=False):
    """The fields that a verifier looks at. Reading only these is several times quicker."""

    log_id: str
    chain: int
    seq: int
    prev: str
    time_us: int
    kind: str
    content_hash: str
    decision: str | None = None


_decode_header = msgspec.json.Decoder(Header).decode


def read_header(data: bytes) -> Header:
    # msgspec refuses a lone surrogate even in a field that it skips. None of those that it reads has an escape.
    return _decode_header(data.replace(b"\\ud", b"\\u0"))


class ContentMissing(BrokenChain):
    """Blank, with no erasure record that covers it."""


class ChainAudit:
    """`add` raises `BrokenChain`. Where records are left out, give `tree` their subtrees and call `skipped`.

    A chain comes after those among `others` that it was migrated from. Its erasures may cover their records, so
    `finish` each only once all have been read.
    """

    def __init__(
        self,
        log_id: str,
        chain: int,
        kept: Iterable[Checkpoint] = (),
        others: Mapping[ChainId, "ChainAudit"] = {},
        *,
        expects_content: bool = True,
    ) -> None:
        self._expects_content = expects_content
        self.log_id, self.chain = log_id, chain
        self._others = others
        self.tree = Tree()
        self.listed_chains: list[int] = []
        self.erased = 0
        self.checkpoints = 0
        self.newest_checkpoint: str | None = None
        self.successions: list[str] = []
        self.revoked: list[VerifierKey] = []
        self.unvouched_keys: list[str] = []
        """Keys that took over without their predecessor's signature."""
        self._kept = [one for one in kept if (one.log_id, one.chain) == (log_id, chain)]
        self._kept_sizes = {one.size for one in self._kept}
        self._previous: str | None = NO_HASH
        self._key: VerifierKey | None = None
        self._is_whole = True
        self._unexplained = Unexplained()

    @property
    def unsigned(self) -> int:
        """The records after the newest checkpoint's own."""
        newest = self.newest_checkpoint
        return self.tree.size - (Checkpoint.in_note(newest).size + 1 if newest else 0)

    def skipped(self) -> None:
        self._previous, self._is_whole = None, False
        self._compare_with_kept()

    def add(self, header_bytes: bytes, salt: bytes, content: bytes, claimed_hash: str) -> Header:
        seq = self.tree.size
        leaf = sha256(b"\x00" + header_bytes).digest()
        if leaf.hex() != claimed_hash:
            raise self._broken("its header does not match its hash")
        try:
            header = read_header(header_bytes)
        except (ValueError, RecursionError) as error:
            raise self._broken(f"its header cannot be read: {error}") from None
        if header.seq != seq or header.chain != self.chain or header.log_id != self.log_id:
            raise self._broken(f"its header says that it is record {header.seq} of chain {header.chain}")
        if header.prev != self._previous and self._previous is not None:
            raise self._broken(f"it does not link to record {seq - 1}, so one of the two was changed")
        if not salt and not content:
            if self._expects_content:
                self.erased += 1
                self._note_blank(header_bytes)
        # With a salt of any length, bytes could be moved between salt and content unnoticed.
        elif len(salt) != SALT_SIZE or sha256(salt + content).hexdigest() != header.content_hash:
            raise self._broken("its salt and content do not match the hash in its header")
        if header.kind in _ABOUT_THE_CHAIN or seq == 0:
            try:
                self._follow(header.kind, header_bytes)
            except (BadNote, KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
                cause = error if isinstance(error, BadNote) else "a field is missing or has the wrong type"
                raise self._broken(f"it is not a valid {header.kind!a} record: {cause}") from None
        self.tree.add(leaf)
        self._previous = claimed_hash
        if seq + 1 in self._kept_sizes:
            self._compare_with_kept()
        return header

    def finish(self) -> None:
        if (size := max(self._kept_sizes, default=0)) > self.tree.size:
            raise self._broken(f"it is missing, though a checkpoint was signed over {size:,} records")
        if (seq := self._unexplained.first_seq()) is not None:
            raise ContentMissing(
                self.log_id, self.chain, seq, "its content is gone, and no erasure covers it"
            )

    def _note_blank(self, header_bytes: bytes) -> None:
        try:
            self._unexplained.add(parse_json_unchecked(header_bytes))
        except (ValueError, KeyError, TypeError, AttributeError):
            raise self._broken("a field of its header is missing or has the wrong type") from None

    def _follow(self, kind: str, header_bytes: bytes) -> None:
        header = json.loads(header_bytes)
        if (kind == GENESIS) != (header["seq"] == 0):
            raise self._broken("a chain has one genesis record, at its start")
        if kind == GENESIS:
            self.listed_chains = [int(chain) for chain in header["chains"]]
            for link in header.get("continues", ()):
                self._continue(Checkpoint.in_link(link))
        elif kind == ERASURE:
            self._unexplained.explain(Erasure.in_header(header))
        elif kind == KEY_CHANGE:
            self._change_key(VerifierKey.parse(header["key"]), header.get("successions", []))
        elif kind == KEY_REVOCATION:
            self.revoked += map(VerifierKey.parse, header["revoked"])
        else:
            self._check_checkpoint(header["checkpoint"])

    def _continue(self, end: Checkpoint) -> None:
        if (earlier := self._others.get(end.chain_id)) is None:
            raise BrokenChain(
                *end.chain_id, 0, f"the whole chain is missing, though log {self.log_id} continues it"
            )
        if (earlier.tree.size, earlier.tree.root()) != (end.size, end.root):
            cause = f"the chain was cut, added to or rewritten since log {self.log_id} took it over"
            raise BrokenChain(*end.chain_id, min(earlier.tree.size, end.size - 1), cause)
        self._unexplained.earlier.append(earlier._unexplained)

    def _change_key(self, key: VerifierKey, successions: list[str]) -> None:
        if key in self.revoked:
            raise BadNote("it puts a revoked key back in force")
        if self._key is not None and key not in with_successors([self._key], map(parse_note, successions)):
            self.unvouched_keys.append(str(key))
        self._key, self.successions = key, successions

    def _check_checkpoint(self, text: str) -> None:
        note = parse_note(text)
        if self._is_whole:
            note.signer([self._key] if self._key else [])
        if Checkpoint.in_note(note) != (self.log_id, self.chain, self.tree.size, self.tree.root()):
            raise self._broken(
                "its signed checkpoint does not match the records before it: they were rewritten"
            )
        self.checkpoints += 1
        self.newest_checkpoint = text

    def _compare_with_kept(self) -> None:
        if any(one.size == self.tree.size and one.root != self.tree.root() for one in self._kept):
            cause = "it or an earlier record was rewritten, for a checkpoint that was kept has another root"
            raise BrokenChain(self.log_id, self.chain, self.tree.size - 1, cause)

    def _broken(self, cause: str) -> BrokenChain:
        return BrokenChain(self.log_id, self.chain, self.tree.size, cause)
