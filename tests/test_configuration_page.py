"""docs/configuration.md has every key with its true default and an example, and the docs' policies are sound."""

import re
from collections.abc import Iterator
from types import UnionType
from typing import Annotated, Union, get_args, get_origin

import pytest
import yaml
from click.testing import CliRunner
from pydantic import BaseModel
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from tests.support.deployments import ROOT
from wardstream.cli.group import wardstream
from wardstream.config import Config, parse_config

PAGE = ROOT / "docs" / "configuration.md"
ROWS = re.findall(r"(?m)^\| `([^`]+)` \| (required|`[^`]+`) \| \S", PAGE.read_text())


def examples_in(page):
    return re.findall(r"(?ms)^ *```yaml\n(.*?)^ *```", page.read_text())


def is_section(kind):
    return isinstance(kind, type) and issubclass(kind, BaseModel)


def keys_of(kind, path="") -> Iterator[tuple[str, FieldInfo]]:
    """Spelt as on the page. A section that is always there has no row, but its keys do."""
    origin, inner = get_origin(kind), get_args(kind)
    if origin is list:
        yield from keys_of(inner[0], f"{path}[]")
    elif origin is dict:
        yield from keys_of(inner[1], f"{path}.NAME")
    elif origin in (Annotated, Union, UnionType):
        for member in inner:
            yield from keys_of(member, path)
    elif is_section(kind):
        for name, field in kind.model_fields.items():
            key = f"{path}.{name}".lstrip(".")
            if not is_section(field.annotation):
                yield key, field
            yield from keys_of(field.annotation, key)


def keys_written_in(value, path="") -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            yield from keys_written_in(item, f"{path}[]")
    elif isinstance(value, dict):
        for item in value.values():
            yield from keys_written_in(item, f"{path}.NAME")
    elif isinstance(value, BaseModel):
        for name in value.model_fields_set:
            key = f"{path}.{name}".lstrip(".")
            yield key
            yield from keys_written_in(getattr(value, name), key)


# Below these, a section has the top level's keys, which have their rows there.
AS_AT_THE_TOP = re.compile(r"agents\.NAME\.(?:tools\.|rules\[|action_gating\.)")
KEYS = {key: field for key, field in keys_of(Config) if not AS_AT_THE_TOP.match(key)}
EXAMPLES = {
    f"{page.name}-{number}": example
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    for number, example in enumerate(examples_in(page), 1)
}


def test_every_key_has_one_row_and_no_row_is_left_over():
    assert sorted(key for key, _ in ROWS) == sorted(KEYS)


def test_every_stated_default_is_the_real_one():
    stated = {key: cell if cell == "required" else yaml.safe_load(cell.strip("`")) for key, cell in ROWS}
    assert stated == {
        key: "required"
        if field.is_required()
        else to_jsonable_python(field.get_default(call_default_factory=True))
        for key, field in KEYS.items()
    }


def test_every_key_is_in_an_example():
    shown = {key for example in examples_in(PAGE) for key in keys_written_in(parse_config(example.encode()))}
    assert sorted(KEYS.keys() - shown) == []


@pytest.fixture
def complaints(tmp_path, caplog):
    """All that `policy check` says of a text, but for the line that it is valid."""

    def check(text):
        file = tmp_path / "example.yaml"
        file.write_text(text)
        ran = CliRunner().invoke(wardstream, ["policy", "check", str(file)], catch_exceptions=False)
        return [line for line in ran.output.splitlines() if " is valid: " not in line] + caplog.messages

    return check


@pytest.mark.parametrize("name", EXAMPLES)
def test_every_example_in_the_docs_passes_the_policy_check_with_no_warning(name, complaints):
    assert complaints(EXAMPLES[name]) == []


def test_a_warning_would_be_seen(complaints):
    assert "Bash" in "\n".join(complaints("rules: [{id: a, outcome: block, tool: bash}]"))
