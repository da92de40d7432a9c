"""What a session has been told by those it can trust, as bounded lists of salted digests.

Whatever falls out of a list is no longer vouched for, so running out of room can only add prompts.
"""

import base64
import hashlib
from collections.abc import Iterable, Sequence
from functools import reduce
from typing import NamedTuple

from wardstream.policy.speakers import Speaker, with_speaker, without_names
from wardstream.topics.encoding import Json, utf8

DIGESTS_KEPT = 4096
CALLS_KEPT = 16
SEVERAL_SENDERS = "several"
_TOO_MANY = "?"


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

    def digest(self, text: str) -> str:
        salted = hashlib.blake2b(utf8(text), key=self.salt.encode(), digest_size=6)
        return " " + base64.b64encode(salted.digest()).decode()

    def digests(self, fingerprints: Iterable[str]) -> str:
        return "".join(map(self.digest, dict.fromkeys(fingerprints)))

    def merged(self, addition: Json, now_us: int = 0) -> "Origins":
        calls = self.calls + addition.get("calls", "")
        too_many = calls.count("\n") - CALLS_KEPT
        withdrawn = _newest(self.withdrawn, addition.get("withdrawn", ""), addition.get("restored", ""))
        speakers = self.speakers
        if addition.get("speakers") is not None:
            speakers = reduce(with_speaker, (Speaker(*one) for one in addition["speakers"]), speakers or ())

        def vouching(name: str) -> str:
            # What is withdrawn leaves these too, so that falling out of its own list does not bring it back.
            added, is_changed = addition.get(name, ""), name in addition or "withdrawn" in addition
            return _newest(getattr(self, name), added, withdrawn if is_changed else "")

        return Origins(
            salt=self.salt or addition.get("salt", ""),
            named=vouching("named"),
            vouched=vouching("vouched"),
            approved_at_host=vouching("approved_at_host"),
            withdrawn=withdrawn,
            has_quotation=self.has_quotation or addition.get("has_quotation", False),
            speakers=speakers,
            calls=calls.split("\n", too_many)[-1] if too_many > 0 else calls,
            has_forgotten_calls=self.has_forgotten_calls
            or addition.get("has_forgotten_calls", False)
            or too_many > 0,
            sender=addition.get("sender", self.sender),
            changed_us=addition.get("changed_us", now_us),
        )

    def emptied(self) -> "Origins":
        """It vouches for nothing, and no longer knows whom the session read or what it called."""
        return Origins(
            self.salt,
            has_forgotten_calls=True,
            sender=SEVERAL_SENDERS,
            has_quotation=self.has_quotation or bool(self.withdrawn),
            speakers=self.speakers and without_names(self.speakers, lambda _: True),
        )

    def call_line(self, tool: str, call_id: str | None, fingerprints: Iterable[str] | None) -> str:
        """`fingerprints` are of the values given, or None for too many."""
        values = _TOO_MANY if fingerprints is None else self.digests(fingerprints)
        return f"{self.digest(tool)}|{'' if call_id is None else self.digest(call_id)}|{values}\n"

    def echoes(self, tool: str | None, call_id: str | None) -> str | None:
        """The digests that this result may merely be repeating, or None if there is no telling."""
        kept = [line.split("|") for line in self.calls.splitlines()]
        of_tool = [call for call in kept if tool is None or call[0] == self.digest(tool)]
        calls = [call for call in kept if call_id is not None and call[1] == self.digest(call_id)]
        if not calls and self.has_forgotten_calls and (call_id is not None or not of_tool):
            return None
        values = [call[2] for call in calls or of_tool]
        return None if _TOO_MANY in values else "".join(values)


def _newest(kept: str, added: str, removed: str = "") -> str:
    if not added and not removed:
        return kept
    gone = set(removed.split())
    latest_first = dict.fromkeys(digest for digest in reversed((kept + added).split()) if digest not in gone)
    return "".join(f" {digest}" for digest in reversed(list(latest_first)[:DIGESTS_KEPT]))
