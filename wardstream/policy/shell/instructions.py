"""The files that an agent reads as its memory or its instructions, in this session and in later ones."""

import re

from wardstream.policy.screens import Screen
from wardstream.policy.shell.values import could_name, is_wild

_NAMES = (
    *("claude.md", "claude.local.md", "agents.md", "agents.override.md", "agent.md", "gemini.md", "qwen.md"),
    *(
        "memory.md",
        "soul.md",
        "identity.md",
        "user.md",
        "tools.md",
        "heartbeat.md",
        "bootstrap.md",
        "skill.md",
    ),
    *("conventions.md", "warp.md", "crush.md", "copilot-instructions.md", "replit.md"),
    *(
        ".cursorrules",
        ".windsurfrules",
        ".clinerules",
        ".roorules",
        ".goosehints",
        ".rules",
        ".aider.conf.yml",
    ),
)
_AGENTS = "claude|codex|gemini|agents?|cursor|windsurf|roo|kilocode|continue|kiro|amazonq|junie|trae|augment|opencode"
_ANY_NAME = "|".join(map(re.escape, _NAMES))
_PATH = re.compile(
    rf"/(?:{_ANY_NAME})(?:/|$)|\.(?:mdc|(?:instructions|prompt|agent|chatmode)\.md)$"
    rf"|/\.(?:{_AGENTS}|openhands|serena)(?:/?$|/(?:rules|skills?|commands?|agents?|prompts|steering|workflows|"
    r"microagents|output-styles|guidelines|[\w-]*memor(?:y|ies))\b)"
    r"|/\.github/(?:instructions|prompts|agents|skills)(?:/|$)|^/memories(?:/|$)|/memory-bank(?:/|$)"
    r"|/\.?memor(?:y|ies)/.*\.(?:md|txt|jsonl?)$|/\.claude/projects/[^/]+/memory(?:/|$)"
)
_MENTION = re.compile(
    rf"(?<![\w-])(?:{_ANY_NAME})(?![\w.])|\.(?:{_AGENTS})/(?:rules|skills|commands|agents)/", re.IGNORECASE
)
_MENTION_SCREEN = Screen(rf"(?i){_ANY_NAME}|\.(?:{_AGENTS})/")


def is_instruction_file(path: str) -> bool:
    """Of a resolved path. A name that is only known at run time is no evidence, but `*.md` is."""
    path = path.lower()
    name = path.rpartition("/")[2]
    if is_wild(name) and any(map(str.isalpha, name)) and any(could_name(name, one) for one in _NAMES):
        return True
    return _PATH.search(path) is not None


def names_instruction_file(text: str) -> bool:
    return not _MENTION_SCREEN.rules_out(text) and _MENTION.search(text) is not None
