"""A stranger may be asking to read what lies outside the workspace."""

from collections.abc import Iterator

from wardstream.policy.actions.recorded_calls import NotKept
from wardstream.policy.checks.check import prompt_for
from wardstream.policy.checks.context import CallContext
from wardstream.topics.encoding import Json
from wardstream.topics.verdicts import Finding

CAUSES = {
    "outside_workspace": "{argument} may read a secret or what lies outside the workspace, for a stranger"
}


def find(context: CallContext) -> Iterator[Finding]:
    if _applies(context):
        for argument in _reaching_out(context):
            yield prompt_for("outside_workspace", argument=argument)


def notes(context: CallContext) -> Json:
    return {"reaching_out": _reaching_out(context)} if _applies(context) else {}


def _applies(context: CallContext) -> bool:
    return context.sender.is_stranger or context.sender.doubt == "spoken_to"


def _reaching_out(context: CallContext) -> list[str | None]:
    if not context.notes:
        return list(context.call.reaching_out)
    if "reaching_out" not in context.notes:
        raise NotKept("its asker has become a stranger, and part of its arguments is not kept")
    return list(context.notes["reaching_out"])
