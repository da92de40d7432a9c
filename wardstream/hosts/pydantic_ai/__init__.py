"""Pydantic AI: classify what the user says, gate each tool call, and screen what it returns."""

from wardstream.distributions import install_command

try:
    from wardstream.hosts.pydantic_ai.capability import Wardstream
except ImportError as error:
    raise ImportError(f"this needs Pydantic AI: {install_command('pydantic-ai')}") from error

__all__ = ["Wardstream"]
