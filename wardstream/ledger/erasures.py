"""What an erasure record permits. Content that is missing without such a record is a failure."""

from collections.abc import Iterable
from typing import NamedTuple, Self

from wardstream.ledger.records import POLICY
from wardstream.topics.encoding import Json


class Erasure(NamedTuple):
    """It covers only records that come before its own."""

    seq: int
    subjects: frozenset[str]
    before_us: int

    @classmethod
    def in_header(cls, header: Json) -> Self:
        erases = header["erases"]
        return cls(header["seq"], frozenset(erases.get("subjects", ())), int(erases.get("before_us", 0)))

    @classmethod
    def union(cls, erasures: Iterable["Erasure"]) -> Self:
        """Of one chain, where a subject is never used again once it is erased."""
        seqs, subjects, times = zip(*erasures, strict=True)
        return cls(max(seqs), frozenset().union(*subjects), max(times))

    def covers(self, header: Json) -> bool:
        # A policy is kept, since the verdicts that follow it cannot be explained without it.
        has_expired = header["time_us"] < self.before_us and header.get("kind") != POLICY
        return header["seq"] < self.seq and (has_expired or header.get("subject") in self.subjects)


class Unexplained:
    """The blank records of a chain that no erasure covers so far.

    Time never runs backwards, so whatever covers a subject's latest record covers its earlier ones. Only that
    one is kept.
    """

    def __init__(self) -> None:
        self._latest: dict[tuple[str | None, bool], Json] = {}

    def add(self, seq: int, time_us: int, kind: str, subject: str | None) -> None:
        self._latest[subject, kind == POLICY] = {
            "seq": seq,
            "time_us": time_us,
            "kind": kind,
            "subject": subject,
        }

    def explain(self, erasure: Erasure) -> bool:
        """Whether it covered any."""
        suspects = (
            list(self._latest) if erasure.before_us else [(subject, False) for subject in erasure.subjects]
        )
        covered = [key for key in suspects if key in self._latest and erasure.covers(self._latest[key])]
        for key in covered:
            del self._latest[key]
        return bool(covered)

    def first_seq(self) -> int | None:
        return min((header["seq"] for header in self._latest.values()), default=None)
