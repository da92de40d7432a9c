"""The words that command lines have in common, and how a word is split into them."""

import re

from wardstream.policy.shell.table import load_table

_TABLE = load_table("words")
_TOKEN = re.compile(r"[A-Z]?[a-z][a-z0-9]*|[A-Z0-9]+(?![a-z])")

DESTROYING = frozenset(_TABLE["destroying"])
REMOVING = frozenset(_TABLE["removing"])
REBUILDING = frozenset(_TABLE["rebuilding"])
UNDOING = frozenset(_TABLE["undoing"])
HARMLESS = frozenset(_TABLE["harmless"])
READING_TEXT = frozenset(_TABLE["reading_text"])
DATABASES = frozenset(_TABLE["databases"])
RESOURCES = frozenset(_TABLE["resources"])
REMOTE = frozenset(_TABLE["remote"])
SCRATCH = frozenset(_TABLE["scratch"])
SKIPPING_QUESTIONS = frozenset(_TABLE["skipping_questions"])
REHEARSING = frozenset(_TABLE["rehearsing"])
NAMING = frozenset(_TABLE["naming"])
LOCAL_PROGRAMS = frozenset(_TABLE["local_programs"])
TASK_RUNNERS = frozenset(_TABLE["task_runners"])
TOOL_VARIABLES: dict[str, str] = _TABLE["tool_variables"]


def tokens_of(word: str) -> list[str]:
    return [token.lower() for token in _TOKEN.findall(word[:80])]


def plain_name(program: str) -> str:
    """Without its folder, its extension and its version."""
    name = program.rpartition("/")[2].lower()
    name = re.sub(r"\.(?:exe|cmd|bat|sh|py|js|rb|php)$", "", name.partition("@")[0] or name)
    return name if name in LOCAL_PROGRAMS else name.rstrip("0123456789.") or name
