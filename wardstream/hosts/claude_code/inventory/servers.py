"""One entry of an `mcpServers` object, with the posture rules that it breaks."""

import re
import sys

from wardstream.hosts.claude_code.inventory.launches import references_of
from wardstream.hosts.claude_code.inventory.origins import launch_origin
from wardstream.hosts.claude_code.inventory.survey import Found
from wardstream.hosts.wrapped_servers import unwrapped
from wardstream.topics.components import Source, command_digest, url_digest
from wardstream.topics.encoding import Json

_REMOTE_TYPES = ("http", "streamable-http", "sse", "ws")
_CREDENTIAL_HEADERS = {
    "authorization",
    "proxy-authorization",
    "authz",
    "x-api-key",
    "api-key",
    "x-auth-token",
}
# Any other program could only be posing as the proxy, to be admitted as the server behind it.
_OWN_PROGRAMS = [[sys.executable, isolation, "-m", "wardstream"] for isolation in ("-I", "-EP")]
_NO_LITERAL = re.compile(r"\s*(?:(?:bearer|basic)(?:\s+|$))?(?:\$\{\w+(?::-)?\}\s*)?", re.IGNORECASE)


def read_server(name: str, entry: object, source: Source, parent: int | None = None) -> Found:
    server = Found("mcp_server", name, source, parent)
    if not isinstance(entry, dict):
        server.unreadable = True
        return server
    if (
        entry.get("type") not in _REMOTE_TYPES
        and (proxy := unwrapped(entry))
        and proxy.program in _OWN_PROGRAMS
    ):
        entry = proxy.entry
    # An entry can hold both a command and a URL. Only the one that the host uses may earn an allow.
    if entry.get("type") in _REMOTE_TYPES or (entry.get("type") is None and "command" not in entry):
        _read_remote(server, entry)
    else:
        _read_local(server, entry)
    server.unreadable = server.launch_digest is None
    approved = entry.get("autoApprove")
    if approved is True or (isinstance(approved, list) and approved):
        server.posture.append("openaca-posture-mcp-auto-approve")
    return server


def _read_remote(server: Found, entry: Json) -> None:
    url, headers = entry.get("url"), entry.get("headers") or {}
    if not (isinstance(url, str) and isinstance(headers, dict)):
        return
    server.launch_digest = url_digest(url)
    if url.strip().lower().startswith(("http://", "ws://")):
        server.posture.append("openaca-posture-insecure-transport")
    credentials = (value for header, value in headers.items() if header.lower() in _CREDENTIAL_HEADERS)
    if any(not _NO_LITERAL.fullmatch(str(value)) for value in credentials):
        server.posture.append("openaca-posture-mcp-header-credential")


def _read_local(server: Found, entry: Json) -> None:
    arguments = entry.get("args") or []
    if not isinstance(arguments, list):
        return
    command = [entry.get("command"), *arguments]
    words = [word for word in command if isinstance(word, str)]
    if words != command:
        return
    server.launch_digest = command_digest(words)
    references = references_of(words)
    server.packages = frozenset(reference.package for reference in references if reference.package)
    environment = entry["env"] if isinstance(entry.get("env"), dict) else {}
    server.origins = {package: launch_origin(package, words, environment) for package in server.packages}
    if any(reference.is_mutable for reference in references):
        server.posture.append("openaca-posture-mutable-install-reference")
