"""What a home has lost, by the checks that a start makes."""

from collections.abc import Sequence
from contextlib import AsyncExitStack
from enum import StrEnum

from wardstream.config import Config
from wardstream.errors import WardstreamError
from wardstream.gateway.tokens import Tokens
from wardstream.home import Home
from wardstream.ledger.log import Damaged, DecisionLog, LostState
from wardstream.streams.continuity import check_history, check_key, check_workers_key, has_embedded_log
from wardstream.streams.decide.stage import Decider
from wardstream.streams.embedded.log import SqliteLog
from wardstream.streams.kafka.admin import has_log_topic
from wardstream.streams.kafka.cluster import Cluster
from wardstream.streams.kafka.log import logs_of
from wardstream.streams.signing.notary import KeyFile, Notary

NEVER = 2**62
UNUSABLE_ON_KAFKA = "If the log cannot be mended, set another kafka.topic_prefix and run this again"


class Loss(StrEnum):
    LOG = "log_lost"
    KEY = "key_lost"
    TOKENS = "tokens_lost"


async def existing_logs(home: Home, config: Config, stack: AsyncExitStack) -> Sequence[DecisionLog]:
    if not config.uses_kafka:
        return (
            [await stack.enter_async_context(SqliteLog(home.decision_log))] if has_embedded_log(home) else []
        )
    if not await has_log_topic(config.kafka):
        return []
    return logs_of(await stack.enter_async_context(Cluster.open(config.kafka)))


async def losses_of(home: Home, config: Config) -> list[Loss]:
    """A store that is only busy or away is no loss, and raises."""
    losses, partitions = [], []
    try:
        async with AsyncExitStack() as stack:
            logs = await existing_logs(home, config, stack)
            await check_history(
                home, logs, config.clickhouse, is_on_kafka=config.uses_kafka, is_thorough=True
            )
            partitions = [
                await Decider(log, snapshot_every=NEVER, notary=Notary(home)).settled() for log in logs
            ]
    except (LostState, Damaged) as error:
        if config.uses_kafka and isinstance(error, Damaged):
            raise WardstreamError(f"{error}. {UNUSABLE_ON_KAFKA}") from None
        losses.append(Loss.LOG)
    try:
        KeyFile(home).read()
        if partitions and config.uses_kafka:
            check_workers_key(home, partitions[0].head.log_id)
        elif partitions:
            check_key(home, partitions[0].status)
    except LostState:
        losses.append(Loss.KEY)
    try:
        Tokens(home).grants()
    except LostState:
        losses.append(Loss.TOKENS)
    return losses
