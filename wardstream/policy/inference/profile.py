"""An inferred profile, and how two of them add up."""

from typing import Literal

from wardstream.policy.actions.matrix import GRAVE_ACTIONS, RISK_ORDER, UNKNOWN_ACTION, risk_of
from wardstream.policy.actions.profiles import ToolProfile
from wardstream.topics import limits

_LISTS = ("destinations", "targets", "reads", "writes", "deletes", "secret")
_CHECKED_LEAST = ("read", "list_directory", "web_browse", "web_navigate", "file_write")


class InferredProfile(ToolProfile):
    action_type: str | None = UNKNOWN_ACTION
    """None only where the analysis of `shell` decides."""
    vouches: Literal[False] = False

    @property
    def is_unclear(self) -> bool:
        return self.action_type == UNKNOWN_ACTION

    @property
    def stays_on_the_machine(self) -> bool:
        return self.is_analysed and self.action_type in (None, "file_read", "list_directory", "file_write")

    @property
    def may_send_anywhere(self) -> bool:
        """Whether an address in any argument may be a receiver, as with no profile."""
        return risk_of(self.action_type or "read") in ("high", "critical") and not self.stays_on_the_machine


UNCLEAR = InferredProfile()


def stricter_type(first: str | None, second: str | None) -> str | None:
    """Among equal risks, the one that more checks follow from, and then the first."""

    def strictness(action_type: str | None) -> tuple[int, ...]:
        if action_type is None:
            return (-1,)
        return (
            RISK_ORDER.index(risk_of(action_type)),
            action_type in GRAVE_ACTIONS,
            action_type not in _CHECKED_LEAST,
            action_type not in (UNKNOWN_ACTION, "read"),
        )

    return max(first, second, key=strictness)


def joined(first: InferredProfile, second: InferredProfile) -> InferredProfile:
    """It checks all that either does."""
    has_two_shells = None not in (first.shell, second.shell) and first.shell != second.shell
    needed = {
        name
        for one in (first, second)
        for name in (*one.destinations, *one.targets)
        if name not in one.optional
    }
    lists = {key: _bounded(key, [*getattr(first, key), *getattr(second, key)]) for key in _LISTS}
    named = {*lists["destinations"], *lists["targets"]}
    return first.model_copy(
        update={
            **lists,
            "action_type": "shell_exec"
            if has_two_shells
            else stricter_type(first.action_type, second.action_type),
            "shell": first.shell or second.shell,
            "optional": [
                name for name in dict.fromkeys([*first.optional, *second.optional]) if name in named - needed
            ],
        }
    )


def _bounded(key: str, patterns: list[str]) -> list[str]:
    """Each is tried on every value of a call, so too many give way to one that picks them all."""
    distinct = list(dict.fromkeys(patterns))
    if key == "secret":
        return distinct[: limits.ARGUMENTS_A_ROLE]
    return distinct if len(distinct) <= limits.ARGUMENTS_A_ROLE else ["*"]
