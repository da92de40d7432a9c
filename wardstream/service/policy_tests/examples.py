"""The file of example sessions."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, JsonValue, ValidationError, model_validator

from wardstream.config import ConfigError
from wardstream.config.bare_words import read_as
from wardstream.config.yaml_text import FILE_SIZE, load_yaml
from wardstream.errors import Refusal
from wardstream.policy.flaws import refuse_sure_flaws
from wardstream.sinks.clickhouse.filters import Time
from wardstream.topics.fields import Id, Name
from wardstream.topics.validation import Strict, describe
from wardstream.topics.verdicts import MessageDecision

_Object = dict[str, JsonValue]
_OF_A_CALL = (
    *("arguments", "action_description", "workspace", "cwd", "exposed"),
    *("rule", "advice", "answer", "result", "expect_result"),
)


class Setting(Strict):
    """Who asks, and when. A step takes what it leaves out from its session, and a session from the file."""

    agent_id: Name | None = None
    channel_type: Id | None = None
    source_id: Name | None = None
    caller: _Object | None = None
    at: Time | None = None


class Step(Setting):
    session_id: Id | None = None
    message: str | None = None
    tool: Name | None = None
    action_type: Id | None = None
    arguments: _Object | None = None
    action_description: str | None = None
    workspace: str | None = None
    cwd: str | None = None
    exposed: bool | None = None
    answer: Literal["approve", "deny", "trust_receiver", "always_allow", "always_allow_global"] | None = None
    result: JsonValue = None
    score: Annotated[float, Field(ge=0, le=1)] | None = None

    expect: str | None = None
    rule: Name | None = None
    finding: Name | None = None
    advice: Annotated[str, Field(min_length=1)] | None = None
    expect_result: MessageDecision | None = None

    @model_validator(mode="after")
    def _is_one_thing(self) -> Self:
        is_call = self.tool is not None or self.action_type is not None
        if is_call == (self.message is not None):
            raise ValueError("a step is either a `message`, or a call with `tool` or `action_type`")
        if not is_call and (key := next((key for key in _OF_A_CALL if key in self.model_fields_set), None)):
            raise ValueError(f"`{key}` belongs to a call, and this is a message")
        verdicts = ("allow", "prompt_user", "block") if is_call else ("pass", "flag", "block")
        if self.expect not in (None, *verdicts):
            raise ValueError(f"`expect` must be one of {', '.join(verdicts)}")
        for key in ("expect", "rule", "finding", "advice", "expect_result"):
            if key in self.model_fields_set and getattr(self, key) is None:
                raise ValueError(f"`{key}` is empty, and so would check nothing")
        if is_call and self.result is None and (self.score is not None or self.expect_result):
            raise ValueError("`score` and `expect_result` need a `result`")
        return self

    @property
    def checks_something(self) -> bool:
        return any((self.expect, self.rule, self.finding, self.advice, self.expect_result))


class Example(Setting):
    name: Name
    steps: list[Step]

    @model_validator(mode="after")
    def _checks_something(self) -> Self:
        if not any(step.checks_something for step in self.steps):
            raise ValueError("no step has `expect`, so it could not fail")
        return self


class Examples(Setting):
    policy: Name | None = None
    tools: list[_Object] = []
    sessions: Annotated[list[Example], Field(min_length=1)]


def read_examples(path: Path) -> Examples:
    try:
        with path.open("rb") as file:
            settled, slips = read_as(Examples, load_yaml(file.read(FILE_SIZE + 1)))
        refuse_sure_flaws(slips)
        return Examples.model_validate(settled)
    except OSError as error:
        raise ConfigError(f"cannot read {path}: {error.strerror}") from None
    except ValidationError as error:
        raise ConfigError(f"{path}: {describe(error, Examples)}") from None
    except Refusal as refusal:
        raise ConfigError(f"{path}: {refusal.message}") from None
    except ConfigError as error:
        raise ConfigError(f"{path}: {error}") from None
