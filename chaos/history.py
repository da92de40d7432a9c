"""All that was seen of a run from outside, which is all that the audit goes by."""

import hashlib
import json
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple


class Question(NamedTuple):
    topic: str
    kind: str
    fields: dict
    digest: str
    sent_at: float
    refusal: str | None = None
    """The code that it was made to be refused with."""

    @property
    def key(self) -> tuple[str, str]:
        return self.fields["event_id"], self.digest


class Record(NamedTuple):
    header: dict
    hash: str
    salt: str
    content: str

    @classmethod
    def of(cls, header: str, salt: str, content: str) -> "Record":
        return cls(json.loads(header), hashlib.sha256(b"\x00" + header.encode()).hexdigest(), salt, content)


@dataclass
class History:
    questions: dict[tuple[str, str], Question] = field(default_factory=dict)
    junk: dict[tuple[str, int, int], str] = field(default_factory=dict)
    """The refusal that is due, by topic, partition and offset."""
    replies: list[dict] = field(default_factory=list)
    notices: list[dict] = field(default_factory=list)
    """How each prompt was said to have ended."""
    chains: dict[int, list[Record]] = field(default_factory=lambda: defaultdict(list))
    void: list[Record] = field(default_factory=list)
    archive: list[Record] = field(default_factory=list)
    kept_checkpoints: list[str] = field(default_factory=list)

    def witness(self, partition: int, offset: int, value: bytes) -> None:
        """An entry of `decisions`, read before it can be trimmed. The chain rule is docs/architecture.md's."""
        record, chain = Record.of(*value.decode().split("\n")), self.chains[partition]
        link = (offset, len(chain), chain[-1].hash if chain else "0" * 64)
        is_valid = (record.header["at"], record.header["seq"], record.header["prev"]) == link
        (chain if is_valid else self.void).append(record)
