"""Which chains of the archive were migrated from which, by their geneses."""

import json
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from wardstream.ledger.checkpoints import ChainId, Checkpoint
from wardstream.sinks.clickhouse.archive import Archive, ChainEnd


class Stretch(NamedTuple):
    log_id: str
    chain: int
    own_rows: str = "1"
    """In SQL, the rows of this chain that fall to the later one. It may have been split among several."""


class Lineage:
    def __init__(self, archive: Archive) -> None:
        self._counts: dict[ChainId, int] = {}
        self._earlier: dict[ChainId, list[ChainId]] = {}
        for row in archive.query(f"SELECT log_id, chain, header FROM {archive.table} WHERE seq = 0"):
            with suppress(ValueError, KeyError, TypeError, AttributeError):  # `verify` names such a record.
                header, chain = json.loads(row["header"]), (row["log_id"], row["chain"])
                self._counts[chain] = max(len(header["chains"]), 1)
                self._earlier[chain] = [
                    Checkpoint.in_link(one).chain_id for one in header.get("continues", ())
                ]

    def earlier(self, log_id: str, chain: int) -> list[ChainId]:
        """Oldest first."""
        return self._earlier.get((log_id, chain), [])

    def oldest_first(self, ends: Iterable[ChainEnd]) -> list[ChainEnd]:
        return sorted(ends, key=lambda end: len(self.earlier(end.log_id, end.chain)))

    def history_of(self, log_id: str, chain: int) -> list[Stretch]:
        """Where the records of a chain's agents are. Its own stretch comes last."""
        earlier = self.earlier(log_id, chain)
        return [
            *(Stretch(*one, self._falls_to((log_id, chain), one)) for one in earlier),
            Stretch(log_id, chain),
        ]

    def _falls_to(self, later: ChainId, earlier: ChainId) -> str:
        """A record of no agent, or of one that strayed there, falls to the chain with the same number."""
        hashed, old = "kafkaMurmurHash(toString(agent_id))", earlier[1]
        was_at_home = f"agent_id != '' AND {hashed} % {self._counts.get(earlier, 1)} = {old}"
        return f"if({was_at_home}, {hashed} % {self._counts[later]}, {old}) = {later[1]}"
