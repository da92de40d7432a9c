"""Changing one value of a configuration file, and not a byte beside it."""

import json
import os
import stat
from contextlib import suppress
from pathlib import Path

from ruamel.yaml.nodes import MappingNode, Node

from wardstream.config.files import without_clawstrike_root
from wardstream.config.yaml_text import ConfigError, load_yaml, new_reader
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
    root = new_reader().compose(text)
    rooted = _entry(root, "clawstrike")
    found = _entry(root, section) or (rooted and _entry(rooted[1], section))
    if found and (old := _entry(found[1], key)):
        return _replaced(text, old, value)
    entry = f'"{key}": {value}'
    if found:
        return _replaced(text, found, f"{{{entry}}}")
    if isinstance(root, MappingNode) and root.flow_style:
        at = root.start_mark.index + 1
        return f'{text[:at]}"{section}": {{{entry}}}{", " if root.value else ""}{text[at:]}'
    at, indent = len(text), ""
    if isinstance(root, MappingNode):
        at, indent = root.end_mark.index, " " * root.start_mark.column
    newline = "\r\n" if "\r\n" in text else "\n"
    gap = "" if at == 0 else newline if text[at - 1] == "\n" else newline * 2
    return f"{text[:at]}{gap}{indent}{section}:{newline}{indent}  {key}: {value}{newline}{text[at:]}"


def _entry(node: Node | None, name: str) -> tuple[Node, Node] | None:
    pairs = node.value if isinstance(node, MappingNode) else ()
    return next(((key, value) for key, value in pairs if key.value == name), None)


def _replaced(text: str, entry: tuple[Node, Node], value: str) -> str:
    key, node = entry
    start = node.start_mark.index
    if old := text[start : node.end_mark.index].rstrip():
        return f"{text[:start]}{value}{text[start + len(old) :]}"
    after_colon = text.find(":", key.end_mark.index) + 1
    return f"{text[:after_colon]} {value}{text[after_colon:]}"
