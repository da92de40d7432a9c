"""The format of the command table, which is also the `shell:` section of the configuration."""

from collections import Counter
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from wardstream.policy.shell.assessment import ActionType

PathRole = Literal["list", "read", "read_tree", "create", "write", "write_tree", "delete", "delete_tree"]
OptionRole = Literal[PathRole, "text", "directory", "destination", "script", "code"]
OperandRole = Literal[
    PathRole,
    "text",
    "copy",
    "move",
    "link",
    "command",
    "container_command",
    "script",
    "shell",
    "code",
    "query",
    "process",
    "url",
    "transfer",
    "socket",
    "ssh",
    "mail",
    "find",
    "xargs",
    "awk",
    "sed",
    "tar",
    "unzip",
    "dd",
    "cmd",
    "powershell",
    "robocopy",
]
Output = Literal["nothing", "name", "paths", "lines", "content", "decoded", "download", "workspace"]


def _option(text: str) -> str:
    if len(text) < 2 or not text.startswith("-") or " " in text.partition("=")[0]:
        raise ValueError(f"{text!r} is not one option such as -f or --force")
    return text


def _program(text: str) -> str:
    if len(text.split()) != 1 or "/" in text:
        raise ValueError(f"{text!r} is not a program's name: leave out its folder and its subcommand")
    return text


def _phrase(text: str) -> str:
    if not text.strip():
        raise ValueError("it is empty")
    return text


def _protected_path(text: str) -> str:
    if not text.startswith(("/", "~/", "$HOME/", "**/")):
        raise ValueError(f"{text!r} must start with /, ~/ or **/")
    if not text.strip("/*."):
        raise ValueError(f"{text!r} would protect every file")
    return text


Option = Annotated[str, AfterValidator(_option)]
Phrase = Annotated[str, AfterValidator(_phrase)]


class CommandRow(BaseModel):
    """One row of the table. docs/shell.md describes each field."""

    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)

    id: str = Field(pattern=r"^[A-Za-z0-9_.-]{1,64}$")

    programs: list[Annotated[str, AfterValidator(_program)]] = Field(min_length=1)
    subcommands: list[Phrase] = []
    options: list[Option] = []
    arguments: list[Phrase] = []
    min_operands: int = Field(default=0, ge=0)
    unless: list[Option] = []

    action_type: ActionType | None = None
    why: str = Field(default="", max_length=200)
    network: bool = False

    operands: OperandRole | None = None
    skip: int = Field(default=0, ge=0)
    value_options: list[Option] = []
    option_roles: dict[Option, OptionRole] = {}
    prints: Output | None = None

    @model_validator(mode="after")
    def _has_an_effect(self) -> Self:
        effects = (self.action_type, self.operands, self.prints, self.value_options, self.option_roles)
        if not (any(effects) or self.network):
            raise ValueError(f"row {self.id} has no effect: give it an action_type or an operands role")
        if self.skip and self.operands is None:
            raise ValueError(f"row {self.id} has skip but no operands role")
        return self


class ShellPolicy(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)

    commands: list[CommandRow] = []
    protected_paths: list[Annotated[str, AfterValidator(_protected_path)]] = []

    @model_validator(mode="after")
    def _ids_are_distinct(self) -> Self:
        for row_id, count in Counter(row.id for row in self.commands).items():
            if count > 1:
                raise ValueError(f"{count} rows have the id {row_id}")
        return self
