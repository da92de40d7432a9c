"""No hook sees what the model types into a running command. That takes a terminal, which can be switched off."""

import re
import tomllib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from wardstream.home import write_private
from wardstream.topics.encoding import Json

FEATURE = "unified_exec_tty"
_LINE = f"{FEATURE} = false  # By wardstream, whose hook cannot see what is typed into a command.\n"
_TABLE = "\n[features]\n"
_HEADING = r"(?m)^[ \t]*\[[ \t]*features[ \t]*\].*\n"


def are_off(paths: Iterable[Path]) -> bool:
    """The last file that has the setting decides."""
    is_on = True
    for path in paths:
        with suppress(ValueError, TypeError, KeyError):
            is_on = _parsed(_text_of(path))["features"][FEATURE]
    return is_on is False


def switch_off(path: Path) -> bool:
    """False if the user has chosen either way, or if the file has no place for the line."""
    with suppress(ValueError, TypeError):
        text = _text_of(path)
        config = _parsed(text)
        if FEATURE not in (features := config.get("features", {})):
            wanted = config | {"features": features | {FEATURE: False}}
            return _save_first(path, _with_line(text), wanted)
    return False


def restore(path: Path) -> bool:
    with suppress(ValueError, TypeError, KeyError):
        text = _text_of(path)
        config = _parsed(text)
        del config["features"][FEATURE]
        wanted = config if config["features"] else {key: config[key] for key in config if key != "features"}
        left = [text.replace(ours, "") for ours in (_TABLE + _LINE, f"features.{_LINE}", _LINE)]
        return _save_first(path, left, wanted) or _save_first(path, left, config)
    return False


def _with_line(text: str) -> Iterator[str]:
    yield re.sub(_HEADING, lambda heading: heading[0] + _LINE, text, count=1)
    yield text + _TABLE + _LINE
    yield f"features.{_LINE}{text}"


def _save_first(path: Path, texts: Iterable[str], wanted: Json) -> bool:
    """Of those that mean just what is wanted, so that nothing else of the user's can change."""
    for text in texts:
        with suppress(ValueError):
            if _parsed(text) == wanted:
                mode = path.stat().st_mode if path.exists() else 0o600
                write_private(path, text)
                path.chmod(mode)
                return True
    return False


def _text_of(path: Path) -> str:
    return path.read_bytes().decode() if path.exists() else ""


def _parsed(text: str) -> Json:
    return tomllib.loads(text.removeprefix("\ufeff"))
