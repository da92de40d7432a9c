"""From bytes to plain values, by YAML 1.2. What a word with no quotes stands for is left open."""

from functools import cache
from typing import Any, Self

from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode
from ruamel.yaml.reader import ReaderError
from ruamel.yaml.resolver import VersionedResolver

from wardstream.errors import WardstreamError
from wardstream.topics import limits
from wardstream.topics.encoding import Json

FILE_SIZE = 2 * limits.POLICY_SIZE
VALUES_A_FILE = limits.POLICY_SIZE // 2

_TAG = "tag:yaml.org,2002:"
_HINTS = {
    "escape": "a backslash needs single quotes round the text",
    "alias": "a text that starts with * needs quotes",
}
_INVISIBLE = {"\t": "a tab", "\u00a0": "a no-break space"}


class ConfigError(WardstreamError):
    """The configuration cannot be used."""


class Bare(str):
    """A word with no quotes, as it was typed."""

    value: str | int | float | bool
    """What YAML makes of it."""

    @classmethod
    def of(cls, text: str, value: str | float) -> Self:
        word = cls(text)
        word.value = value
        return word


class _Resolver(VersionedResolver):
    @property
    def processing_version(self) -> tuple[int, int]:
        return 1, 2  # A `%YAML 1.1` line would bring octal numbers back.


class _Constructor(SafeConstructor):
    def construct_document(self, node: Node) -> Any:
        if _checked_size(node) > VALUES_A_FILE:
            raise ConfigError(f"over the limit of {VALUES_A_FILE:,} values, with its aliases written out")
        return super().construct_document(node)

    def construct_object(self, node: Node, deep: bool = False) -> Any:
        if not isinstance(node, ScalarNode):
            return super().construct_object(node, deep)
        kind = str(node.tag).removeprefix(_TAG)
        if node.style == '"' and kind == "str":
            # JSON spells an emoji as two escapes.
            return node.value.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
        if (
            node.style
            or kind == "null"
            or node.ctag != self.resolver.resolve(ScalarNode, node.value, (True, False))
        ):
            return super().construct_object(node, deep)
        is_typed = kind in ("bool", "int", "float") and any(map(str.isalnum, node.value))
        return Bare.of(node.value, super().construct_object(node, deep) if is_typed else node.value)


def _checked_size(root: Node) -> int:
    """Repeated keys are found here, since the library misses them beside `<<` and quotes their values."""

    @cache
    def size(node: Node) -> int:
        if isinstance(node, ScalarNode):
            return 1
        if not isinstance(node, MappingNode):
            return 1 + sum(map(size, node.value))
        seen = set()
        for key in (key for key, _ in node.value if isinstance(key, ScalarNode)):
            if key.value in seen:
                raise MarkedYAMLError(problem=f"{key.value!r} is given twice", problem_mark=key.start_mark)
            seen.add(key.value)
        return 1 + sum(size(key) + size(value) for key, value in node.value)

    return size(root)


def new_reader() -> YAML:
    reader = YAML(typ="safe", pure=True)
    reader.Resolver, reader.Constructor = _Resolver, _Constructor
    return reader


def load_yaml(data: bytes) -> Json:
    if len(data) > FILE_SIZE:
        raise ConfigError(f"over the limit of {FILE_SIZE:,} bytes")
    try:
        settings = new_reader().load(data)
    except MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        raise ConfigError(f"{line}{error.problem or error.context}{_likely_cause(error)}") from None
    except ReaderError as error:
        raise ConfigError(f"not UTF-8 text: {error.reason} at position {error.position}") from None
    except RecursionError:
        raise ConfigError("not valid YAML: it is nested too deeply, or an alias holds itself") from None
    except (ValueError, OverflowError, LookupError, AttributeError, TypeError, AssertionError):
        # The library's own words would quote the value, which may be a password.
        raise ConfigError(
            "not valid YAML: a number, an escape, a `!!` tag or the %YAML line is wrong"
        ) from None
    if not isinstance(settings, dict | None):
        raise ConfigError("must be a mapping of keys to values")
    return settings or {}


def _likely_cause(error: MarkedYAMLError) -> str:
    """The lines are not quoted, since they may hold a password."""
    mark = error.problem_mark
    nearby = "".join((mark.buffer or "")[: mark.pointer + 1].splitlines()[-2:]) if mark else ""
    causes = [
        *(hint for word, hint in _HINTS.items() if word in f"{error.context} {error.problem}"),
        *(f"there is {name} near here" for letter, name in _INVISIBLE.items() if letter in nearby),
    ]
    return f"; {causes[0]}" if causes else ""
