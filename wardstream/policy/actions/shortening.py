"""What is kept of a large value: its start, its length and its digest."""

import hashlib
import re
from collections.abc import Callable, Iterable
from itertools import accumulate, takewhile
from typing import Any

from wardstream.policy.actions.arguments import KEY_KEPT, Path
from wardstream.topics.encoding import Json, json_digest, to_json, utf8

TEXT_KEPT = 1024
JUDGED_TEXT_KEPT = 4096
"""Of a command, a path, a receiver or a target, which say what the call did."""
ROOM = 4096
JUDGED_ROOM = 16_384
"""In bytes of JSON, for all such arguments together."""

_NOTE_LENGTH = 100
_LARGE_PARTS_KEPT = 8
_OVERRUN = 4
"""A text is not cut twice, and JSON takes up to twelve bytes for a character, so a few texts may overrun the room."""
_HEREDOC = re.compile(r"""(?<!<)<<-?[ \t]?\\?["']?([\w.-]{1,64}+)[^\n]{0,1024}+\n""")


def shortened(text: str, snippet: int) -> str:
    return text if len(text) <= max(TEXT_KEPT, snippet + _NOTE_LENGTH) else text[:snippet] + _note_on(text)


def shortened_arguments(arguments: Json, snippet: int, is_judged: Callable[[Path], bool]) -> Json:
    """For those whose JSON is longer than `TEXT_KEPT`."""
    judged_names: set[str | None] = set()

    def with_short_texts(value: Any, path: Path) -> Any:
        if isinstance(value, dict):
            return {
                shortened(key, snippet): with_short_texts(child, (*path, key[:KEY_KEPT]))
                for key, child in value.items()
            }
        if isinstance(value, list):
            within = (*path, None)
            return [with_short_texts(child, within) for child in value]
        if is_judged(path):
            judged_names.add(path[0])
            return _short_command(value, snippet) if isinstance(value, str) else value
        return shortened(value, snippet) if isinstance(value, str) else value

    short = with_short_texts(arguments, ())
    judged = _fitted({name: short[name] for name in short if name in judged_names}, JUDGED_ROOM)
    others = _fitted(
        {name: short[name] for name in short if name not in judged_names}, max(ROOM, 2 * snippet)
    )
    kept: Json = judged | others
    return {name: kept[name] for name in short if name in kept} | kept


def _note_on(text: str) -> str:
    return f"\u2026 [{len(text):,} characters, sha256:{hashlib.sha256(utf8(text)).hexdigest()}]"


def _short_command(command: str, snippet: int) -> str:
    if len(command) <= JUDGED_TEXT_KEPT:
        return command
    parts, done = [], 0
    while opening := _HEREDOC.search(command, done):
        end = command.find(f"\n{opening[1]}", opening.end() - 1)
        if end < 0:
            break
        end = max(end, opening.end())
        parts += [command[done : opening.end()], shortened(command[opening.end() : end], snippet)]
        done = end
    short = "".join(parts) + command[done:]
    if len(short) <= JUDGED_TEXT_KEPT:
        return short
    # Its end says where a long text went.
    return f"{short[: TEXT_KEPT // 2]}{_note_on(command)} \u2026{short[-TEXT_KEPT // 2 :]}"


def _fitted(value: Any, room: int) -> Any:
    """A list keeps its first items, and a mapping its smallest."""
    if not isinstance(value, dict | list) or len(to_json(value)) <= room:
        return value
    if isinstance(value, list):
        count = _how_many_fit((len(to_json(item)) for item in value), room)
        return [*value[:count], _note_on_rest(value[count:])]
    sizes = {key: len(to_json([key, child])) for key, child in value.items()}
    by_size = sorted(sizes, key=sizes.__getitem__)
    count = _how_many_fit([sizes[key] for key in by_size], room // 2)
    small, large = set(by_size[:count]), by_size[count:]
    share = room // 2 // max(len(large), 1)
    if len(large) <= _LARGE_PARTS_KEPT and share > _NOTE_LENGTH:
        shared = {key: child if key in small else _fitted(child, share) for key, child in value.items()}
        if len(to_json(shared)) <= _OVERRUN * room:
            return shared
    kept = {key: child for key, child in value.items() if key in small}
    return kept | {_note_on_rest({key: value[key] for key in large}): None}


def _how_many_fit(sizes: Iterable[int], room: int) -> int:
    return sum(1 for _ in takewhile(lambda total: total <= room, accumulate(size + 1 for size in sizes)))


def _note_on_rest(rest: list[Any] | Json) -> str:
    return f"\u2026 [{len(rest):,} more, sha256:{json_digest(rest)}]"
