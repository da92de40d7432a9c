"""LangChain and LangGraph: classify what the user says, gate each tool call, and screen what it returns."""

try:
    from wardstream.hosts.langchain.middleware import WardstreamMiddleware
except ImportError as error:
    raise ImportError("this needs LangChain: pip install 'wardstream[langchain]'") from error

__all__ = ["WardstreamMiddleware"]
