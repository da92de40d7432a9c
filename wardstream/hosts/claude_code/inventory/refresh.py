"""A refresh from Claude Code's installation. The hook starts this as a process, and does not wait."""

import sys
from contextlib import suppress
from pathlib import Path

from filelock import Timeout

from wardstream.hosts.claude_code.environment import claude_json, config_root
from wardstream.hosts.claude_code.host import HOST
from wardstream.hosts.claude_code.inventory.gathering import Evidence, gather
from wardstream.hosts.claude_code.inventory.scope import Scope
from wardstream.hosts.hook.options import Options
from wardstream.hosts.hook.refresh import refresh
from wardstream.hosts.osv.source import AdvisorySource
from wardstream.topics.components import Bundle


def gather_project(project: str, advisories: AdvisorySource, previous: Bundle | None) -> Evidence:
    scope = Scope(Path(config_root()), Path(project), Path(claude_json()))
    # With nothing to fall back on, one broken file must not leave every block list unenforced.
    return gather(scope, advisories, previous=previous, allow_partial=previous is None)


if __name__ == "__main__":
    with suppress(Timeout):  # Another refresh of this scope is under way.
        refresh(sys.argv[1], Options(HOST, sys.argv[2:]), gather_project)
