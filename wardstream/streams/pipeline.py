"""What a gateway needs of a runtime, and the requests that span every partition."""

import asyncio
import uuid
from collections.abc import Sequence
from typing import Protocol

from wardstream.errors import Refusal
from wardstream.ledger.log import DecisionLog
from wardstream.policy.document import parse_policy
from wardstream.streams.decide.partition import Partition, meaning_of
from wardstream.topics.encoding import Json
from wardstream.topics.events import Gateway
from wardstream.topics.names import Topic, partition_of_approval
from wardstream.topics.requests import ApprovalQuery, Ping, PolicyRequest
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


async def approval_state(pipeline: Pipeline, approval_id: str, only_agent: str | None) -> Json:
    """To a caller who is bound to one agent, another's prompt does not exist."""
    partition = partition_of_approval(approval_id, len(pipeline.logs))
    fields = {"event_id": uuid.uuid4().hex, "approval_id": approval_id}
    reply = await pipeline.ask(Topic.ACTIONS, ApprovalQuery.kind, fields, partition=partition)
    state: Json = reply["approval"]
    if only_agent not in (None, state["agent_id"]):
        raise Refusal("not_found", "no such approval")
    return state


async def publish_policy(
    pipeline: Pipeline, document: Json, revision: int | None, principal: str | None
) -> int:
    """Put a policy in force everywhere, as `revision` or else the next number. Safe to repeat."""
    digest = meaning_of(parse_policy(document))
    current = await ask_every_partition(pipeline, Topic.CONTROL, Ping.kind, {})
    in_force = {(reply["policy_revision"], reply["policy_meaning"]) for reply in current}
    highest: int = max(number for number, _ in in_force)
    if revision is None:
        revision = highest if in_force == {(highest, digest)} else highest + 1
    elif any(number > revision or (number == revision and other != digest) for number, other in in_force):
        # Checked here too, or a partition that missed the last revision would take this older one.
        raise Refusal("stale_policy", f"revision {revision} is not above revision {highest}, which stays")
    fields = {"revision": revision, "document": document}
    await ask_every_partition(pipeline, Topic.CONTROL, PolicyRequest.kind, fields, principal)
    return revision
