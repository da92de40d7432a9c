"""The operator's rules on agents, tools, sessions and argument values. A rule can only hold a call."""

import operator
import re
import sys
from collections.abc import Callable, Sequence
from decimal import Decimal
from fnmatch import translate
from functools import cached_property
from itertools import product
from typing import Annotated, Any, Literal, Self

import re2
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from wardstream.policy.actions.arguments import Leaf
from wardstream.policy.actions.profiles import KnownActionType, Names, as_list
from wardstream.policy.rules.conditions import checked_condition, compile_condition
from wardstream.policy.rules.expressions import Uses, shape_of, uses_of
from wardstream.topics.fields import Name
from wardstream.topics.validation import Section
from wardstream.topics.verdicts import Trust

Mark = Literal["elevated", "mismatch", "exposed"]

MOST_COUNTED = 1000

_SURROGATE = re.compile("[\ud800-\udfff]")
_PLAIN_NUMBER = re.compile(r"[-+]?(?:\d{1,300}(?:\.\d{0,300})?|\.\d{1,300})(?:[eE][-+]?\d{1,3})?", re.ASCII)
_IS_WITHIN = {"above": operator.gt, "at_least": operator.ge, "below": operator.lt, "at_most": operator.le}
_LOWER = {"above", "at_least"}


def _linear_regex(pattern: str) -> Any:
    options = re2.Options()
    options.dot_nl, options.log_errors, options.never_capture = True, False, True
    try:
        return re2.compile(pattern, options)
    except re2.error as error:
        cause = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else error
        raise ValueError(
            f"not an RE2 expression ({cause}); RE2 has no look-around or back-references"
        ) from None


def _checked_regex(pattern: str) -> str:
    _linear_regex(pattern)
    return pattern


def _scalars(given: object) -> object:
    values = given if isinstance(given, list) else [given]
    if not values or not all(isinstance(value, str | int | float) for value in values):
        raise ValueError("must be a string, a number, true or false, or a list of them")
    return values


def any_glob(patterns: Sequence[str], flags: int = 0) -> Callable[[str], object]:
    return re.compile("|".join(map(translate, patterns)) or "", flags).match


def number_in(value: object) -> Decimal | None:
    """As it was written, with no rounding."""
    if isinstance(value, str):
        return Decimal(value.strip()) if _PLAIN_NUMBER.fullmatch(value.strip()) else None
    if isinstance(value, float):
        return Decimal(repr(value))
    return Decimal(value) if isinstance(value, int) and not isinstance(value, bool) else None


def _exact_bound(given: object) -> object:
    """A float where that loses nothing, so that 5 and 5.0 are one policy."""
    if isinstance(given, bool) or not isinstance(given, int | float) or not abs(given) <= sys.float_info.max:
        raise ValueError("must be a finite number, with no separators or units")
    return float(given) if number_in(float(given)) == number_in(given) else given


Bound = Annotated[int | float, BeforeValidator(_exact_bound)]


