"""Our entries in Claude Code's settings file, with all else in it left as it is."""

import json
import re
import shlex
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from wardstream.errors import WardstreamError
from wardstream.home import write_private
from wardstream.hosts.claude_code.environment import config_root
from wardstream.hosts.claude_code.events import BEFORE_CALL, KINDS
from wardstream.hosts.claude_code.host import HOST
from wardstream.hosts.claude_code.last_resort import last_answer
from wardstream.hosts.hook.host import CALL, COMMAND, HOST_MARGIN_SECONDS, RESULT, START
from wardstream.hosts.hook.installing import AS_A_MODULE
from wardstream.hosts.hook.options import Options
from wardstream.topics.encoding import Json

PLACES = ("user", "project", "local")
_LAST_RESORT = re.compile(r""" \|\| echo '\{"systemMessage": "wardstream: [^']*'$""")


def settings_path(place: str, project: Path) -> Path:
    if place == "user":
        return Path(config_root(), "settings.json")
    return project / ".claude" / ("settings.json" if place == "project" else "settings.local.json")


def hook_entries(program: Sequence[str], options: Options) -> Json:
    """The `hooks` section that runs the hook with these flags."""
    command, holds = shlex.join([*program, "hook", *options.arguments]), options.on_failure != "continue"
    entries = {}
    for event, kind in KINDS.items():
        if options.send == "selectors" and kind not in (START, COMMAND, CALL):
            continue
        handler = {
            "type": "command",
            "command": command + f" || echo {shlex.quote(last_answer(event))}" * holds,
            "timeout": round(options.patience(kind) + HOST_MARGIN_SECONDS),
        }
        if holds and kind == CALL:
            handler["onFailure"] = "block"  # For when the hook hangs before it can keep its own time.
        entries[event] = [({"matcher": "*"} if kind in (CALL, RESULT) else {}) | {"hooks": [handler]}]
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
        return Options(HOST, words[words.index(HOST.name) :])
    return Options(HOST, [HOST.name])


def installed_options(project: Path) -> Options:
    """The flags of the installed hook, so that status and refresh see what it sees."""
    for place in reversed(PLACES):
        options = options_in(settings_path(place, project))
        if len(options.arguments) > 1:
            break
    return options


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
    is_our_program = is_our_script or program[2:] == AS_A_MODULE
    return words if is_our_program and words[len(program) + 1 : len(program) + 2] == [HOST.name] else None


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
    handlers = (one for group in settings["hooks"].get(BEFORE_CALL, ()) for one in group.get("hooks", ()))
    return any(_our_words(one) and one.get("onFailure") != "block" for one in handlers)


def can_start(words: Sequence[str]) -> bool:
    return shutil.which(words[0]) is not None
