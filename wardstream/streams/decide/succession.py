"""Closing a chain, and opening one that goes on with its state. Each step may be cut short and taken again.

A new chain has one parent, so it can keep the secret that keys that parent's digests. The state reaches it in a
snapshot, and until that is stored the chain gives no verdict.
"""

import time
from dataclasses import replace

from wardstream.ledger.checkpoints import Checkpoint
from wardstream.ledger.keys import Keyring
from wardstream.ledger.log import Damaged, DecisionLog
from wardstream.ledger.records import Head
from wardstream.policy.state.carrying import carried_tables
from wardstream.streams.decide.bodies import expiry_body
from wardstream.streams.decide.kinds.checkpoint import snapshot_body
from wardstream.streams.decide.kinds.genesis import genesis_body
from wardstream.streams.decide.kinds.key_change import key_change_body
from wardstream.streams.decide.kinds.key_revocation import key_revocation_body
from wardstream.streams.decide.kinds.migration import migration_body
from wardstream.streams.decide.kinds.policy import policy_body
from wardstream.streams.decide.partition import Partition
from wardstream.streams.decide.recovery import fold_log
from wardstream.streams.decide.replay_window import EVERY_LINE, Seen, Window
from wardstream.streams.decide.snapshot_binding import binding_of
from wardstream.streams.decide.snapshots import take_snapshot
from wardstream.streams.decide.stage import Decider
from wardstream.streams.decide.writer import Writer
from wardstream.topics.body import Body
from wardstream.topics.encoding import Json
from wardstream.topics.kinds import REFUSAL
from wardstream.topics.names import partition_of_agent
from wardstream.topics.requests import PolicyRequest

_OUT_OF_REACH = -(2**40)


async def close_chain(decider: Decider, successor: Json) -> None:
    """A pending prompt expires, since its id names this chain and its call is in this log."""
    tables = (await decider.settled()).tables
    for agent_id, approval_id, _ in list(tables.pending()):
        await decider.record(expiry_body(agent_id, approval_id, tables))
    await decider.sign_at_stop()
    await decider.record(migration_body(successor))


async def open_successor(
    log: DecisionLog, parent: Partition, policy: PolicyRequest, keyring: Keyring
) -> None:
    """`parent` is closed, and `log` has no snapshot yet."""
    successor, end = parent.status.successor or {}, (await log.bounds())[1]
    await log.keep_secret(parent.tables.secret)
    blank = Head(successor["log_id"], log.chain, time_us=parent.head.time_us)
    partition = Partition(blank, successor["partitions"], clock=parent.clock)
    if end:
        partition = await fold_log(log, partition, end)
    if partition.status.checkpoint or partition.next_input:
        raise Damaged(f"chain {log.chain} of the new log has been in use, and has lost its snapshots")
    end = await _append(
        log, partition, end, _opening(partition, parent, policy, keyring)[partition.head.seq + 1 :]
    )
    partition = inherited(partition, parent)
    snapshot = await take_snapshot(partition)
    # With no signature, which is how `recover` tells a migration that was cut short from a snapshot that is lost.
    await _append(log, partition, end, [snapshot_body(binding_of(snapshot), partition, None)])
    await log.save_snapshot(snapshot, None)


def inherited(opened: Partition, parent: Partition) -> Partition:
    """All is the parent's, but for what names a place in a log or is in the new chain's own records."""
    chain, own = opened.head.chain, opened.status
    status = replace(
        parent.status,
        checkpoint=None,
        checkpoint_seq=0,
        checkpoint_us=own.checkpoint_us,
        erasure_seq=0,
        replaced_logs=[*parent.status.replaced_logs, parent.head.log_id],
        continues=own.continues,
        successor=None,
    )
    return replace(
        parent,
        head=opened.head,
        partitions=opened.partitions,
        revision=opened.revision,
        tables=carried_tables(
            parent.tables, lambda agent: partition_of_agent(agent, opened.partitions) == chain
        ),
        window=_without_replies(parent.window),
        next_input={},
        tree=opened.tree,
        status=status,
        clock=opened.clock,
    )


def _opening(new: Partition, parent: Partition, policy: PolicyRequest, keyring: Keyring) -> list[Body]:
    genesis = genesis_body(new.head.log_id, new.head.chain, [*range(new.partitions)])
    end = Checkpoint(parent.head.log_id, parent.head.chain, parent.tree.size, parent.tree.root())
    genesis.header.continues = [*parent.status.continues, end.link]
    revocations = [key_revocation_body(parent.status.revoked)] if parent.status.revoked else []
    return [genesis, key_change_body(keyring), *revocations, policy_body(policy)]


def _without_replies(window: Window) -> Window:
    """An event that comes again is refused, and not decided twice. A refusal's key is a place in the old topics."""
    carried = Window(dict(window.floors))
    for key, seen in window.entries().items():
        if seen.line not in (REFUSAL, EVERY_LINE):
            carried.remember(key, Seen(_OUT_OF_REACH, seen.sent_us, "", line=seen.line))
    return carried


async def _append(log: DecisionLog, partition: Partition, at: int, bodies: list[Body]) -> int:
    writer = Writer(partition, at, time.time_ns() // 1000)
    for body in bodies:
        writer.append(body)
    await log.append(at, [record.encode() for record in writer.records])
    return writer.next_offset
