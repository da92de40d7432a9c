"""Errors that are meant for a person to read."""

from http import HTTPStatus
from typing import Any


class WardstreamError(Exception):
    """A failure whose message is one line that names the cause."""


_STATUS_BY_CODE = {
    "invalid_json": HTTPStatus.BAD_REQUEST,
    "invalid_http": HTTPStatus.BAD_REQUEST,
    "repeated_key": HTTPStatus.BAD_REQUEST,
    "unauthorized": HTTPStatus.UNAUTHORIZED,
    "forbidden": HTTPStatus.FORBIDDEN,
    "relay_refused": HTTPStatus.FORBIDDEN,
    "not_found": HTTPStatus.NOT_FOUND,
    "request_timeout": HTTPStatus.REQUEST_TIMEOUT,
    "event_conflict": HTTPStatus.CONFLICT,
    "event_erased": HTTPStatus.GONE,
    "blocked_by_policy": HTTPStatus.CONFLICT,
    "legal_hold": HTTPStatus.CONFLICT,
    "no_signing_key": HTTPStatus.CONFLICT,
    "no_pending_approval": HTTPStatus.CONFLICT,
    "ambiguous_approval": HTTPStatus.CONFLICT,
    "stale_evidence": HTTPStatus.CONFLICT,
    "stale_policy": HTTPStatus.CONFLICT,
    "too_large": HTTPStatus(413),
    "overloaded": HTTPStatus.TOO_MANY_REQUESTS,
    "headers_too_large": HTTPStatus.REQUEST_HEADER_FIELDS_TOO_LARGE,
    "internal_error": HTTPStatus.INTERNAL_SERVER_ERROR,
    "no_policy": HTTPStatus.SERVICE_UNAVAILABLE,
    "unavailable": HTTPStatus.SERVICE_UNAVAILABLE,
}


class Refusal(WardstreamError):
    """A request that got no verdict. Programs act on `code`; the message gives the cause."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return f"{self.message} ({self.code})"

    @property
    def status(self) -> int:
        return int(_STATUS_BY_CODE.get(self.code, 422))

    def as_json(self) -> dict[str, str]:
        return {"code": self.code, "message": self.message}


def raise_if_refused(reply: dict[str, Any]) -> dict[str, Any]:
    if "error" in reply:
        raise Refusal(reply["error"]["code"], reply["error"]["message"])
    return reply


class NoVerdict(WardstreamError):
    """No answer came in time. The request may have been decided; the caller must not act on it."""


class ShadowOutage(NoVerdict):
    """There is no verdict, but nothing is enforced and the client has `proceed_in_shadow`: the caller may go on."""
