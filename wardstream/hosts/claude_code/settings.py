"""Our entries in Claude Code's settings file, with all else in it left as it is."""

import json
import re
import shlex
import shutil
import site
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from wardstream.errors import WardstreamError
from wardstream.home import write_private
from wardstream.hosts.claude_code import protocol
from wardstream.hosts.claude_code.last_resort import last_answer
from wardstream.hosts.claude_code.options import Options
from wardstream.hosts.claude_code.scope import config_root
from wardstream.topics.encoding import Json

PLACES = ("user", "project", "local")
_AS_A_MODULE = ["-m", "wardstream"]
_LAST_RESORT = re.compile(r""" \|\| echo '\{"systemMessage": "wardstream: [^']*'$""")
_SELECTOR_EVENTS = (protocol.START, protocol.EXPANSION, protocol.CALL)
_TOOL_EVENTS = (protocol.CALL, protocol.RESULT, protocol.FAILURE)


def settings_path(place: str, project: Path) -> Path:
    if place == "user":
        return Path(config_root(), "settings.json")
    return project / ".claude" / ("settings.json" if place == "project" else "settings.local.json")


def own_program() -> list[str]:
    """By its full path and deaf to PYTHONPATH, since a project's settings can set the host's environment."""
    needs_user_site = site.ENABLE_USER_SITE and site.getusersitepackages() in sys.path
    return [sys.executable, "-EP" if needs_user_site else "-I", *_AS_A_MODULE]


def hook_entries(program: Sequence[str], flags: Sequence[str]) -> Json:
    """The `hooks` section that runs the hook with these flags."""
    options = Options(["claude-code", *flags])
    command, holds = shlex.join([*program, "hook", *options.arguments]), options.on_failure != "continue"
    entries = {}
    for event in _SELECTOR_EVENTS if options.send == "selectors" else protocol.PATIENCE:
        handler = {
            "type": "command",
            "command": command + f" || echo {shlex.quote(last_answer(event))}" * holds,
            "timeout": round(options.patience(protocol.PATIENCE[event]) + protocol.HOST_MARGIN_SECONDS),
        }
        if holds and event == protocol.CALL:
            handler["onFailure"] = "block"  # For when the hook hangs before it can keep its own time.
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
    command = _LAST_RESORT.sub("", command)
    try:
        words = shlex.split(command)
    except ValueError:
        return None
    if shlex.join(words) != command and any(sign in command for sign in ";&|<>`(\n"):
        return None
    words += handler.get("args", [])
    program = words[: words.index("hook")] if "hook" in words else []
    is_our_script = len(program) == 1 and Path(program[0]).name == "wardstream"
    is_our_program = is_our_script or program[2:] == _AS_A_MODULE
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


def is_silent_when_broken(settings: Json) -> bool:
    """Whether our handler for calls lets them all through if the program cannot start."""
    handlers = (one for group in settings["hooks"].get(protocol.CALL, ()) for one in group.get("hooks", ()))
    return any(_our_words(one) and one.get("onFailure") != "block" for one in handlers)


def can_start(words: Sequence[str]) -> bool:
    return shutil.which(words[0]) is not None
