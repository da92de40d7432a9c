"""Putting a policy in force on every partition, while others may be doing the same.

The first partition puts publications in order: it takes one only on top of the revision that it was made from. So
whichever revision comes last on any other partition holds all that came before.
"""

import asyncio
import uuid
from contextlib import suppress
from typing import NamedTuple

from wardstream.errors import Refusal
from wardstream.policy.document import Policy, parse_policy
from wardstream.policy.teams import combined
from wardstream.streams.decide.partition import meaning_of
from wardstream.streams.pipeline import Pipeline, ask_every_partition
from wardstream.topics.agents import Agents
from wardstream.topics.encoding import Json
from wardstream.topics.names import Topic
from wardstream.topics.requests import Ping, PolicyRequest

TRIES = 32


class Published(NamedTuple):
    revision: int
    notes: list[str]


class _Overtaken(Exception):
    """Another revision came first."""


async def policy_in_force(pipeline: Pipeline) -> tuple[int, Policy]:
    if (revision := (await pipeline.partition(0)).revision) is None:
        raise Refusal("no_policy", "there is no policy yet: run `wardstream policy publish`")
    return revision.number, revision.policy


async def publish_policy(
    pipeline: Pipeline,
    document: Json,
    revision: int | None,
    principal: str | None,
    team: Agents | None = None,
) -> Published:
    """As `revision`, or else the next number. Safe to repeat."""
    for _ in range(TRIES):
        with suppress(_Overtaken):
            return await _try_to_publish(pipeline, document, revision, principal, team)
    raise Refusal("stale_policy", f"{TRIES} other publications came first; try again")


async def _try_to_publish(
    pipeline: Pipeline, document: Json, revision: int | None, principal: str | None, team: Agents | None
) -> Published:
    current = await ask_every_partition(pipeline, Topic.CONTROL, Ping.kind, {})
    replaces, before = current[0]["policy_revision"], Policy()
    if team is not None or current[0].get("has_team_sections"):  # On Kafka this folds the partition's log.
        number, before = await policy_in_force(pipeline)
        if number != replaces:
            raise _Overtaken
    document, notes = await asyncio.to_thread(combined, document, before, team, principal)
    revision = _number_for(
        await asyncio.to_thread(lambda: meaning_of(parse_policy(document))), revision, current
    )

    async def is_taken(chain: int, **condition: int) -> bool:
        fields = {"event_id": uuid.uuid4().hex, "revision": revision, "document": document, **condition}
        try:
            await pipeline.ask(
                Topic.CONTROL, PolicyRequest.kind, fields, principal=principal, partition=chain
            )
        except Refusal as refusal:
            if refusal.code != "stale_policy":
                raise
            return False
        return True

    if not await is_taken(0, replaces=replaces):
        raise _Overtaken
    await asyncio.gather(*(is_taken(log.chain) for log in pipeline.logs[1:]))
    return Published(revision, notes)


def _number_for(meaning: str, wanted: int | None, pings: list[Json]) -> int:
    in_force = {(reply["policy_revision"], reply["policy_meaning"]) for reply in pings}
    highest: int = max(number for number, _ in in_force)
    if wanted is None:
        return highest if in_force == {(highest, meaning)} else highest + 1
    if any(number > wanted or (number == wanted and other != meaning) for number, other in in_force):
        # Checked here too, or a partition that missed the last revision would take this older one.
        raise Refusal("stale_policy", f"revision {wanted} is not above revision {highest}, which stays")
    return wanted
