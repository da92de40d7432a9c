"""What the policy says."""

import re
from collections import Counter
from fnmatch import fnmatchcase
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from wardstream.policy.shell.locations import resolve, split
from wardstream.policy.thresholds import BaseThresholds
from wardstream.topics.fields import FilePath, Name
from wardstream.topics.validation import Section


def _absolute(pattern: str) -> str:
    if not pattern.startswith("/"):
        raise ValueError("must start with /, or it would match in any repository that is cloned; spell ~ out")
    if ".." in pattern.split("/") or pattern != pattern.strip():
        raise ValueError("no path that is read matches `..`, or a blank at the end")
    if any("**" in name and name != "**" for name in pattern.split("/")):
        raise ValueError("** stands for whole folders, as in /srv/**/*.md")
    return pattern


def _digest(text: str) -> str:
    if not re.fullmatch("[0-9a-fA-F]{64}", text):
        raise ValueError("must be 64 hex digits, as the verdict's explanation gives them")
    return text.lower()


class Exemption(Section):
    """It covers a text that meets all the conditions which it gives."""

    id: Name
    tool: Name | None = None
    path: Annotated[FilePath, AfterValidator(_absolute)] | None = None
    sha256: Annotated[str, AfterValidator(_digest)] | None = None
    even_if_written: bool = False

    @model_validator(mode="after")
    def _names_something(self) -> Self:
        if (self.tool, self.path, self.sha256) == (None, None, None):
            raise ValueError("give `tool`, `path` or `sha256`")
        if self.even_if_written and self.path is None:
            raise ValueError("`even_if_written` is about a `path`")
        return self

    def covers_path(self, path: str) -> bool:
        """Of a resolved path. A folder covers all that is below it, and `*` stays within one name."""
        if self.path is None:
            return False
        names, reached = split(path), {0}
        for pattern in split(resolve(self.path, "/")):
            if pattern == "**":
                reached = set(range(min(reached, default=len(names) + 1), len(names) + 1))
            else:
                reached = {at + 1 for at in reached if at < len(names) and fnmatchcase(names[at], pattern)}
        return bool(reached)


def with_own_ids(exemptions: list[Exemption]) -> list[Exemption]:
    if twice := [name for name, count in Counter(one.id for one in exemptions).items() if count > 1]:
        raise ValueError(f"the id {twice[0]!r} is given twice")
    return exemptions


class InstructionFiles(BaseThresholds):
    """Such a file gives orders to a model by its nature, so it takes a higher score to raise an alarm."""

    lenient: bool = True
    flag: float = Field(0.90, ge=0, le=1)
    block: float = Field(0.99, ge=0, le=1)
