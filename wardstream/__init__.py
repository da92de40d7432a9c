"""An audit and policy pipeline for AI agents."""

__version__ = "0.1.0"

# Nothing is imported until it is asked for, not even `typing`: the hook starts for every tool call.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from wardstream.client import (
        ActionDenied,
        AsyncClient,
        Client,
        ResultBlocked,
        check_reply,
        check_reply_async,
        guard,
        session,
    )
    from wardstream.errors import NoVerdict, Refusal, ShadowOutage, WardstreamError

_ERRORS = ("NoVerdict", "Refusal", "ShadowOutage", "WardstreamError")
__all__ = [
    "ActionDenied",
    "AsyncClient",
    "Client",
    "NoVerdict",
    "Refusal",
    "ResultBlocked",
    "ShadowOutage",
    "WardstreamError",
    "check_reply",
    "check_reply_async",
    "guard",
    "session",
]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module("wardstream.errors" if name in _ERRORS else "wardstream.client"), name)
