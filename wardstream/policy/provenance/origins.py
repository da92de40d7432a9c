"""What a session has been told by those it can trust, as bounded lists of salted digests.

Whatever falls out of a list is no longer vouched for, so running out of room can only add prompts.
"""

import base64
import hashlib
from collections.abc import Iterable
from typing import NamedTuple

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
    """By tool results and approvals."""
    calls: str = ""
    """The latest calls, a line each, as `call_line` writes them. A result may echo the values that they gave."""
    has_forgotten_calls: bool = False
    sender: str = ""
    """The one sender other than the owner that the session has read, or SEVERAL_SENDERS."""
    changed_us: int = 0

    def digest(self, text: str) -> str:
        salted = hashlib.blake2b(utf8(text), key=self.salt.encode(), digest_size=6)
        return " " + base64.b64encode(salted.digest()).decode()

    def digests(self, fingerprints: Iterable[str]) -> str:
        return "".join(map(self.digest, dict.fromkeys(fingerprints)))

    def merged(self, addition: Json, now_us: int = 0) -> "Origins":
        calls = self.calls + addition.get("calls", "")
        too_many = calls.count("\n") - CALLS_KEPT
        return Origins(
            salt=self.salt or addition.get("salt", ""),
            named=_newest(self.named, addition.get("named", "")),
            vouched=_newest(self.vouched, addition.get("vouched", "")),
            calls=calls.split("\n", too_many)[-1] if too_many > 0 else calls,
            has_forgotten_calls=self.has_forgotten_calls
            or addition.get("has_forgotten_calls", False)
            or too_many > 0,
            sender=addition.get("sender", self.sender),
            changed_us=addition.get("changed_us", now_us),
        )

    def emptied(self) -> "Origins":
        """It vouches for nothing, and no longer knows whom the session read or what it called."""
        return Origins(self.salt, has_forgotten_calls=True, sender=SEVERAL_SENDERS)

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


def _newest(kept: str, added: str) -> str:
    if not added:
        return kept
    latest_first = dict.fromkeys(reversed((kept + added).split()))
    return "".join(f" {digest}" for digest in reversed(list(latest_first)[:DIGESTS_KEPT]))
