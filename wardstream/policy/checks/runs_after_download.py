"""Code is run in a session that saved a stranger's file without asking. Any program may load that file."""

from collections.abc import Iterator

from wardstream.policy.checks.check import prompt_for
from wardstream.policy.checks.context import CallContext
from wardstream.topics.verdicts import Finding

CAUSES = {
    "runs_after_download": "it runs code, and this session has saved a file from a link that a stranger gave"
}


def find(context: CallContext) -> Iterator[Finding]:
    if context.origins.has_download and "workspace_exec" in context.call.types:
        yield prompt_for("runs_after_download")
