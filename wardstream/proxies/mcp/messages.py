"""JSON-RPC messages. Each is written anew from what was judged, so that no parser can read it in another way."""

import re
from contextlib import suppress

from wardstream.errors import Refusal, WardstreamError
from wardstream.topics import limits
from wardstream.topics.encoding import Json, RepeatedKey, has_more_values, parse_object, shown_key, to_json

Id = str | int

MESSAGE_SIZE = 64 * limits.MIB
MESSAGE_VALUES = 2_000_000

PARSE_ERROR, INVALID_REQUEST, INVALID_PARAMS, INTERNAL_ERROR = -32700, -32600, -32602, -32603
CALL, LIST_TOOLS = "tools/call", "tools/list"
CANCELLED, PROGRESS = "notifications/cancelled", "notifications/progress"

_META = "io.modelcontextprotocol/"
_METHOD = re.compile(r"[\w$/.:-]{1,128}", re.ASCII)
_ID = rb'"id"\s*:\s*(-?\d{1,20}|"[\w.:-]{1,128}")\s*'
_VERSION = rb'\s*"jsonrpc"\s*:\s*"2\.0"\s*'
_ID_AT_AN_END = re.compile(rb"^\s*\{(?:%b,)?\s*%b,|,\s*%b(?:,%b)?\}\s*$" % (_VERSION, _ID, _ID, _VERSION))
_END_SIZE = 256


class BadMessage(WardstreamError):
    """`id` is the message's, if that can be told."""

    def __init__(self, code: int, cause: str, id: object = None) -> None:
        super().__init__(cause)
        self.code, self.id = code, as_id(id)


def as_id(value: object) -> Id | None:
    is_id = type(value) is int or (isinstance(value, str) and len(value) <= limits.ID_LENGTH)
    return value if is_id else None  # type: ignore[return-value]


def read_message(line: bytes) -> Json:
    """With only the members that JSON-RPC knows. No error quotes the line, which has not been scanned."""
    given = _parsed(line)
    members = ("method", "params") if "method" in given else ("result", "error")
    message = {name: given[name] for name in ("jsonrpc", "id", *members) if given.get(name) is not None}
    if fault := _fault_of(message, has_id="id" in given):
        raise BadMessage(INVALID_REQUEST, fault, given.get("id"))
    return message


def _parsed(line: bytes) -> Json:
    if len(line) > MESSAGE_SIZE or has_more_values(line, MESSAGE_VALUES):
        cause = f"it is over the limit of {MESSAGE_SIZE // limits.MIB} MiB or {MESSAGE_VALUES:,} values"
        raise BadMessage(INVALID_REQUEST, cause, _id_at_an_end(line))
    if line.lstrip().startswith(b"["):
        raise BadMessage(INVALID_REQUEST, "it is a batch: send one message a line")
    try:
        to_json(given := parse_object(line))  # 1e999 can be read, but not written.
    except RepeatedKey as refusal:
        raise BadMessage(INVALID_REQUEST, "it gives a key twice", refusal.sent.get("id")) from None
    except (Refusal, ValueError, RecursionError):
        raise BadMessage(PARSE_ERROR, "it cannot be read as a JSON object", _id_at_an_end(line)) from None
    return given


def _id_at_an_end(line: bytes) -> object:
    """So that whoever waits for an answer gets one."""
    for end in (line[:_END_SIZE], line[-_END_SIZE:]):
        if found := _ID_AT_AN_END.search(end):
            with suppress(Refusal):
                return parse_object(b'{"id":%b}' % (found[1] or found[2]))["id"]
    return None


def _fault_of(message: Json, *, has_id: bool) -> str | None:
    if message.get("jsonrpc") != "2.0":
        return 'its "jsonrpc" is not "2.0"'
    if has_id and as_id(message.get("id")) is None and ("id" in message or "error" not in message):
        return f"its id is neither an integer nor a string of up to {limits.ID_LENGTH} characters"
    if not all(isinstance(message.get(name, {}), dict) for name in ("params", "result", "error")):
        return "its params, result or error is not an object"
    if "method" not in message:
        return None if ("result" in message) != ("error" in message) else "it has no method, result or error"
    method = message["method"]
    if not (isinstance(method, str) and _METHOD.fullmatch(method)) or method != CALL == method.lower():
        return "its method is not a method's name"
    return None


def call_in(request: Json) -> tuple[str, Json]:
    """The tool's name and its arguments."""
    params = request.get("params", {})
    name, arguments = params.get("name"), params.get("arguments")
    if not (isinstance(name, str) and name and isinstance(arguments, dict | None)):
        raise BadMessage(INVALID_PARAMS, "a call needs a name, and an object as its arguments")
    for key in params.keys() - {"name", "arguments"}:
        if key.casefold() in ("name", "arguments"):  # Go's parser would take it for that member.
            raise BadMessage(INVALID_PARAMS, f"{shown_key(key)} must be in lower case")
    return name, arguments or {}


def meta_of(message: Json) -> Json:
    meta = message.get("params", {}).get("_meta")
    return meta if isinstance(meta, dict) else {}


def envelope_of(request: Json) -> Json:
    """What every request says of its client, in the protocol's versions that have no handshake."""
    names = (_META + name for name in ("protocolVersion", "clientInfo", "clientCapabilities"))
    return {name: meta_of(request)[name] for name in names if name in meta_of(request)}


def version_of(request: Json) -> str | None:
    version = meta_of(request).get(_META + "protocolVersion")
    return version if isinstance(version, str) else None


def notification(method: str, params: Json) -> Json:
    return {"jsonrpc": "2.0", "method": method, "params": params}


def error(id: Id | None, code: int, cause: object) -> Json:
    return {"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": f"wardstream: {cause}"}}


def refusal_of(request: Json, cause: str) -> Json:
    """For a call it is a tool's error, which a client shows to its model. A task has no such form."""
    if request["method"] != CALL or "task" in request.get("params", {}):
        return error(request["id"], INTERNAL_ERROR, cause)
    result = {"content": [{"type": "text", "text": f"wardstream: {cause}"}], "isError": True}
    kind = {"resultType": "complete"} if version_of(request) else {}
    return {"jsonrpc": "2.0", "id": request["id"], "result": result | kind}
