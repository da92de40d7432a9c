"""Homes with many records. They take minutes to make, so they are kept.

The first calls are decided. The rest are copies of those in other sessions, which the real stages write and archive.
In a condensed home a copied session has the same rows, but all from one record, so it takes a tenth of the time.
"""

import asyncio
import multiprocessing
import shutil
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

from benchmarks.speed.workload import CACHE, CALLS_A_SESSION, gate_requests, policy
from wardstream.config.settings import StorageSettings
from wardstream.gateway.tokens import Tokens
from wardstream.home import Home
from wardstream.ledger.log import follow
from wardstream.ledger.records import Record
from wardstream.policy.state.rows import Approval
from wardstream.policy.state.tables import Tables, put
from wardstream.service.sandbox import Sandbox
from wardstream.sinks.clickhouse.archive import Archive
from wardstream.sinks.clickhouse.settings import ClickHouseSettings
from wardstream.streams.decide.batch import Delivery
from wardstream.streams.decide.recovery import open_chains
from wardstream.streams.decide.stage import Decider
from wardstream.streams.embedded.log import SqliteLog
from wardstream.streams.signing.notary import KeyFile, Notary
from wardstream.streams.sink import Sink
from wardstream.topics.body import Body
from wardstream.topics.encoding import Json, parse_json_unchecked, to_json
from wardstream.topics.events import new_event
from wardstream.topics.names import Topic

BATCH = 2000
DECIDED = 5_000
_SEALED = ("v", "log_id", "chain", "seq", "at", "prev", "time_us", "content_hash")


@contextmanager
def grown(calls: list[dict], records: int, *, is_condensed: bool = False) -> Iterator[Sandbox]:
    """A copy of a home with the state of so many verdicts, in a tenth as many sessions."""
    kept = CACHE / f"{'condensed' if is_condensed else 'home'}-{records}"
    if not (kept / "ready").exists():
        print(f"Making {kept}, once", file=sys.stderr)
        shutil.rmtree(kept, ignore_errors=True)
        # In a process of its own, since a process can open only one chDB.
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            pool.apply(_grow, (kept, calls, records, is_condensed))
        (kept / "ready").touch()
    with (
        TemporaryDirectory() as folder,
        Sandbox(shutil.copytree(kept, Path(folder, "home"), symlinks=True), policy()) as sandbox,
    ):
        yield sandbox


def _templates(verdicts: list[Record], condensed_from: Tables | None) -> list[tuple[Json, bytes]]:
    """Each with its header. Condensed, a session's last verdict carries all the session's rows."""
    if condensed_from is None:
        return [(one.header, b"[%b,%b]" % (one.header_bytes, one.content_bytes)) for one in verdicts]
    rows = defaultdict(list)
    for _, change in condensed_from.frozen_rows():
        rows[change["key"]].append(change)
    return [
        (one.header, to_json([one.header, one.content() | {"changes": rows[session_id]}]))
        for session_id, one in {one.header["session_id"]: one for one in verdicts}.items()
    ]


def _copy(original: Json, text: bytes, shift: int) -> Body:
    """In the session whose number is `shift` higher. Its prompt, if it has one, has lapsed."""
    session_id = original["session_id"]
    renamed = {
        session_id: f"session-{int(session_id.removeprefix('session-')) + shift}",
        original["event_id"]: uuid4().hex,
    }
    for old, new in renamed.items():
        text = text.replace(f'"{old}"'.encode(), f'"{new}"'.encode())
    header, content = parse_json_unchecked(text)
    content["sent_us"] = time.time_ns() // 1000
    for change in content.get("changes", ()):
        if change["table"] == "approvals":
            change |= put(f"{change['key']}-{shift}", Approval(**change["row"]).expired())
    return Body.of({name: value for name, value in header.items() if name not in _SEALED}, content)


def _grow(folder: Path, calls: list[dict], records: int, is_condensed: bool) -> None:
    home, every = Home(folder), StorageSettings().snapshot_every
    KeyFile(home).ensure()
    Tokens(home).write_first_tokens()
    decided = min(records, DECIDED)
    requests = islice(gate_requests(calls, decided // CALLS_A_SESSION), decided)

    def delivery(topic: Topic, kind: str, fields: dict) -> Delivery:
        return Delivery(
            new_event(topic, kind, fields, sent_at=time.time(), principal="agent"), {"topic": topic}
        )

    async def decide_all(archive: Archive) -> None:
        async with SqliteLog(home.decision_log) as log:
            await open_chains([log])
            decider, sink = (
                Decider(log, snapshot_every=every, notary=Notary(home)),
                Sink(log, archive, trim_every=every),
            )
            # Nobody answers prompts here. They lapse soon, as they would have over a real trail's months.
            document = policy() | {"action_gating": {"approval_ttl_seconds": 5}}
            await decider.handle(
                [delivery(Topic.CONTROL, "policy", {"event_id": "p", "revision": 1, "document": document})]
            )
            while some := [delivery(Topic.ACTIONS, "gate", one) for one in islice(requests, BATCH)]:
                await decider.handle(some)
            written = [one async for page in follow(log, None, (await log.bounds())[1]) for one in page]
            verdicts = [one for one in written if one.header["kind"] == "action_gate"]
            shifts = count(decided // CALLS_A_SESSION, decided // CALLS_A_SESSION)
            templates = _templates(verdicts, (await decider.settled()).tables if is_condensed else None)
            wanted = (records - decided) * len(templates) // decided
            copies = islice((_copy(*one, shift) for shift in shifts for one in templates), wanted)
            while bodies := list(islice(copies, BATCH)):
                await decider.record(*bodies)
                await decider.handle([])
                await sink.catch_up()
            await sink.catch_up()
            await decider.close()

    with Archive(ClickHouseSettings(), home) as archive:
        asyncio.run(decide_all(archive))
