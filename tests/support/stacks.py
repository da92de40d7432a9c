"""Every stage in the test's own process, on a real log and a real archive."""

import asyncio
import time
import uuid
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.support.core import ScriptedDetector, document_of
from wardstream.home import Home
from wardstream.ledger.log import follow
from wardstream.sinks.clickhouse.filters import RecordFilter
from wardstream.streams.embedded.pipeline import EmbeddedPipeline
from wardstream.streams.publishing import publish_policy
from wardstream.streams.signing.notary import KeyFile, Notary
from wardstream.topics.footprint import Footprint
from wardstream.topics.names import Topic
from wardstream.trail.access import RecordedLooks, Viewer
from wardstream.trail.compliance import Compliance
from wardstream.trail.reader import Trail


async def _record_nothing(*_):
    pass


UNSEEN = Viewer("test", _record_nothing, RecordedLooks())
"""For a look that must not change the trail."""


class Clock:
    """The wall clock, which a test can put forward."""

    def __init__(self, monkeypatch):
        self._ahead = 0
        real = time.time_ns
        monkeypatch.setattr(time, "time_ns", lambda: real() + self._ahead)
        monkeypatch.setattr(time, "time", lambda: time.time_ns() / 1e9)

    def skip(self, seconds):
        self._ahead += int(seconds * 1e9)


async def lines_of(pages):
    return [line async for page in pages for line in page]


async def records_in(log):
    return [record async for page in follow(log, None, (await log.bounds())[1]) for record in page]


@dataclass
class Stack:
    home: Home
    pipeline: EmbeddedPipeline
    trail: Trail

    @classmethod
    @asynccontextmanager
    async def open(cls, log, archive, folder, **config):
        home = Home(folder)
        async with EmbeddedPipeline.open(
            log, ScriptedDetector(), home, snapshot_every=1000, footprint=Footprint()
        ) as pipeline:
            await publish_policy(pipeline, document_of(**config), None, None)
            yield cls(
                home, pipeline, Trail([log], archive, runs_sink=True, trim_every=1000, notary=Notary(home))
            )

    @property
    def desk(self):
        return Compliance(self.pipeline, self.trail, "officer")

    @property
    def key(self):
        return KeyFile(self.home).read().key.verifier

    async def ask(self, topic, kind, **fields):
        return await self.pipeline.ask(topic, kind, {"event_id": uuid.uuid4().hex, **fields})

    async def classify(self, text="hello", session_id="s", channel_type="owner_dm", **fields):
        return await self.ask(
            Topic.MESSAGES, "classify", text=text, session_id=session_id, channel_type=channel_type, **fields
        )

    async def gate(self, action_type="send_email", session_id="s", **fields):
        return await self.ask(Topic.ACTIONS, "gate", action_type=action_type, session_id=session_id, **fields)

    async def tick(self):
        """Have the decide stage and the sink do what is due."""
        await self.ask(Topic.CONTROL, "ping")
        await self.trail.catch_up()

    async def rows(self, **wanted):
        return [
            line["row"] for line in (await lines_of(self.trail.records(RecordFilter(**wanted), UNSEEN)))[:-1]
        ]

    async def verify(self):
        return (await lines_of(self.trail.verify()))[-1]

    async def erase(self, source, reason="asked for", agent=None):
        return (await lines_of(self.desk.erase(source, reason, agent)))[-1]["erased"]

    async def erase_session(self, session_id, reason="asked for", agent=None):
        return (await lines_of(self.desk.erase_session(session_id, reason, agent)))[-1]["erased"]

    async def export(self, folder: Path, kept=(), after=None, **wanted):
        await asyncio.to_thread(folder.mkdir)
        for line in await lines_of(self.desk.export(RecordFilter(**wanted), kept, after)):
            if "file" in line:
                with (folder / line["file"]).open("a") as file:
                    file.write(line["text"])
        return folder
