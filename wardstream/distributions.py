"""What to install for a part that is missing.

Neither distribution is on PyPI, where anyone could register its name. So a command names a path, never a package.
"""

from importlib.util import find_spec

_CLONE = "/path/to/wardstream"
_CLIENT_EXTRA_BY_MODULE = {
    "agents": "openai-agents",
    "aiokafka": "kafka",
    "anyio": "mcp",
    "mcp": "mcp",
    "httpx2": "proxy",
    "psutil": "proxy",
    "tomlkit": "proxy",
    "langchain": "langchain",
    "langchain_core": "langchain",
    "langgraph": "langchain",
    "pydantic_ai": "pydantic-ai",
}


def is_client_only() -> bool:
    """By the files, not by the metadata: pip may list both distributions."""
    return find_spec("wardstream.classifier") is None


def install_command(extra: str) -> str:
    """For an extra of the distribution in use."""
    folder = f"{_CLONE}/packaging/client" if is_client_only() else _CLONE
    return f"pip install '{folder}[{extra}]'"


def advice_for(missing: ModuleNotFoundError) -> str:
    package = (missing.name or "").partition(".")[0]
    if not is_client_only():
        return f"{missing}: install wardstream again, with pip install {_CLONE}"
    if extra := _CLIENT_EXTRA_BY_MODULE.get(package):
        return f"this needs the {extra} extra: {install_command(extra)}"
    return (
        "wardstream-client only calls a running service (WARDSTREAM_URL). This needs the full package: "
        f"uninstall wardstream-client, then pip install {_CLONE}"
    )
