"""An entry of a host's MCP configuration with `wardstream proxy mcp` put in front of its server, and taken away."""

import re
from typing import Any, NamedTuple

from wardstream.errors import WardstreamError
from wardstream.topics.encoding import Json

HEADER_VARIABLE = "WARDSTREAM_HEADER_"
"""With a number after it. A header may hold a key, and any user can read a command line."""

_WRITTEN_AS = "WARDSTREAM_WRAPPED"
_SUBCOMMAND = ["proxy", "mcp"]
_OWN_PROGRAM = re.compile(r"(?:.*[/\\])?wardstream(?:\.exe)?")
_FLAG = re.compile(r"(--[a-z-]+)(?:=(.*))?", re.DOTALL)
_URL_KEYS = ("url", "httpUrl", "serverUrl")
_HEADERS_KEYS = ("headers", "http_headers")
_HTTP_TYPES = (None, "http", "streamable-http", "streamableHttp", "remote")
_CREDENTIAL_KEYS = (
    *("auth", "oauth", "authProviderType", "headersHelper"),
    *("bearer_token", "bearer_token_env_var", "env_http_headers"),
)


class CannotWrap(WardstreamError):
    pass


class Unwrapped(NamedTuple):
    entry: Json
    program: list[str]
    flags: list[tuple[str, str]]


def wrapped(entry: Json, program: list[str], flags: list[tuple[str, str]]) -> Json:
    proxy = [*program, *_SUBCOMMAND, *(word for flag in flags for word in flag)]
    url_key = next((key for key in _URL_KEYS if key in entry), None)
    if "command" not in entry and url_key is not None:
        return _wrapped_remote(entry, url_key, proxy)
    if url_key is not None:
        raise CannotWrap("it has both a command and a URL")
    if not (words := _words_of(entry)):
        raise CannotWrap("it has no command or URL")
    if any(map(_OWN_PROGRAM.fullmatch, words)) and words[-1] in ("mcp", "start"):
        raise CannotWrap("it is wardstream's own server")
    return _with_words(entry, [*proxy, "--", *words])


def unwrapped(entry: Json) -> Unwrapped | None:
    """None unless it starts a proxy."""
    words = _words_of(entry)
    is_proxy = (
        _OWN_PROGRAM.fullmatch(word) and words[at + 1 : at + 3] == _SUBCOMMAND
        for at, word in enumerate(words)
    )
    if not (length := next((at + 1 for at, is_it in enumerate(is_proxy) if is_it), 0)):
        return None
    flags, rest = [], words[length + 2 :]
    while rest and (flag := _FLAG.fullmatch(rest[0])):  # Each of them takes a value.
        value, rest = (flag[2], rest[1:]) if flag[2] is not None else ("".join(rest[1:2]), rest[2:])
        flags.append((flag[1], value))
    if command := rest[rest[:1] == ["--"] :]:
        return Unwrapped(_with_words(entry, command), words[:length], flags)
    if "--url" not in dict(flags):
        return None
    others = [flag for flag in flags if flag[0] not in ("--url", "--header")]
    return Unwrapped(_unwrapped_remote(entry, flags), words[:length], others)


def _words_of(entry: Json) -> list[str]:
    """opencode has the arguments in `command`."""
    command, arguments = entry.get("command"), entry.get("args") or []
    words: list[Any] = (
        command if isinstance(command, list) else [command, *arguments] if isinstance(arguments, list) else []
    )
    return words if all(isinstance(word, str) for word in words) else []


def _with_words(entry: Json, words: list[str]) -> Json:
    if isinstance(entry.get("command"), list):
        return entry | {"command": words}
    if len(words) == 1:
        return _without(entry, "args") | {"command": words[0]}
    return entry | {"command": words[0], "args": words[1:]}


def _wrapped_remote(entry: Json, url_key: str, proxy: list[str]) -> Json:
    kind = entry.get("type")
    headers_key = next((key for key in _HEADERS_KEYS if key in entry), "")
    headers = entry.get(headers_key, {})
    variables_key = "environment" if kind == "remote" else "env"
    if not (isinstance(entry[url_key], str) and isinstance(headers, dict)) or entry.keys() & {
        variables_key,
        "args",
    }:
        raise CannotWrap("it is not a remote server as hosts write one")
    if kind not in _HTTP_TYPES or (kind is None and entry[url_key].rstrip("/").endswith("/sse")):
        raise CannotWrap("its transport is not Streamable HTTP")
    if key := next((key for key in _CREDENTIAL_KEYS if entry.get(key)), None):
        raise CannotWrap(f"the host signs in to it ({key}), and the proxy can only send fixed headers")
    variables = {
        f"{HEADER_VARIABLE}{number}": f"{name}: {value}"
        for number, (name, value) in enumerate(headers.items(), 1)
    }
    variables[_WRITTEN_AS] = " ".join(filter(None, (kind, url_key, headers_key)))
    local = _without(entry, url_key, headers_key)
    local |= {"type": "local", "command": []} if kind == "remote" else {"type": "stdio"} if kind else {}
    return _with_words(local, [*proxy, "--url", entry[url_key]]) | {variables_key: variables}


def _unwrapped_remote(entry: Json, flags: list[tuple[str, str]]) -> Json:
    variables_key = "environment" if isinstance(entry.get("command"), list) else "env"
    variables = given if isinstance(given := entry.get(variables_key), dict) else {}
    written_as = str(variables.get(_WRITTEN_AS, "http url")).split()
    kind, url_key, headers_key = (
        next((word for word in written_as if word in known), None)
        for known in (_HTTP_TYPES, _URL_KEYS, _HEADERS_KEYS)
    )
    lines = [str(line) for name, line in variables.items() if name.startswith(HEADER_VARIABLE)]
    lines += [value for flag, value in flags if flag == "--header"]
    headers = {name: value.removeprefix(" ") for name, _, value in (line.partition(":") for line in lines)}
    remote = _without(entry, "command", "args", variables_key, "" if kind else "type")
    remote |= ({"type": kind} if kind else {}) | {url_key or "url": dict(flags)["--url"]}
    return remote | ({headers_key or "headers": headers} if headers or headers_key else {})


def _without(entry: Json, *keys: str) -> Json:
    return {key: value for key, value in entry.items() if key not in keys}
