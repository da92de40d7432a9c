"""Digests under a chain's secret, which no record holds. A salt alone would not stop a dictionary."""

import hashlib
import re
from binascii import b2a_base64
from functools import lru_cache

_MARK = "~"
_UNKEYED = re.compile(r" [A-Za-z0-9+/]{8}")


@lru_cache(maxsize=256)
def secret_id(secret: str) -> str:
    """What a record calls a secret by. Empty for none."""
    return secret and hashlib.sha256(secret.encode()).hexdigest()[:16]


def keyed(digest: str, secret: str, size: int) -> str:
    """It is made from a digest and not from the text, so what an older release kept can still be keyed."""
    if not secret:
        return digest
    hashed = hashlib.blake2b(digest.encode(), key=secret.encode(), digest_size=size)
    return _MARK + b2a_base64(hashed.digest(), newline=False).decode()


def all_keyed(digests: str, secret: str, size: int) -> str:
    """Those that are keyed already stay as they are."""
    return _UNKEYED.sub(lambda found: " " + keyed(found[0][1:], secret, size), digests)
