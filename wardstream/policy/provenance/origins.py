"""What a session has been told by those it can trust, as bounded lists of keyed digests.

Whatever falls out of a list is no longer vouched for, so running out of room can only add prompts.
"""

import hashlib
from binascii import b2a_base64
from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from typing import NamedTuple

from wardstream.policy.provenance.keying import all_keyed, keyed, secret_id
from wardstream.policy.senders.speakers import Speaker, with_speaker
from wardstream.topics.encoding import Json, utf8

DIGESTS_KEPT = 4096
CALLS_KEPT = 16
READS_KEPT = 32
SEVERAL_SENDERS = "several"
_UNKNOWN = "?"
_DIGEST_SIZE = 6
_SHARED_DIGEST_SIZE = 12
_VOUCHING = ("named", "vouched", "approved_at_host")
_LISTS = (*_VOUCHING, "withdrawn")
_GROWING = ("links", "composed", "own_files", "own_addresses", "written")
_REPLACED = ("sender", "changed_us", "keyed_by", "bits_told")
_SET_ONCE = (
    "salt",
    "has_forgotten_calls",
    "has_quotation",
    "has_lost_withdrawals",
    "may_have_written_anywhere",
    "may_hold_own_links",
    "has_download",
    "may_have_changed_files",
)


class Origins(NamedTuple):
    """Digests are kept in one string, each after a blank: a set would take ten times the memory."""

    salt: str = ""
    named: str = ""
    """By the owner's passed messages."""
    vouched: str = ""
    """By tool results."""
    calls: str = ""
    """The latest calls, a line each, as `call_line` writes them. A result may echo the values that they gave."""
    has_forgotten_calls: bool = False
    sender: str = ""
    """The one sender other than the owner that the session has read, or SEVERAL_SENDERS."""
    changed_us: int = 0
    approved_at_host: str = ""
    withdrawn: str = ""
    """What the owner said not to use. Nothing vouches for it until the owner gives it again."""
    has_quotation: bool = False
    """Whether the owner has passed on someone else's words."""
    speakers: Sequence[Speaker] | None = None
    """None until the first message, and in the rows of an older release."""
    has_lost_withdrawals: bool = False
    """Nobody knows any more what the owner said not to use, so only a new instruction vouches for anything."""
    written: str = ""
    """The paths that calls have written to, and the folders above them."""
    may_have_written_anywhere: bool = False
    reads: Mapping[str, Json] = {}
    """For the latest calls that read an exempt path or an instruction file, what their results may count on."""
    keyed_by: str = ""
    """The id of the secret that the digests were made under. Empty in the rows of an older release."""
    secret: str = ""
    """Never in a stored row, but only in the copy that `under` gives the rules."""
    links: str = ""
    """Seen in passed results: each link's digest, a colon, and its domain's."""
    composed: str = ""
    """Links and domains that the agent wrote before it had seen them, and results that it may have dictated."""
    may_hold_own_links: bool = False
    """Whether the agent has stored or computed text, which a result that is not from the web may give back."""
    bits_told: Mapping[str, int] = {}
    """By the choice among links since the owner last spoke: to each domain's digest, and under "" in all."""
    has_download: bool = False
    """Whether a file was saved from a link that nobody vouched for, or only trust in a receiver."""
    own_files: str = ""
    """Where the owner said that their own details are."""
    own_addresses: str = ""
    """Found there."""
    may_have_changed_files: bool = False

    def digest(self, text: str) -> str:
        salted = hashlib.blake2b(utf8(text), key=self.salt.encode(), digest_size=_DIGEST_SIZE)
        return " " + keyed(b2a_base64(salted.digest(), newline=False).decode(), self.secret, _DIGEST_SIZE)

    def digests(self, fingerprints: Iterable[str]) -> str:
        """Sorted, since in the text's own order a snippet would tell which is which."""
        distinct = [*dict.fromkeys(fingerprints)]
        return "".join(sorted(map(self.digest, distinct[-DIGESTS_KEPT:]))) if distinct else ""

    def shared_digest(self, fingerprint: str) -> str:
        """The same in every session, for a learned rule."""
        return keyed(fingerprint, self.secret, _SHARED_DIGEST_SIZE)

    def all_keyed(self, digests: str) -> str:
        """For digests that may have been made before the session had a secret."""
        return all_keyed(digests, self.secret, _DIGEST_SIZE)

    def under(self, secret: str) -> tuple["Origins", Json]:
        """Ready to make and find digests, with the addition that brings the stored row into line."""
        ready = self._replace(secret=secret)
        if self.keyed_by == secret_id(secret):
            return ready, {}
        ready = (ready._with_secret_lost() if self.keyed_by else ready._first_keyed())._replace(
            keyed_by=secret_id(secret)
        )
        changed = {name: value for name, value in ready._asdict().items() if value != getattr(self, name)}
        changed.pop("secret", None)
        return ready, {"rekeyed": changed}

    def _first_keyed(self) -> "Origins":
        lists: Json = {
            name: "".join(f" {one}" for one in sorted(self.all_keyed(getattr(self, name)).split()))
            for name in _LISTS
        }
        return self._replace(**lists, calls=self.all_keyed(self.calls), sender=self.all_keyed(self.sender))

    def _with_secret_lost(self) -> "Origins":
        any_call = "|".join([_UNKNOWN] * 3) + "\n"
        return self.without_results().without_words()._replace(calls=self.calls and any_call)

    def merged(self, addition: Json, now_us: int = 0) -> "Origins":
        if "rekeyed" in addition:
            rest = {name: value for name, value in addition.items() if name != "rekeyed"}
            return self._replace(**addition["rekeyed"]).merged(rest, now_us)
        changed: Json = {"changed_us": now_us, "secret": ""}
        for name, added in addition.items():
            if name in _REPLACED:
                changed[name] = added
            elif name in _GROWING:
                changed[name] = _newest(getattr(self, name), added)
            elif name in _SET_ONCE:
                changed[name] = getattr(self, name) or added
        if "calls" in addition:
            calls = self.calls + addition["calls"]
            if (too_many := calls.count("\n") - CALLS_KEPT) > 0:
                calls, changed["has_forgotten_calls"] = calls.split("\n", too_many)[-1], True
            changed["calls"] = calls
        withdrawn = _newest(self.withdrawn, addition.get("withdrawn", ""), addition.get("restored", ""))
        for name in _VOUCHING:
            # What is withdrawn leaves these too, so that falling out of its own list does not bring it back.
            if name in addition or "withdrawn" in addition:
                changed[name] = _newest(getattr(self, name), addition.get(name, ""), withdrawn)
        if addition.get("speakers") is not None:
            spoken = (Speaker(*one) for one in addition["speakers"])
            changed["speakers"] = reduce(with_speaker, spoken, self.speakers or ())
        reads = _latest_reads(self.reads, addition.get("reads", {}))
        return self._replace(withdrawn=withdrawn, reads=reads, **changed)

    def without_results(self) -> "Origins":
        """The calls stay without their values, so that no echo of one passes for a tool's own word."""
        calls = "".join(f"{line.rpartition('|')[0]}|{_UNKNOWN}\n" for line in self.calls.splitlines())
        return self.without_vouching_results()._replace(
            approved_at_host="",
            calls=calls,
            composed="",
            may_hold_own_links=self.may_hold_own_links or bool(self.composed),
            bits_told={whom: bits for whom, bits in self.bits_told.items() if not whom},
        )

    def without_vouching_results(self) -> "Origins":
        return self._replace(vouched="", links="", own_addresses="")

    def without_words(self) -> "Origins":
        """The owner's, and the paths of files. That something was forbidden or written stays."""
        return self._replace(
            named="",
            own_files="",
            written="",
            may_have_written_anywhere=self.may_have_written_anywhere or bool(self.written),
            reads={},
            withdrawn="",
            has_quotation=self.has_quotation or bool(self.withdrawn),
            has_lost_withdrawals=self.has_lost_withdrawals or bool(self.withdrawn),
        )

    def call_line(self, tool: str, call_id: str | None, fingerprints: Iterable[str] | None) -> str:
        """`fingerprints` are of the values given, or None for too many."""
        values = _UNKNOWN if fingerprints is None else self.digests(fingerprints)
        return f"{self.digest(tool)}|{'' if call_id is None else self.digest(call_id)}|{values}\n"

    def echoes(self, tool: str | None, call_id: str | None) -> str | None:
        """The digests that this result may merely be repeating, or None if there is no telling."""
        kept = [line.split("|") for line in self.calls.splitlines()]
        of_tool = [call for call in kept if tool is None or call[0] in (self.digest(tool), _UNKNOWN)]
        calls = [call for call in kept if call_id is not None and call[1] == self.digest(call_id)]
        if not calls and self.has_forgotten_calls and (call_id is not None or not of_tool):
            return None
        values = [call[2] for call in calls or of_tool]
        return None if _UNKNOWN in values else "".join(values)


def _latest_reads(kept: Mapping[str, Json], added: Mapping[str, Json | None]) -> Mapping[str, Json]:
    if not added:
        return kept
    return dict([(key, note) for key, note in {**kept, **added}.items() if note is not None][-READS_KEPT:])


def _newest(kept: str, added: str, removed: str = "") -> str:
    if not added and not removed:
        return kept
    gone = set(removed.split())
    latest_first = dict.fromkeys(digest for digest in reversed((kept + added).split()) if digest not in gone)
    return "".join(f" {digest}" for digest in reversed(list(latest_first)[:DIGESTS_KEPT]))
