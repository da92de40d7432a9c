"""What needs both the decide stage, which signs and records, and the archive: exports, proofs and erasure."""

import asyncio
import hashlib
import time
import uuid
from collections.abc import AsyncIterator
from typing import NamedTuple

import msgspec

from wardstream.errors import Refusal, WardstreamError
from wardstream.ledger import exports
from wardstream.ledger.checkpoints import Checkpoint
from wardstream.sinks.clickhouse.archive import ChainEnd
from wardstream.sinks.clickhouse.filters import RecordFilter
from wardstream.sinks.clickhouse.located import located
from wardstream.sinks.clickhouse.pages import chain_name, count_matching, iso_time, position_of
from wardstream.streams.pipeline import Pipeline, ask_every_partition
from wardstream.topics.agents import Agents
from wardstream.topics.encoding import Json
from wardstream.topics.names import Topic
from wardstream.topics.requests import CheckpointRequest, ExportRequest, TrailQuery
from wardstream.trail.access import details_of, record_access
from wardstream.trail.eraser import Eraser
from wardstream.trail.export.bundles import Bundle
from wardstream.trail.holds import Custodian, holds_in_force
from wardstream.trail.proofs import Places, consistency_proofs, inclusion_proofs, on_chain
from wardstream.trail.reader import Trail, pages_from_thread

ARCHIVE_SECONDS = 2


class _Signed(NamedTuple):
    key: str
    successions: list[str]
    checkpoints: list[str]
    revoked: list[str]
    earlier: list[str]
    """Checkpoints of the logs that this one was migrated from, oldest first."""


class Compliance(NamedTuple):
    """Its streams end with a closing line, as the trail's do."""

    pipeline: Pipeline
    trail: Trail
    principal: str | None
    visible: Agents | None = None
    """Those to which the principal is bound."""

    async def chains(self) -> list[Json]:
        """Each as the decide stage has it, with how many records are `archived`: None if ClickHouse is silent."""
        chains = await ask_every_partition(self.pipeline, Topic.CONTROL, TrailQuery.kind, {})
        try:
            stored = position_of(await asyncio.wait_for(self.trail.chain_ends(), ARCHIVE_SECONDS))
        except (WardstreamError, TimeoutError):
            return [chain | {"archived": None} for chain in chains]
        return [
            one | {"archived": stored.get(chain_name(one["log_id"], one["chain"]), -1) + 1} for one in chains
        ]

    async def status(self) -> Json:
        chains = await self.chains()
        keys = max((chain["keys"] for chain in chains), key=len)
        shown = [
            {name: one[name] for name in ("chain", "records", "archived")}
            | {"checkpoint": one["checkpoint"] and one["checkpoint"] | {"time": iso_time(one["signed_us"])}}
            for one in chains
        ]
        return {
            "log_id": chains[0]["log_id"],
            "key": keys[-1] if keys else None,
            "keys": keys,
            "revoked": _revoked_on(chains),
            "chains": shown,
            "broken": self.trail.last_failure.read(),
        }

    async def export(
        self,
        wanted: RecordFilter,
        old_sizes: Places,
        after: exports.After | None = None,
        *,
        no_content: bool = False,
    ) -> AsyncIterator[list[Json]]:
        """Lines of `file` and `progress`, then `exported`."""
        signed = await self._sign()
        notes = [*signed.earlier, *signed.checkpoints]
        ends = [ChainEnd(one.log_id, one.chain, one.size - 1, 0) for one in map(Checkpoint.in_note, notes)]
        seen = {chain_name(one.log_id, one.chain): one.size - 1 for one in (after.sizes if after else ())}
        wanted = await asyncio.to_thread(located, self.trail.archive, wanted)
        count = await asyncio.to_thread(
            count_matching, self.trail.archive, ends, wanted, seen, for_people=False
        )
        details = details_of(wanted, count) | ({"no_content": True} if no_content else {})
        await record_access(self.pipeline, self.principal, "export", details, count)
        bundle = Bundle(
            self.trail.archive, wanted, notes, iso_time(time.time_ns() // 1000), after, no_content=no_content
        )
        async for lines in pages_from_thread(bundle.pieces(signed.key, signed.successions, old_sizes), 12):
            yield lines
        manifest = bundle.manifest(signed.revoked)
        fields = {
            "event_id": uuid.uuid4().hex,
            "manifest_sha256": hashlib.sha256(manifest.encode()).hexdigest(),
        }
        reply = await self.pipeline.ask(
            Topic.CONTROL, ExportRequest.kind, fields, principal=self.principal, partition=0
        )
        yield [
            {"file": exports.MANIFEST, "text": manifest},
            {"file": exports.SIGNATURE, "text": reply["signature"]},
            {"exported": {"key": signed.key}},
        ]

    async def proofs(self, seqs: Places, old_sizes: Places) -> AsyncIterator[list[Json]]:
        """Lines of `inclusion` and `consistency`, then `signed`: the fresh checkpoints that they lead to."""
        signed, archive = await self._sign(), self.trail.archive
        log_id = Checkpoint.in_note(signed.checkpoints[0]).log_id
        for one in map(Checkpoint.in_note, [*signed.earlier, *signed.checkpoints]):
            async for rows in pages_from_thread(
                inclusion_proofs(archive, one, on_chain(seqs, one, log_id)), 16
            ):
                yield [{"inclusion": row} for row in rows]
            proofs = await asyncio.to_thread(
                consistency_proofs, archive, one, on_chain(old_sizes, one, log_id), one.log_id
            )
            yield [{"consistency": msgspec.structs.asdict(proof)} for proof in proofs]
        yield [{"signed": signed._asdict()}]

    async def erase(self, source: str, reason: str, only_agent: str | None) -> AsyncIterator[list[Json]]:
        """One line, `erased`. Once the erasure is recorded, the sink finishes it even if this is cut short."""
        yield [{"erased": await (await self.eraser(only_agent)).sender(source, reason)}]

    async def erase_session(
        self, session_id: str, reason: str, only_agent: str | None
    ) -> AsyncIterator[list[Json]]:
        yield [{"erased": await (await self.eraser(only_agent)).session(session_id, reason)}]

    async def eraser(self, only_agent: str | None) -> Eraser:
        agents = self.visible if only_agent is None else Agents(only_agent)
        return Eraser(*self, agents, await holds_in_force(self.pipeline))

    @property
    def custodian(self) -> Custodian:
        return Custodian(self.pipeline, self.trail, self.principal)

    async def _sign(self) -> _Signed:
        """Returns once the archive has every record under the new checkpoints."""
        chains = await ask_every_partition(self.pipeline, Topic.CONTROL, CheckpointRequest.kind, {})
        if len({chain["keys"][-1] for chain in chains}) > 1:
            raise Refusal("no_signing_key", "the workers sign with different keys: give each the same file")
        await self.trail.catch_up()
        notes = [chain["checkpoint"]["note"] for chain in chains]
        by_age = zip(*(chain.get("earlier", ()) for chain in chains), strict=True)
        earlier = [note for of_one_log in by_age for note in dict.fromkeys(of_one_log)]
        return _Signed(chains[0]["keys"][-1], chains[0]["successions"], notes, _revoked_on(chains), earlier)


def _revoked_on(chains: list[Json]) -> list[str]:
    return sorted({key for chain in chains for key in chain["revoked"]})
