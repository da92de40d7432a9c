"""The items of OpenAI's Responses that are calls, and those that stand in for refused ones."""

import shlex
import uuid

from wardstream.proxies.llm.apis.base import Call, Refused, qualified
from wardstream.proxies.llm.shapes import malformed, object_at, text_at
from wardstream.topics.encoding import Json

_NOTICE_ID = "msg_wardstream_"
_MCP_APPROVAL = "mcp_approval_request"
_RUN_BY_THE_PROVIDER = (
    "web_search_call",
    "file_search_call",
    "code_interpreter_call",
    "image_generation_call",
    "mcp_call",
    "clock_call",
)
_NO_ARGUMENTS = ("type", "id", "call_id", "status", "caller", "created_by", "execution", "environment")
STREAMED = {
    "function_call": ("response.function_call_arguments", "arguments"),
    "custom_tool_call": ("response.custom_tool_call_input", "input"),
}


def is_call(item: Json) -> bool:
    """Whether the client would act on it. A kind of call that is not known here counts."""
    kind = text_at(item, "type")
    if kind in STREAMED or kind == _MCP_APPROVAL:
        return True
    if not kind.endswith("_call") or kind in _RUN_BY_THE_PROVIDER or item.get("execution") == "server":
        return False
    return object_at(item, "environment").get("type") != "container_reference"


def call_of(item: Json) -> Call:
    kind = text_at(item, "type")
    if kind == _MCP_APPROVAL:
        tool = f"mcp__{text_at(item, 'server_label')}__{text_at(item, 'name')}"
    elif kind in STREAMED:
        tool = qualified(text_at(item, "namespace"), text_at(item, "name"))
    else:
        tool = kind.removesuffix("_call")
    arguments = None if item.get("status") == "incomplete" else _arguments_of(kind, item)
    return Call(kind, text_at(item, "call_id") or text_at(item, "id"), tool, arguments)


def _arguments_of(kind: str, item: Json) -> Json | str:
    if kind in ("function_call", _MCP_APPROVAL):
        return text_at(item, "arguments")
    if kind == "custom_tool_call":
        return {"input": text_at(item, "input")}
    if kind == "apply_patch_call":
        return object_at(item, "operation")
    if kind not in ("shell_call", "local_shell_call"):
        return {name: value for name, value in item.items() if name not in _NO_ARGUMENTS}
    # As one `command`, which is what the analyser of shell commands reads.
    action = object_at(item, "action")
    name, join = ("commands", "\n".join) if kind == "shell_call" else ("command", shlex.join)
    if not isinstance(words := action.get(name), list) or not all(isinstance(one, str) for one in words):
        raise malformed(f"`{name}` must be a list of strings")
    return {key: value for key, value in action.items() if value and key not in (name, "type")} | {
        "command": join(words)
    }


def notice_item(notice: str) -> Json:
    content = [{"type": "output_text", "text": notice, "annotations": [], "logprobs": []}]
    ids = {"type": "message", "id": _NOTICE_ID + uuid.uuid4().hex}
    return ids | {"role": "assistant", "status": "completed", "content": content}


def is_notice(item: Json) -> bool:
    return text_at(item, "id").startswith(_NOTICE_ID)


def events_of(finished: Json) -> list[Json]:
    """All of a call's or a notice's events, from the last of them."""
    item = finished["item"]
    begun = item | {"status": "in_progress"} if "status" in item else dict(item)
    middle: list[Json] = []
    if item["type"] in STREAMED:
        prefix, name = STREAMED[item["type"]]
        begun[name], whole = "", text_at(item, name)
        middle = [
            {"type": f"{prefix}.delta", "delta": whole},
            {"type": f"{prefix}.done", name: whole, "name": item.get("name")},
        ]
    elif item["type"] == "message":
        begun["content"], (part,) = [], item["content"]
        steps: list[Json] = [
            {"type": "response.content_part.added", "part": part | {"text": ""}},
            {"type": "response.output_text.delta", "delta": part["text"], "logprobs": []},
            {"type": "response.output_text.done", "text": part["text"], "logprobs": []},
            {"type": "response.content_part.done", "part": part},
        ]
        middle = [step | {"content_index": 0} for step in steps]
    return [
        finished | {"type": "response.output_item.added", "item": begun},
        *(step | {"item_id": item.get("id")} for step in middle),
        finished | {"type": "response.output_item.done"},
    ]


def answer_to(call: Refused) -> Json | None:
    """The provider refuses to go on from a stored call that has no output. A screenshot cannot be made up."""
    if call.kind == _MCP_APPROVAL:
        return {"type": "mcp_approval_response", "approval_request_id": call.id, "approve": False}
    failed = {"stdout": "", "stderr": call.notice, "outcome": {"type": "exit", "exit_code": 1}}
    fields: dict[str, Json] = {
        "function_call": {"output": call.notice},
        "custom_tool_call": {"output": call.notice},
        "local_shell_call": {"output": call.notice},
        "shell_call": {"output": [failed]},
        "apply_patch_call": {"output": call.notice, "status": "failed"},
    }
    if call.kind not in fields:
        return None
    return {"type": f"{call.kind}_output", "call_id": call.id} | fields[call.kind]
