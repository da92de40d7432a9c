"""What a migration does with each table, as a chain's agents are shared out among new chains."""

from collections.abc import Callable
from enum import Enum, auto
from typing import Any

from wardstream.policy.state.layers import Table
from wardstream.policy.state.tables import Tables


class Carried(Enum):
    WITH_ITS_AGENT = auto()
    """A row that is keyed by no agent goes to every chain."""
    EVERYWHERE = auto()


CARRIED = {
    "subjects": Carried.WITH_ITS_AGENT,
    "contacts": Carried.WITH_ITS_AGENT,
    "sessions": Carried.WITH_ITS_AGENT,
    "approvals": Carried.WITH_ITS_AGENT,
    "rules": Carried.WITH_ITS_AGENT,
    "receivers": Carried.WITH_ITS_AGENT,
    "offers": Carried.WITH_ITS_AGENT,
    "rates": Carried.WITH_ITS_AGENT,
    "origins": Carried.WITH_ITS_AGENT,
    "scripts": Carried.WITH_ITS_AGENT,
    "evidence": Carried.WITH_ITS_AGENT,
    "tools": Carried.WITH_ITS_AGENT,
    "facts": Carried.WITH_ITS_AGENT,
    "histories": Carried.WITH_ITS_AGENT,
    "legal_holds": Carried.EVERYWHERE,
}
"""Rows are copied as they are. So none may name a place in its log, but for a pending prompt, which expires first."""


def carried_tables(tables: Tables, is_here: Callable[[str], bool]) -> Tables:
    """For the chain whose agents `is_here` picks. It keeps the secret, or no digest in a row would match again."""

    def is_carried(name: str, agent_id: str) -> bool:
        return not agent_id or is_here(agent_id) or CARRIED[name] is Carried.EVERYWHERE

    def share_of(name: str, table: Table[Any]) -> Table[Any]:
        share = table.copy()
        share.rewrite(lambda key, row: row if is_carried(name, key[0]) else None)
        return share

    carried = Tables()
    carried.secret = tables.secret
    for agent_id, change in tables.small_rows():
        if is_carried(change["table"], agent_id):
            carried.apply(agent_id, change)
    for name, table in tables.large().items():
        setattr(carried, name, share_of(name, table))
    return carried
