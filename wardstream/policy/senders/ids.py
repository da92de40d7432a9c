"""When two sender ids mean the same sender."""

import hashlib
import re

from wardstream.topics.encoding import utf8

_NAMED_MAILBOX = re.compile(r'(?:"(?:[^"\\]|\\.)*"\s*|[^<>"]*)<\s*([^<>\s@]+@[^<>\s@]+)\s*>', re.DOTALL)
_FOLDED_APART = re.compile(r"[\x00-\x7f]+|.", re.DOTALL)


def fold_case(text: str) -> str:
    """Lower case that keeps look-alikes apart: `str.lower` turns the Kelvin sign into a plain k."""
    if text.isascii():
        return text.lower()
    return _FOLDED_APART.sub(_fold_run, text)


def _fold_run(run: re.Match[str]) -> str:
    return run[0].lower() if run[0].isascii() or run[0].lower().upper() == run[0] else run[0]


def normalise_sender(source_id: str) -> str:
    """Trimmed, in lower case, and without an e-mail's display name."""
    trimmed = source_id.strip()
    mailbox = _NAMED_MAILBOX.fullmatch(trimmed)
    return fold_case(mailbox[1] if mailbox else trimmed)


def sender_digest(salt: str, normal_source_id: str) -> str:
    return hashlib.sha256(utf8(salt + normal_source_id)).hexdigest()
