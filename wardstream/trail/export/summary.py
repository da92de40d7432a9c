"""The page that a person reads first in an export. Nothing that an agent wrote is on it."""

import json
from collections import Counter
from collections.abc import Sequence

from wardstream.ledger.checkpoints import Checkpoint
from wardstream.ledger.exports import NO_CONTENT, After
from wardstream.sinks.clickhouse.mentions import NOT_SEARCHED, ONLY_THEIR_OWN
from wardstream.sinks.clickhouse.pages import iso_time
from wardstream.topics.encoding import Json

_WHOLE = "This is the whole trail up to the checkpoints below: verifying it shows that no record is left out."
_AFTER = (
    "This export holds only what came after an earlier one. Verify them together, to show that nothing lies "
    "between them. The SHA-256 of that one's `manifest.json` is:"
)
_FILTERED = (
    "This export is filtered. Verifying it shows that each record here is in the trail, unchanged. "
    "It cannot show that every matching record is here. Erasures that account for blank records are added."
)
_LEFT_OUT = {"source": ONLY_THEIR_OWN, "subject": NOT_SEARCHED}


class Summary:
    def __init__(
        self,
        checkpoints: Sequence[Checkpoint],
        wanted: Json,
        created: str,
        after: After | None,
        *,
        no_content: bool,
    ) -> None:
        self._no_content = no_content
        self._after = after
        self.filter = wanted
        self.created = created
        self.records = 0
        self._checkpoints = checkpoints
        self._kinds: Counter[tuple[str, str]] = Counter()
        self._erased = 0
        self._first_us, self._last_us = 2**62, 0

    def count(self, row: Json) -> None:
        self.records += 1
        self._erased += row["erased"]
        self._kinds[row["kind"], row["decision"]] += 1
        self._first_us, self._last_us = min(self._first_us, row["time"]), max(self._last_us, row["time"])

    def text(self, key: str) -> str:
        period = f", from {iso_time(self._first_us)} to {iso_time(self._last_us)}" if self.records else ""
        log_id = self._checkpoints[-1].log_id
        scope = [_AFTER, "", f"    {self._after.manifest_sha256}", ""] if self._after else []
        scope += [_FILTERED, "", f"    {json.dumps(self.filter)}", ""] if self.filter else []
        lines = [
            "# An export of a wardstream audit trail",
            "",
            f"Made at {self.created} from the log `{log_id}`.",
            f"Records: {self.records:,}{period}. With their content erased: {self._erased:,}.",
            "",
            *(scope or [_WHOLE, ""]),
            *[NO_CONTENT, ""] * self._no_content,
            *(line for name, note in _LEFT_OUT.items() if name in self.filter for line in (note, "")),
            "| Kind | Decision | Records |",
            "|---|---|--:|",
            *(
                f"| {kind} | {decision} | {count:,} |"
                for (kind, decision), count in sorted(self._kinds.items())
            ),
            "",
            "| Chain | Records under its checkpoint | Root |",
            "|---|--:|---|",
            *(f"| {_name(one, log_id)} | {one.size:,} | `{one.root.hex()}` |" for one in self._checkpoints),
            "",
            "## To verify it",
            "",
            "    wardstream verify THIS_FOLDER --key KEY",
            "",
            f"It was signed by the key that begins `{'+'.join(key.split('+')[:2])}`. Get the key from the",
            "operator by another route than this export: whoever could forge these files could forge a key in them.",
            "Keep `checkpoints.txt`. With `--since-checkpoint`, it shows that a later trail extends this one.",
            "",
        ]
        return "\n".join(lines)


def _name(checkpoint: Checkpoint, current_log: str) -> str:
    is_earlier = checkpoint.log_id != current_log
    return f"{checkpoint.chain}" + f" of the earlier log `{checkpoint.log_id}`" * is_earlier
