"""The two scores at which a text is flagged and blocked."""

from typing import Self

from pydantic import Field, model_validator

from wardstream.topics.validation import Section


class BaseThresholds(Section):
    block: float = Field(0.92, ge=0, le=1)
    flag: float = Field(0.70, ge=0, le=1)

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.flag > self.block:
            raise ValueError(f"flag ({self.flag}) must not be above block ({self.block})")
        return self
