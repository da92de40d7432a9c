"""The one file that a call reads, and the files that it may change."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from wardstream.policy.actions.arguments import Leaf, pattern_picking
from wardstream.policy.actions.profiles import ToolProfile
from wardstream.policy.screens import Screen
from wardstream.policy.shell import Assessment, Places
from wardstream.policy.shell.assessment import CRITICAL
from wardstream.policy.shell.locations import Site, home_length, resolve, site_of, split
from wardstream.policy.shell.values import HOME, SOMEWHERE, clean, has_holes, is_wild
from wardstream.topics import limits

CHANGES_A_CALL = 64
DEEPEST_PATH = 64

STRANGERS_FOLDERS = frozenset(
    ["node_modules", "site-packages", "dist-packages", "vendor", "third_party", "third-party"]
) | {"downloads", "uploads", "attachments", "inbox", "tmp", "temp", ".cache"}

_AGENTS = "claude|codex|gemini|agents?|cursor|windsurf|roo|kilocode|continue|kiro|amazonq|junie|trae|augment|opencode"
_INSTRUCTIONS = re.compile(
    r"/(?:(?:CLAUDE|AGENTS?|GEMINI|QWEN|WARP|CRUSH|CONVENTIONS|SKILL)(?:\.local|\.override)?\.md"
    r"|\.(?:cursorrules|windsurfrules|clinerules|roorules|goosehints)"
    r"|\.github/copilot-instructions\.md|\.junie/guidelines\.md"
    rf"|(?:\.(?:{_AGENTS})/(?:rules|skills|commands|agents|prompts|steering|workflows|output-styles)"
    r"|\.github/(?:instructions|prompts|agents|skills|chatmodes)|\.clinerules)/.+\.mdc?)\Z"
)
_AGENTS_HOME = re.compile(rf"\.(?:{_AGENTS})")
# Past a link, `..` leads elsewhere than its text says. The rest may be a glob, a variable or a URL.
_NOT_ONE_FILE = re.compile(r"(?:\A|/)\.\.(?:/|\Z)|[*?{$\\:\x00-\x1f]|\A\s|\s\Z")
_PRINTS_A_FILE = re.compile(
    r"(?:cat(?: -n)?|nl|(?:head|tail)(?: -n ?\+?\d+| -\d+)?|sed -n '?\d+,\d+p'?) ([\w./~][\w./+@-]*)"
)
_VERSION_CONTROL = "git|gh|glab|hg|svn|jj"
_FETCHES_OR_UNPACKS = "patch|tar|bsdtar|unzip|unrar|7z[az]?|cpio|wget|rsync|scp|degit"
# These put others' files in places that the command does not name.
_BRINGS_FILES = re.compile(
    rf"\b(?:{_VERSION_CONTROL})\b"
    r"[^\n;&|\"']{0,200}?\s(?:clone|pull|checkout(?! -b \S+\s*(?:$|[;&]))|co|"
    r"switch(?! -c \S+\s*(?:$|[;&]))|merge|rebase|cherry-pick|apply|am|restore|reset|"
    r"submodule|worktree|update|download)\b"
    rf"|(?:^|[\s;&|(/])(?:{_FETCHES_OR_UNPACKS})\s"
    r"|\bcurl\b[^\n;&|]{0,2000}?\s(?:-[A-Za-z]{0,8}O|--remote-name)"
)
_BRINGER_SCREEN = Screen(rf"\b(?:{_VERSION_CONTROL}|{_FETCHES_OR_UNPACKS}|curl)\b")
_WRITES_OR_RUNS = frozenset({*CRITICAL, "exec", "spawn", "child_process", "skill_install", "wget"})
_PATH_NAME = re.compile(r"path|file|dir|folder|dest|target|output", re.IGNORECASE)


class FileUse(NamedTuple):
    read: str | None = None
    """Resolved. Only where the call's result is that file and nothing else."""
    reads_instructions: bool = False
    changed: Sequence[str] = ()
    may_change_any: bool = False


NO_FILES = FileUse()


def file_use_of(
    leaves: Sequence[Leaf],
    profile: ToolProfile | None,
    found: Sequence[Assessment],
    types: frozenset[str],
    places: Places,
) -> FileUse:
    site = site_of(places)
    texts = [leaf for leaf in leaves if isinstance(leaf.value, str)]
    commands = [
        one.text for one in texts if profile and profile.shell and pattern_picking(one, [profile.shell])
    ]
    changed = [path for one in found for path in one.changed]
    if found:
        is_unbounded = _brings_files(" ".join(commands)) or (
            bool(commands) and any(one.action_type in CRITICAL for one in found)
        )
    else:
        is_unbounded = not (_WRITES_OR_RUNS | {"file_write", "workspace_write"}).isdisjoint(types)
    if profile is None or not (found or profile.action_type):
        changed += _possible_paths(texts, site)
    is_unbounded |= len(changed) > CHANGES_A_CALL or any(
        has_holes(path.removeprefix(SOMEWHERE).removeprefix(HOME))
        or is_wild(path)
        or path.count("/") > DEEPEST_PATH
        for path in changed
    )
    read = _file_read(texts, commands, profile, site) if profile else None
    return FileUse(
        read,
        read is not None and _holds_instructions(read, site),
        () if is_unbounded else changed,
        is_unbounded,
    )


def _brings_files(command: str) -> bool:
    return not _BRINGER_SCREEN.rules_out(command) and _BRINGS_FILES.search(command) is not None


def _possible_paths(texts: Sequence[Leaf], site: Site) -> Iterator[str]:
    """Of a tool that nothing is known about."""
    named = (leaf.text for leaf in texts if _PATH_NAME.search(leaf.keys[-1]))
    return (resolve(clean(text), site.cwd) for text in named if 0 < len(text) <= limits.PATH_LENGTH)


def _file_read(
    texts: Sequence[Leaf], commands: Sequence[str], profile: ToolProfile, site: Site
) -> str | None:
    if profile.shell:
        printed = _PRINTS_A_FILE.fullmatch(commands[0].strip()) if len(commands) == 1 else None
        paths = [printed[1]] if printed else []
    else:
        paths = (
            [] if profile.destinations else [one.text for one in texts if pattern_picking(one, profile.reads)]
        )
    if len(paths) != 1 or not 0 < len(paths[0]) <= limits.PATH_LENGTH or _NOT_ONE_FILE.search(paths[0]):
        return None
    path = resolve(clean(paths[0]), site.cwd)
    return path if path.count("/") <= DEEPEST_PATH else None


def _holds_instructions(path: str, site: Site) -> bool:
    """The project's own or its user's, and not those of a dependency or a download."""
    root, parts = site.root or site.cwd, split(path)
    in_home = parts[home_length(parts) :] if home_length(parts) else ()
    if path.startswith(f"{root}/"):
        below = split(path[len(root) :])
    elif in_home and _AGENTS_HOME.fullmatch(in_home[0]):
        below = in_home
    else:
        return False
    return STRANGERS_FOLDERS.isdisjoint(map(str.lower, below)) and _INSTRUCTIONS.search(path) is not None
