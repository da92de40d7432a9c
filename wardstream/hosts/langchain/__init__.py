"""LangChain and LangGraph: classify what the user says, gate each tool call, and screen what it returns."""

from wardstream.distributions import install_command

try:
    from wardstream.hosts.langchain.middleware import WardstreamMiddleware
except ImportError as error:
    raise ImportError(f"this needs LangChain: {install_command('langchain')}") from error

__all__ = ["WardstreamMiddleware"]
