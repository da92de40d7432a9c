"""Whoever adds to the state has to say what a migration does with it."""

from dataclasses import fields

from wardstream.policy.state import rows, tables
from wardstream.policy.state.carrying import CARRIED, carried_tables
from wardstream.streams.decide.partition import ChainStatus, Partition


def test_every_table_has_a_rule():
    assert CARRIED.keys() == tables._ROW_OF_TABLE.keys(), "list it in wardstream/policy/state/carrying.py"


def test_no_new_part_of_the_state_is_inherited_unseen():
    """`inherited` copies a field to each new chain. Add one here once that is right for it."""
    known = """
        head partitions revision tables window next_input tree status clock endings leases
        keys successions revoked checkpoint checkpoint_seq checkpoint_us erasure_seq retained_from_us
        has_expired_any held_times replaced_logs continues successor
    """
    assert {one.name for one in (*fields(Partition), *fields(ChainStatus))} == set(known.split())


def test_a_row_goes_with_its_agent_or_with_none_to_every_chain():
    old = tables.Tables()
    for agent in ("here", "there", ""):
        old.apply(agent, tables.put("s", rows.Session(elevated_by="e")))
    assert [agent for agent, _ in carried_tables(old, "here".__eq__).sessions] == ["here", ""]
