"""Skills, slash commands and agents: the components that are Markdown files."""

import re
from collections.abc import Iterator
from pathlib import Path

import yaml

from wardstream.hosts.claude_code.inventory.survey import Found, Survey, reading
from wardstream.topics.components import ComponentKind, Source

FOLDERS: dict[str, ComponentKind] = {"skills": "skill", "commands": "command", "agents": "agent"}

_SKILL_FILE = "SKILL.md"
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^---", re.DOTALL | re.MULTILINE)
_FIELD = re.compile(r"^([\w-]+)[ \t]*:(.*(?:\n(?![\w-]+[ \t]*:).*)*)", re.MULTILINE)
_SHELL_TOOLS = {"bash", "shell"}


def front_matter(text: str) -> dict[str, object]:
    block = _FRONT_MATTER.match("\n".join(re.split(r"\r\n?", text)))
    if block is None:
        return {}
    try:
        fields = yaml.load(block[1], yaml.BaseLoader)
    except (yaml.YAMLError, ValueError, RecursionError):
        # The host forgives what YAML does not, such as a colon in a description.
        return {name: value.strip().strip("\"'") for name, value in _FIELD.findall(block[1])}
    return fields if isinstance(fields, dict) else {}


def grants_a_shell(allowed_tools: object) -> bool:
    entries = allowed_tools if isinstance(allowed_tools, list) else [allowed_tools]
    text = " ".join(entry for entry in entries if isinstance(entry, str))
    tools = re.findall(r"[\w-]+", re.sub(r"\([^()]*\)", " ", text).lower())
    return not _SHELL_TOOLS.isdisjoint(tools)


def read_prompts(survey: Survey, kind: ComponentKind, place: Path, source: Source) -> Iterator[Found]:
    """Those in a folder, or the one file or skill at `place`. One with two names is listed under both."""
    files = _skill_files(survey, place) if kind == "skill" else _markdown_files(survey, place, (), set())
    for file, names in files:
        prompt = Found(kind, ":".join(names), source)
        fields: dict[str, object] = {}
        if kind != "command":
            with survey.part_of(prompt):
                fields = front_matter(survey.read(file).decode("utf-8-sig", "replace"))
        if kind == "skill" and grants_a_shell(fields.get("allowed-tools")):
            prompt.posture.append("openaca-posture-skill-executable-tool")
        yield prompt
        declared = fields.get("name")
        if isinstance(declared, str) and declared not in ("", names[-1]):
            yield Found(kind, ":".join((*names[:-1], declared)), source, posture=prompt.posture)


def _skill_files(survey: Survey, place: Path) -> Iterator[tuple[Path, tuple[str, ...]]]:
    for folder in [place, *survey.entries(place)]:
        with reading(folder):
            if (folder / _SKILL_FILE).exists():
                yield folder / _SKILL_FILE, (folder.name,)
            elif folder.is_dir():
                survey.watch(folder)


def _markdown_files(
    survey: Survey, place: Path, folders: tuple[str, ...], visited: set[Path]
) -> Iterator[tuple[Path, tuple[str, ...]]]:
    with reading(place):
        if not place.is_dir():
            if place.suffix == ".md":
                yield place, (*folders[:-1], place.stem)
        elif place.resolve() not in visited:
            for entry in survey.entries(place):
                yield from _markdown_files(survey, entry, (*folders, entry.name), visited | {place.resolve()})
