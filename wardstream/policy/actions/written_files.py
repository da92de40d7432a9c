"""What a call writes, runs and discards, from its commands, its file contents and its tool's name."""

import re
from collections.abc import Sequence
from itertools import chain

from wardstream.policy.actions.arguments import Leaf, pattern_picking
from wardstream.policy.actions.assessments import PATHS_A_CALL
from wardstream.policy.actions.settings import CallSettings
from wardstream.policy.shell import Assessment, Places
from wardstream.policy.shell.instructions import is_instruction_file
from wardstream.policy.shell.traces import Traces
from wardstream.policy.shell.vocabulary import tokens_of
from wardstream.topics.requests import GateRequest

_WHOLE = frozenset({"content", "contents", "file_text", "text"})
_NOT_WRITTEN = re.compile(
    r"old|search|find|description|explanation|instruction|cell_|edit_mode|command", re.IGNORECASE
)
_EDITS = frozenset({"append", "insert", "edit", "patch", "replace", "update"})
_MEMORY = frozenset({"memory", "memories", "remember", "memorize", "memorise", "mem0", "memo"})
_READS = frozenset(
    {"get", "read", "view", "list", "search", "find", "query", "recall", "retrieve", "open", "load"}
)
_CHANGES = frozenset({"add", "create", "write", "save", "store", "set", "put", "delete", "remove", *_EDITS})
_OPERATIONS = frozenset({"command", "action", "operation", "op"})
_TEXTS_A_CALL = 64


def traces_of(
    request: GateRequest, leaves: Sequence[Leaf], found: Sequence[Assessment], settings: CallSettings
) -> Traces:
    each = [*(one.traces for one in found), _of_contents(request, leaves, settings)]
    return Traces(
        tuple(chain.from_iterable(one.written for one in each)),
        tuple(chain.from_iterable(one.copied for one in each)),
        tuple(chain.from_iterable(one.runs for one in each)),
        any(one.discards_work for one in each),
        any(one.changes_instructions for one in each) or _writes_memory(request.tool or "", leaves, settings),
    )


def _of_contents(request: GateRequest, leaves: Sequence[Leaf], settings: CallSettings) -> Traces:
    """Every text beside the path is taken to be written, unless its name says that it is not."""
    if settings.profile is None or not (patterns := settings.profile.writes):
        return Traces()
    paths = [leaf.text for leaf in leaves if pattern_picking(leaf, patterns)][:PATHS_A_CALL]
    others = [leaf for leaf in leaves if not pattern_picking(leaf, patterns)]
    texts = [
        one.text for one in others if isinstance(one.value, str) and not _NOT_WRITTEN.match(one.keys[-1])
    ]
    is_whole = (
        len(paths) == len(others) == 1
        and others[0].keys[-1] in _WHOLE
        and _EDITS.isdisjoint(tokens_of(request.tool or ""))
    )
    if len(paths) * len(texts) > _TEXTS_A_CALL:
        texts = ["\n".join(texts)]
    return settings.analyser.contents(paths, texts, Places(request.workspace, request.cwd), is_whole=is_whole)


def _writes_memory(tool: str, leaves: Sequence[Leaf], settings: CallSettings) -> bool:
    """A memory tool writes unless its name or its operation says that it reads."""
    said = set(tokens_of(tool))
    if settings.profile is not None and settings.profile.is_analysed and _MEMORY.isdisjoint(said):
        return False
    said.update(token for leaf in leaves if leaf.path[0] in _OPERATIONS for token in tokens_of(leaf.text))
    if _MEMORY.isdisjoint(tokens_of(tool)):
        paths = (leaf.text for leaf in leaves if len(leaf.text) < 1024 and "path" in leaf.keys[-1].lower())
        return not _CHANGES.isdisjoint(said) and any(
            is_instruction_file(f"/{path.lstrip('/')}") for path in paths
        )
    return bool(leaves) and (_READS.isdisjoint(said) or not _CHANGES.isdisjoint(said))
