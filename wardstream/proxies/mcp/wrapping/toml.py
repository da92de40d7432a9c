"""A TOML file, such as Codex's, changed only where its value changes."""

from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from wardstream.errors import WardstreamError
from wardstream.hosts.jsonc import shared_end

_MARK = "\ufeff"


class TomlFile:
    def __init__(self, text: str) -> None:
        self._mark = _MARK * text.startswith(_MARK)
        try:
            self._document = tomlkit.parse(text.removeprefix(_MARK))
        except TOMLKitError as error:
            raise WardstreamError(str(error)) from None
        self.value = self._document.unwrap()

    def text_with(self, value: Any) -> str:
        _change(self._document, self.value, value)
        return self._mark + self._document.as_string()


def _change(table: Any, old: dict[str, Any], new: dict[str, Any]) -> None:
    for key in old.keys() - new.keys():
        del table[key]
    for key, value in new.items():
        before = old.get(key)
        if isinstance(before, dict) and isinstance(value, dict):
            _change(table[key], before, value)
        elif isinstance(before, list) and isinstance(value, list):
            same = shared_end(before, value)
            for _ in range(len(before) - same):
                del table[key][0]
            for place, item in enumerate(value[: len(value) - same]):
                table[key].insert(place, item)
        elif isinstance(value, dict):
            inline = tomlkit.inline_table()
            inline.update(value)
            table[key] = inline
        elif before != value:
            table[key] = value
