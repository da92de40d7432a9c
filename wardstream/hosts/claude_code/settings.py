"""Our entries in Claude Code's settings file, with all else in it left as it is."""

import json
import shlex
import shutil
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from wardstream.errors import WardstreamError
from wardstream.home import write_private
from wardstream.hosts.claude_code import protocol
from wardstream.hosts.claude_code.options import Options
from wardstream.hosts.claude_code.scope import config_root
from wardstream.topics.encoding import Json

PLACES = ("user", "project", "local")
_AS_A_MODULE = ["-P", "-m", "wardstream"]
_SELECTOR_EVENTS = (protocol.START, protocol.EXPANSION, protocol.CALL)
_TOOL_EVENTS = (protocol.CALL, protocol.RESULT, protocol.FAILURE)


def settings_path(place: str, project: Path) -> Path:
    if place == "user":
        return Path(config_root(), "settings.json")
    return project / ".claude" / ("settings.json" if place == "project" else "settings.local.json")


def own_program() -> list[str]:
    """By its full path, since the host's PATH need not be this shell's."""
    script = Path(sys.executable).with_name("wardstream")
    return [str(script)] if script.exists() else [sys.executable, *_AS_A_MODULE]


def hook_entries(program: Sequence[str], flags: Sequence[str]) -> Json:
    """The `hooks` section that runs the hook with these flags."""
    options = Options(["claude-code", *flags])
    entries = {}
    for event in _SELECTOR_EVENTS if options.send == "selectors" else protocol.PATIENCE:
        handler = {
            "type": "command",
            "command": shlex.join([*program, "hook", *options.arguments]),
            "timeout": round(options.patience(protocol.PATIENCE[event]) + protocol.HOST_MARGIN_SECONDS),
        }
        if options.on_failure == "block" and event == protocol.CALL:
            handler["onFailure"] = "block"  # For when the hook cannot even start.
        entries[event] = [({"matcher": "*"} if event in _TOOL_EVENTS else {}) | {"hooks": [handler]}]
    return entries


def read_settings(path: Path) -> Json:
    try:
        data = path.read_bytes() if path.exists() else b""
        settings = json.loads(data) if data.strip() else {}
    except ValueError as error:
        raise WardstreamError(f"{path} is not valid JSON, so it is left alone: {error}") from None
    try:
        list(installed_commands(settings))
    except (AttributeError, TypeError):
        raise WardstreamError(
            f"{path} does not have the shape of Claude Code's settings, so it is left alone"
        ) from None
    result: Json = settings
    return result


def installed_commands(settings: Json) -> Iterator[tuple[str, list[str]]]:
    """Each event that runs our hook, with the command's words."""
    for event, groups in (settings.get("hooks") or {}).items():
        for group in groups:
            yield from (
                (event, words) for handler in group.get("hooks", ()) if (words := _our_words(handler))
            )


def options_in(path: Path) -> Options:
    """The flags of the hook in this file, or the defaults."""
    for _, words in installed_commands(read_settings(path)):
        return Options(words[words.index("claude-code") :])
    return Options(["claude-code"])


def _our_words(handler: Json) -> list[str] | None:
    """Only a command that is ours and nothing else. One that the user has built on is the user's."""
    command = handler.get("command")
    if not isinstance(command, str):
        return None
    try:
        words = shlex.split(command)
    except ValueError:
        return None
    if shlex.join(words) != command and any(sign in command for sign in ";&|<>`(\n"):
        return None
    words += handler.get("args", [])
    program = words[: words.index("hook")] if "hook" in words else []
    is_our_program = (len(program) == 1 and Path(program[0]).name == "wardstream") or program[
        1:
    ] == _AS_A_MODULE
    return words if is_our_program and words[len(program) + 1 : len(program) + 2] == ["claude-code"] else None


def replace_hooks(path: Path, entries: Json) -> bool:
    """Take out our old entries and put in these. False if the file needed no change."""
    settings = read_settings(path)
    hooks = {}
    for event, groups in (settings.get("hooks") or {}).items():
        kept = [other for group in groups if (other := _without_ours(group)) is not None]
        if kept or not groups or event in entries:
            hooks[event] = kept
    for event, groups in entries.items():
        hooks[event] = hooks.get(event, []) + groups
    if hooks == (settings.get("hooks") or {}):
        return False
    changed = (
        settings | {"hooks": hooks}
        if hooks
        else {name: value for name, value in settings.items() if name != "hooks"}
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    mode = path.stat().st_mode if path.exists() else 0o644
    # A lone surrogate in the user's own settings has to go back as the escape that it came from.
    text = json.dumps(changed, indent=2, ensure_ascii=False).encode(errors="backslashreplace").decode()
    write_private(path, text + "\n")
    path.chmod(mode)
    return True


def _without_ours(group: Json) -> Json | None:
    handlers = group.get("hooks", [])
    others = [handler for handler in handlers if not _our_words(handler)]
    if len(others) == len(handlers):
        return group
    return group | {"hooks": others} if others else None


def can_start(words: Sequence[str]) -> bool:
    return shutil.which(words[0]) is not None
