"""What an `apply_patch` changes, as arguments that a profile can point at."""

import re

# Codex trims a line before it looks for a heading. A line of context that looks like one only adds a path.
_HEADING = re.compile(r"\s*\*\*\* (Add File|Update File|Delete File|Move to):(.*)", re.DOTALL)


def changes_in(patch: str) -> dict[str, object]:
    written: list[str] = []
    deleted, added = [], []
    for line in patch.split("\n"):
        if heading := _HEADING.match(line):
            if heading[1] == "Move to":
                deleted += written[-1:]
            (deleted if heading[1] == "Delete File" else written).append(heading[2].strip())
        elif line.startswith("+"):
            added.append(line[1:].removesuffix("\r"))
    return {"written": written, "deleted": deleted, "added": "\n".join(added)}
