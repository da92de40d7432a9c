"""Whether a call may read outside its workspace.

The answer counts only for strangers, so it errs towards yes: any word that could be such a path counts, whatever
the program would do with it.
"""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from wardstream.policy.actions.arguments import Leaf, pattern_picking
from wardstream.policy.actions.calls import Call
from wardstream.policy.actions.profiles import ToolProfile
from wardstream.policy.screens import Screen
from wardstream.policy.shell import Places
from wardstream.policy.shell.locations import Site, resolve, site_of
from wardstream.policy.shell.values import as_glob, clean
from wardstream.topics import limits
from wardstream.topics.requests import GateRequest

WORDS_A_COMMAND = 2048

_FILE_ACTIONS = frozenset({"file_read", "list_directory", "file_read_sensitive"})
_PATH_NAME = re.compile(r"path|file|dir|folder|glob|root|cwd|^(?:src|source|location|uri)$", re.IGNORECASE)
_COMMAND_NAMES = ("command", "cmd")
_FILE_URL = re.compile(r"(?:view-source:)?file:", re.IGNORECASE)
_WEB_URL = re.compile(r"\bhttps?://[^\s;|&<>()]*+")
_NOT_RESOLVABLE = re.compile(r"^(?:[A-Za-z]:|[$%])|\0")
# Braces can put `..`, `/` or `~` together from parts.
_BRACE_TRICK = re.compile(r"\.\{[^{}\s]{0,64}[{,][./]?[,}]|[{,](?:\.{0,2}[,}][./]|\.\.|[/~])|\.\{\.?[,}]")

_SHELL_PIECE = re.compile(r"""\\.|'[^']*+'?|"(?:\\.|[^"\\])*+"?|[^\\'"]++""", re.DOTALL)
_EXPANSION = re.compile(r"`|\$(?!\?|\{?PWD\b)\S")
_WORKING_FOLDER = re.compile(r"\$\{?PWD\}?")
_QUOTING = re.compile(r"""['"\\]""")
_QUOTED_PATH = re.compile(r"""[(=,\s]['"]([/~.][^'"\s]*+)['"]""")
_WORD = re.compile(r"[^\s;|&<>()\[\]=:,@]++")
_ATTACHED_OPTION = re.compile(r"^-[A-Za-z]++(?=[/~.])")
_PATH_STARTS = ("~", "..", ".?", ".*")
_HARMLESS = re.compile(r"/dev/(?:null|std(?:in|out|err))|/(?:usr/(?:local/)?)?bin/\w[\w.+-]*")
_TELL_WHEN_BARE = "cd|env|set|export|declare"
_ALWAYS_TELL = "printenv|ps|history|locate|mdfind|lsof|getent|journalctl|dmesg|crontab"
_WIDE_OPTION = "--(?:global|system)"
_NEEDS_NO_PATH = re.compile(
    rf"(?:^|[;|&(\n])[ \t]*+(?:(?:{_TELL_WHEN_BARE})(?:[ \t]++-[\w-]*+){{0,4}}[ \t]*+(?:$|[;|&)>\n])"
    rf"|(?:{_ALWAYS_TELL})(?!\S))"
    rf"|(?<!\S){_WIDE_OPTION}(?!\S)"
    r"|\b(?:echo|printf)\b[^|\n]{0,256}+\|[^\n]{0,64}?\bxargs\b"
)
_NO_PATH_SCREEN = Screen(rf"\b(?:{_TELL_WHEN_BARE}|{_ALWAYS_TELL}|xargs)\b|{_WIDE_OPTION}")


def arguments_reaching_out(
    request: GateRequest, call: Call, profile: ToolProfile | None
) -> Iterator[str | None]:
    """Their names, or None where it is the working folder, or a secret that the analyser knows by name."""
    site = site_of(Places(request.workspace, request.cwd))
    texts = (leaf for leaf in call.leaves if isinstance(leaf.value, str))
    yield from (leaf.argument for leaf in texts if _value_reaches_out(leaf, call, profile, site))
    if call.assessment is not None and (call.action_type == "file_read_sensitive" or _is_outside(".", site)):
        yield None


def _value_reaches_out(leaf: Leaf, call: Call, profile: ToolProfile | None, site: Site) -> bool:
    text = leaf.text.strip()
    if profile and profile.shell:
        return bool(pattern_picking(leaf, [profile.shell])) and _command_reaches_out(text, site)
    if url := _FILE_URL.match(text):
        return _is_outside("/" + unquote(text[url.end() :]).lstrip("/"), site)
    if profile and (profile.reads or profile.writes or profile.deletes):
        return bool(pattern_picking(leaf, profile.reads)) and _is_outside(text, site)
    # No profile says which argument is what, so the action's type and the argument's name have to.
    name = leaf.keys[-1]
    reads_files = not _FILE_ACTIONS.isdisjoint(call.types)
    reads = reads_files or "read" in call.types
    if "workspace_exec" in call.types or (reads and name in _COMMAND_NAMES):
        return _command_reaches_out(text, site)
    is_path = reads_files or (reads and _PATH_NAME.search(name) is not None)
    return is_path and not _WEB_URL.match(text) and _is_outside(text, site)


def _command_reaches_out(command: str, site: Site) -> bool:
    pieces = _SHELL_PIECE.findall(command) if "$" in command or "`" in command else ()
    if any(piece[0] not in "'\\" and _EXPANSION.search(piece) for piece in pieces):
        return True
    plain = _WORKING_FOLDER.sub(".", _QUOTING.sub("", command))
    plain = _WEB_URL.sub(" ", plain) if "://" in plain else plain
    if (not _NO_PATH_SCREEN.rules_out(plain) and _NEEDS_NO_PATH.search(plain)) or _BRACE_TRICK.search(plain):
        return True
    # Quotes both join the parts of a word and, in a script given as a string, set a path apart.
    words = {
        *(_ATTACHED_OPTION.sub("", word) if word[0] == "-" else word for word in _WORD.findall(plain)),
        *_QUOTED_PATH.findall(command),
    }
    paths = (
        word
        for word in words
        if ("/" in word or word.startswith(_PATH_STARTS)) and not _HARMLESS.fullmatch(word)
    )
    return len(words) > WORDS_A_COMMAND or any(_is_outside(path, site) for path in paths)


def _is_outside(path: str, site: Site) -> bool:
    path = clean(path).strip().replace("\\", "/")
    if len(path) > limits.PATH_LENGTH or _NOT_RESOLVABLE.search(path) or _BRACE_TRICK.search(path):
        return True
    # With no workspace, the working folder is all that is known to be the agent's.
    root = site.root or site.cwd
    # With a name after it, since `resolve` lets a glob such as `.?` climb only then.
    return root == "/" or not resolve(f"{as_glob(path) or '.'}/x", site.cwd).startswith(f"{root}/")
