"""A text under rewriting, which can trace any passage back to the original."""

import re
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from io import StringIO


class _Edits:
    """Where one pass replaced text. Arrays, because a MiB can hold half a million edits."""

    def __init__(self) -> None:
        self.old_starts, self.old_ends, self.new_starts, self.new_ends = (array("q") for _ in range(4))

    def start_before(self, start: int) -> int:
        edit = bisect_right(self.new_starts, start) - 1
        if edit < 0:
            return start
        past = start - self.new_ends[edit]
        return self.old_ends[edit] + past if past >= 0 else self.old_starts[edit]

    def end_before(self, end: int) -> int:
        edit = bisect_left(self.new_starts, end) - 1
        return end if edit < 0 else self.old_ends[edit] + max(end - self.new_ends[edit], 0)


class Rewritten:
    """`text` is the current form."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._passes: list[_Edits] = []

    def replace(self, pattern: re.Pattern[str], replacement: Callable[[re.Match[str]], str]) -> None:
        """Rewrite each match, as `re.sub` does."""
        edits, output, copied = _Edits(), StringIO(newline=""), 0
        for match in pattern.finditer(self.text):
            if (new := replacement(match)) == match[0]:
                continue
            output.write(self.text[copied : match.start()])
            copied = match.end()
            edits.old_starts.append(match.start())
            edits.old_ends.append(copied)
            edits.new_starts.append(output.tell())
            output.write(new)
            edits.new_ends.append(output.tell())
        if copied:
            self.text = output.getvalue() + self.text[copied:]
            self._passes.append(edits)

    def original_span(self, start: int, end: int) -> tuple[int, int]:
        """Return the original's offsets for a passage. Part of a replacement stands for all that it replaced."""
        for edits in reversed(self._passes):
            start, end = edits.start_before(start), edits.end_before(end)
        return start, end
