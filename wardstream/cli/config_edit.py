"""Changing one value of a configuration file, and not a byte beside it."""

import json
import os
import stat
from contextlib import suppress
from pathlib import Path

import yaml

from wardstream.config import ConfigError, load_yaml, without_clawstrike_root
from wardstream.home import replacing
from wardstream.topics.encoding import Json

_BOM = "\ufeff"


def save_setting(path: Path, section: str, key: str, value: str | None) -> None:
    """The file keeps its owner and mode, since the service may run as another user."""
    before = path.stat() if path.exists() else None
    try:
        text = with_setting(path.read_bytes().decode() if before else "", section, key, value)
    except UnicodeDecodeError:
        raise ConfigError(f"{path} is not UTF-8, so set {section}.{key} in it by hand") from None
    except ConfigError as error:
        raise ConfigError(f"{path}: {error}") from None
    with replacing(path) as file:
        file.write(text)
        if before is not None:
            with suppress(PermissionError):
                os.fchown(file.fileno(), before.st_uid, before.st_gid)
            os.fchmod(file.fileno(), stat.S_IMODE(before.st_mode))


def with_setting(text: str, section: str, key: str, value: str | None) -> str:
    """The edit is read back, and refused unless it changes that value alone."""
    if text.startswith(_BOM):
        return _BOM + with_setting(text[1:], section, key, value)
    expected = _settings(text)
    others = expected.get(section)
    expected[section] = (others if isinstance(others, dict) else {}) | {key: value}
    edited = _edited(text, section, key, json.dumps(value))
    with suppress(ConfigError):
        if _settings(edited) == expected:
            return edited
    raise ConfigError(f"its layout does not allow a safe edit, so set {section}.{key} by hand")


def _settings(text: str) -> Json:
    return without_clawstrike_root(load_yaml(text.encode()))


def _edited(text: str, section: str, key: str, value: str) -> str:
    root = yaml.compose(text, yaml.SafeLoader)
    found = _child(root, section) or _child(_child(root, "clawstrike"), section)
    if old := _child(found, key):
        return _replaced(text, old, value)
    entry = f'"{key}": {value}'
    if found is not None:
        return _replaced(text, found, f"{{{entry}}}")
    if isinstance(root, yaml.MappingNode) and root.flow_style:
        at = root.start_mark.index + 1
        return f'{text[:at]}"{section}": {{{entry}}}{", " if root.value else ""}{text[at:]}'
    at, indent = len(text), ""
    if isinstance(root, yaml.MappingNode):
        at, indent = root.end_mark.index, " " * root.start_mark.column
    newline = "\r\n" if "\r\n" in text else "\n"
    gap = "" if at == 0 else newline if text[at - 1] == "\n" else newline * 2
    return f"{text[:at]}{gap}{indent}{section}:{newline}{indent}  {key}: {value}{newline}{text[at:]}"


def _child(node: yaml.Node | None, name: str) -> yaml.Node | None:
    pairs = node.value if isinstance(node, yaml.MappingNode) else ()
    return next((value for key, value in pairs if key.value == name), None)


def _replaced(text: str, node: yaml.Node, value: str) -> str:
    start = node.start_mark.index
    old = text[start : node.end_mark.index].rstrip()
    # A value that is left out stands right after its colon.
    return f"{text[:start]}{'' if old else ' '}{value}{text[start + len(old) :]}"
