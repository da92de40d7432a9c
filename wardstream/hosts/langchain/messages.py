"""What a model would read of LangChain's messages."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from langchain_core.messages import BaseMessage, ToolMessage, convert_to_messages
from langgraph.types import Command

from wardstream.client.guarding.long_results import as_free_text
from wardstream.client.values.cutting import CannotCut, rebuilt
from wardstream.client.values.plain import text_of
from wardstream.topics.cuts import cuts_in_json, cuts_in_lines, gathered
from wardstream.topics.encoding import Json
from wardstream.topics.spans import Span

_MEDIA = ("image", "image_url", "audio", "input_audio", "video", "file")


def text_of_prompt(message: BaseMessage) -> str:
    """Text inside its attachments is left there, or it would count as the owner's words."""
    return "\n".join(text_of(said, shortest_binary=math.inf) for said in _said_in(message))


def shown_in(message: BaseMessage) -> str:
    """A model's text, joined as a page would join it, with the images that it gives by their URL."""
    images = (block.get("url") for block in message.content_blocks if block["type"] == "image")
    return "".join([message.text, *(f"\n\n![](<{url}>)" for url in images if url)])


def texts_of_output(output: object, call_id: str) -> list[str]:
    """A failure goes as `error`, which vouches for nothing."""
    messages = list(_messages_in(output, call_id))
    text = _as_one_text(messages)
    if not (attached := [rest for message in messages for rest in _attached_to(message)]):
        return [text]
    # Apart, so that a result in JSON still vouches when an image comes with it.
    return [text] * bool(text) + [as_free_text("Attachments", text_of(attached))]


def cut_output(output: Any, call_id: str, text: str, removed: Sequence[Span]) -> Any:
    """`text` is the first of `texts_of_output`. Each message keeps its blocks, its status and its ids."""
    messages = list(_messages_in(output, call_id))
    said = [one for message in messages for one in _said_in(message)]
    texts = list(map(text_of, said))
    if text != _as_one_text(messages):
        raise CannotCut  # It has only attachments, or has changed since its scan.
    if _has_failed(messages):
        removed = cuts_in_json(text, removed)["\n".join(texts)]
    by_text = cuts_in_lines(texts, removed)
    cuts = gathered(
        found
        for one, written in zip(said, texts, strict=True)
        if (spans := by_text.get(written))
        for found in ({written: spans} if isinstance(one, str) else cuts_in_json(written, spans)).items()
    )
    new = rebuilt(output, cuts)
    left = [text_of(one) for message in _messages_in(new, call_id) for one in _said_in(message)]
    if not by_text or not by_text.keys().isdisjoint(left):
        raise CannotCut
    return new


def _as_one_text(messages: Sequence[BaseMessage]) -> str:
    text = "\n".join(text_of(said) for message in messages for said in _said_in(message))
    return text_of({"error": text}) if _has_failed(messages) else text


def _has_failed(messages: Sequence[BaseMessage]) -> bool:
    return any(isinstance(message, ToolMessage) and message.status == "error" for message in messages)


def _messages_in(output: object, call_id: str) -> Iterator[BaseMessage]:
    if isinstance(output, BaseMessage):
        yield output
    elif isinstance(output, list):
        for part in output:
            yield from _messages_in(part, call_id)
    elif isinstance(output, Command):
        for message in _messages_of_update(output.update):
            # A hand-off repeats the history, whose messages have ids and were judged when they came.
            if message.id is None or getattr(message, "tool_call_id", None) == call_id:
                yield message


def _messages_of_update(update: Any) -> Iterator[BaseMessage]:
    """Under any key, since a graph may name its history as it likes."""
    by_key = update if isinstance(update, dict) else getattr(update, "__dict__", {"messages": update or []})
    for key, value in by_key.items():
        values = value if isinstance(value, list) else [value]
        if key == "messages":
            values = convert_to_messages(values)
        yield from (message for message in values if isinstance(message, BaseMessage))


def _said_in(message: BaseMessage) -> Iterator[object]:
    for block in [message.content] if isinstance(message.content, str) else message.content:
        if isinstance(block, str):
            yield block
        elif "text" in block or block.get("type") not in _MEDIA:
            yield block.get("text", block)


def _attached_to(message: BaseMessage) -> Iterator[Json]:
    """All that `_said_in` leaves out. Some providers give a model such blocks as text, whatever their type."""
    for block in message.content if isinstance(message.content, list) else ():
        if isinstance(block, dict) and ("text" in block or block.get("type") in _MEDIA):
            rest = {name: value for name, value in block.items() if name != "text"}
            if rest not in ({}, {"type": "text"}):
                yield rest
