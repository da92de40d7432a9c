"""An audit and policy pipeline for AI agents."""

from importlib import import_module
from typing import TYPE_CHECKING

from wardstream.errors import NoVerdict, Refusal, WardstreamError

if TYPE_CHECKING:
    from wardstream.client import ActionDenied, AsyncClient, Client, ResultBlocked, guard, session

__all__ = [
    "ActionDenied",
    "AsyncClient",
    "Client",
    "NoVerdict",
    "Refusal",
    "ResultBlocked",
    "WardstreamError",
    "guard",
    "session",
]


def __getattr__(name: str) -> object:
    # On demand, so that importing any one module does not import the SDK's libraries.
    if name in __all__:
        return getattr(import_module("wardstream.client"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
