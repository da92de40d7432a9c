"""What a gateway needs of a runtime, and the requests that span every partition."""

import asyncio
import uuid
from collections.abc import Sequence
from typing import Protocol

from wardstream.errors import Refusal
from wardstream.ledger.log import DecisionLog
from wardstream.streams.decide.partition import Partition
from wardstream.topics.agents import Agents, is_among
from wardstream.topics.encoding import Json
from wardstream.topics.events import Gateway
from wardstream.topics.names import Topic, partition_of_approval
from wardstream.topics.requests import ApprovalQuery
from wardstream.topics.waiters import PromptWaiters


class Pipeline(Protocol):
    prompts: PromptWaiters

    @property
    def logs(self) -> Sequence[DecisionLog]:
        """One for each partition."""

    async def check_state(self) -> None:
        """Raises where the log, its key or its inputs are not as they were left."""

    async def partition(self, chain: int) -> Partition:
        """Its state as the log has it now. Only read it, and only until the next await."""

    async def ask(
        self,
        topic: Topic,
        kind: str,
        fields: Json,
        *,
        principal: str | None = None,
        partition: int | None = None,
        gateway: Gateway | None = None,
    ) -> Json:
        """The reply, once its record is durable. `fields` holds an `event_id` and no nulls."""


async def ask_every_partition(
    pipeline: Pipeline, topic: Topic, kind: str, fields: Json, principal: str | None = None
) -> list[Json]:
    return await asyncio.gather(
        *(
            pipeline.ask(
                topic,
                kind,
                {**fields, "event_id": uuid.uuid4().hex},
                principal=principal,
                partition=log.chain,
            )
            for log in pipeline.logs
        )
    )


async def approval_state(pipeline: Pipeline, approval_id: str, agents: Agents | None) -> Json:
    """To a caller who is bound to some agents, another's prompt does not exist."""
    partition = partition_of_approval(approval_id, len(pipeline.logs))
    fields = {"event_id": uuid.uuid4().hex, "approval_id": approval_id}
    reply = await pipeline.ask(Topic.ACTIONS, ApprovalQuery.kind, fields, partition=partition)
    state: Json = reply["approval"]
    if not is_among(state["agent_id"], agents):
        raise Refusal("not_found", "no such approval")
    return state