class ValueTest(Section):
    """All that is given must hold of one value."""

    equals: Annotated[list[Any], BeforeValidator(_scalars)] | None = None
    glob: Annotated[Names, Field(min_length=1)] | None = None
    regex: Annotated[str, AfterValidator(_checked_regex)] | None = None
    above: Bound | None = None
    at_least: Bound | None = None
    below: Bound | None = None
    at_most: Bound | None = None
    negate: bool = False

    @model_validator(mode="after")
    def _tests_something(self) -> Self:
        if not (self.equals or self.glob or self.regex is not None or self._bounds):
            raise ValueError("give equals, glob, regex, above, at_least, below or at_most")
        for low, high in product(self._bounds.keys() & _LOWER, self._bounds.keys() - _LOWER):
            bounds = self._bounds
            if not (
                _IS_WITHIN[low](bounds[high], bounds[low]) and _IS_WITHIN[high](bounds[low], bounds[high])
            ):
                raise ValueError("no number is within these bounds")
        return self

    def holds_for(self, leaf: Leaf) -> bool:
        if self._bounds:
            number = number_in(leaf.value)
            if number is None:
                return True  # "1.000,00" may be any amount to the tool, so it must not slip under a bound.
            if self._may_be_on_either_side(leaf.value):
                return True
            if not all(_IS_WITHIN[name](number, bound) for name, bound in self._bounds.items()):
                return self.negate
        text = leaf.text.strip()
        holds = (
            (
                self.equals is None
                or text.lower() in self._equal_texts
                or (self._equal_numbers and number_in(leaf.value) in self._equal_numbers)
            )
            and (self.glob is None or self._glob(text))
            and (self.regex is None or self._regex.search(_SURROGATE.sub("\ufffd", leaf.text)))
        )
        return bool(holds) != self.negate

    def _may_be_on_either_side(self, value: object) -> bool:
        """A large number with a point or an exponent was rounded when the request was read."""
        return isinstance(value, float) and abs(value) >= 2**53 and value in map(float, self._bounds.values())

    @cached_property
    def _bounds(self) -> dict[str, Decimal]:
        return {name: bound for name in _IS_WITHIN if (bound := number_in(getattr(self, name))) is not None}

    @cached_property
    def _equal_texts(self) -> frozenset[str]:
        return frozenset(Leaf((), value).text.strip().lower() for value in self.equals or ())

    @cached_property
    def _equal_numbers(self) -> frozenset[Decimal | None]:
        return frozenset(number_in(value) for value in self.equals or () if type(value) in (int, float))

    @cached_property
    def _glob(self) -> Callable[[str], object]:
        return any_glob(self.glob or (), re.IGNORECASE)

    @cached_property
    def _regex(self) -> Any:
        return _linear_regex(self.regex or "")


class RateLimit(Section):
    calls: int | None = Field(None, ge=0, le=MOST_COUNTED)
    sum: Name | None = None
    at_most: Bound | None = None
    seconds: float | None = Field(None, gt=0, le=1e9)
    per: Literal["session", "sender"] = "session"

    @model_validator(mode="after")
    def _limits_something(self) -> Self:
        if (self.sum is None) != (self.at_most is None) or (self.calls is None and self.sum is None):
            raise ValueError("give `calls`, or an argument to `sum` and its `at_most`")
        if self.most < 0:
            raise ValueError("`at_most` must not be negative")
        return self

    @property
    def most(self) -> Decimal:
        return number_in(self.at_most) or Decimal(0)


class ArgumentRule(Section):
    """All that is given must match. Within a list, any one entry will do."""

    id: str = Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._:-]{0,63}$")
    outcome: Literal["prompt", "block"]
    agent: Names = []
    tool: Names = []
    action_type: Annotated[list[KnownActionType], BeforeValidator(as_list)] = []
    trust: Annotated[list[Trust], BeforeValidator(as_list)] = []
    marks: Annotated[list[Mark], BeforeValidator(as_list)] = []
    arguments: dict[str, ValueTest] = {}
    when: Annotated[str, Field(max_length=4096), AfterValidator(checked_condition)] | None = None
    rate_limit: RateLimit | None = None
    advice: Annotated[str, Field(max_length=1000), AfterValidator(str.strip)] | None = None

    @property
    def reads_arguments(self) -> bool:
        return bool(self.arguments) or self.when is not None

    @property
    def goes_by_alarms(self) -> bool:
        """Whether a message's verdict can change what it matches."""
        in_condition = re.search(r"(?<![\w.])(?:marks|trust)\b", shape_of(self.when or "").text)
        return bool(self.trust or {*self.marks} - {"exposed"} or in_condition)

    def renamed(self, rule_id: str) -> "ArgumentRule":
        fields: dict[str, Any] = dict(self) | {"id": rule_id}
        return self.model_construct(**fields)

    @cached_property
    def definition(self) -> str:
        """Without defaults, so that a key added by a later release changes nothing."""
        return repr(self.model_dump(exclude_defaults=True, exclude={"advice"}))

    @cached_property
    def condition(self) -> Any:
        return compile_condition(self.when or "true")

    @cached_property
    def uses(self) -> Uses:
        return uses_of(self.when or "")

    @cached_property
    def covers_agent(self) -> Callable[[str], object]:
        return any_glob(self.agent)

    @cached_property
    def covers_tool(self) -> Callable[[str], object]:
        return any_glob(self.tool)


def with_distinct_ids(rules: list[ArgumentRule]) -> list[ArgumentRule]:
    seen = set()
    for rule in rules:
        if rule.id in seen:
            raise ValueError(f"two rules have the id {rule.id!r}")
        seen.add(rule.id)
    return rules
