"""What the model reads of a tool's response."""

from __future__ import annotations

from wardstream.hosts.claude_code.answers import is_kind, is_saved_copy
from wardstream.hosts.hook import light

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from wardstream.topics.encoding import Json
    from wardstream.topics.spans import Span

_WRITING_TOOLS = ("Write", "Edit", "MultiEdit", "NotebookEdit")
# A writing tool's response repeats whole files, which the model is not shown.
_UNSHOWN = (
    "originalFile",
    "originalFileContents",
    "original_file",
    "updated_file",
    "content",
    "oldString",
    "newString",
    "structuredPatch",
    "gitDiff",
)
_OWN_NOTES = ("TodoWrite", "TodoRead", "TaskCreate", "TaskUpdate")
_BLOCK_TYPES = ("text", "image", "audio", "resource", "resource_link")
_MEDIA_KEYS = ("data", "source", "file", "stdout", "blob", "image_data")


def error_of(event: Json) -> Json:
    return {"error": str(event.get("error") or "The call failed.")}


def result_of(event: Json) -> object:
    """What the model is about to read: text, or JSON where the fields may vouch for something."""
    shown, response = _shown(event), event.get("tool_response")
    if isinstance(response, dict) and _is_error(response):
        return {"error": "The call failed.", "result": shown}
    return shown


def response_without(event: Json, removed: list[Span]) -> object:
    """The tool's response in its own shape, less those passages of `result_of`. None if that takes nothing out."""
    from wardstream.topics.cuts import cut_json, cuts_in_json, cuts_in_lines

    sent, lines, response = result_of(event), _lines(event), event["tool_response"]
    if isinstance(sent, str):
        cuts = cuts_in_lines([sent] if lines is None else lines, removed)
    else:
        cuts = cuts_in_json(light.dumps(sent, ensure_ascii=False), removed)
        if lines is not None:
            cuts = cuts_in_lines(lines, cuts.get("\n".join(lines), ()))
    if (left := cut_json(response, cuts)) == response:
        return None
    if isinstance(left, dict):
        return {name: value for name, value in left.items() if not is_saved_copy(name)}
    return left


def _shown(event: Json) -> object:
    if (lines := _lines(event)) is not None:
        return "\n".join(lines)
    response = _without_media(event.get("tool_response"))
    return "" if response is None else response


def _lines(event: Json) -> list[str] | None:
    """The strings that are shown, or None where the response is shown as it is."""
    tool, response = event["tool_name"], _without_media(event.get("tool_response"))
    if tool.startswith("mcp__") and not _is_content(response):
        return None
    if tool in _OWN_NOTES:
        return []
    if tool in _WRITING_TOOLS and isinstance(response, dict):
        response = {name: value for name, value in response.items() if name not in _UNSHOWN}
    # The model's own words, handed back, are orders by nature and would raise false alarms.
    its_own = set(_texts(event.get("tool_input")))
    return [text for text in _texts(response) if text and text not in its_own]


def _is_error(response: Json) -> bool:
    return response.get("success") is False or any(
        map(response.get, ("isError", "is_error", "error", "interrupted"))
    )


def _without_media(value: object) -> object:
    if isinstance(value, list):
        return [_without_media(child) for child in value]
    if not isinstance(value, dict):
        return value
    is_media = value.get("type") in ("image", "audio", "pdf") or value.get("isImage") is True
    is_media = is_media or (
        ("mimeType" in value or "media_type" in value) and not {"blob", "image_data"}.isdisjoint(value)
    )
    return {
        name: _without_media(child) for name, child in value.items() if not (is_media and name in _MEDIA_KEYS)
    }


def _is_content(response: object) -> bool:
    """Whether it is MCP's list of content blocks, whose text is often the tool's own JSON."""
    if isinstance(response, dict) and not any(value for name, value in response.items() if name != "content"):
        response = response.get("content")
    if not isinstance(response, list):
        return False
    return all(isinstance(one, dict) and one.get("type") in _BLOCK_TYPES for one in response)


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for child in value:
            yield from _texts(child)
    elif isinstance(value, dict):
        for name, child in value.items():
            if not is_kind(name, child):
                yield from _texts(child)
