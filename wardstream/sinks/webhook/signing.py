"""Symmetric (v1) signatures of the Standard Webhooks specification."""

import base64
import hmac
import os
import secrets

from wardstream.errors import WardstreamError

SECRET_VARIABLE = "WARDSTREAM_WEBHOOK_SECRET"
SHORTEST_KEY = 24

_PREFIX = "whsec_"


class BadSecret(WardstreamError):
    """Nothing is sent unsigned."""


def new_secret() -> str:
    return _PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()


def keys_from_environment() -> list[bytes]:
    """Several, with blanks between them, let a receiver change its secret without a gap."""
    given = os.environ.get(SECRET_VARIABLE, "").split()
    if not given:
        raise BadSecret(f"{SECRET_VARIABLE} is not set")
    return [_key_of(secret) for secret in given]


def signed_headers(keys: list[bytes], alert_id: str, timestamp: int, body: bytes) -> dict[str, str]:
    signed = f"{alert_id}.{timestamp}.".encode() + body
    signatures = (base64.b64encode(hmac.digest(key, signed, "sha256")).decode() for key in keys)
    return {
        "webhook-id": alert_id,
        "webhook-timestamp": str(timestamp),
        "webhook-signature": " ".join(f"v1,{signature}" for signature in signatures),
    }


def _key_of(secret: str) -> bytes:
    encoded = secret.removeprefix(_PREFIX).rstrip("=")
    try:
        key = base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)
    except ValueError:
        key = b""
    if len(key) < SHORTEST_KEY:
        raise BadSecret(f"{SECRET_VARIABLE} must be {_PREFIX} and at least {SHORTEST_KEY} bytes in base64")
    return key
