"""Nothing is given out without its record."""

from functools import partial

import pytest

from tests.support.logs import archive, log, settings
from tests.support.stacks import Stack
from wardstream.errors import Refusal
from wardstream.ledger.log import LogError
from wardstream.policy.document import Policy
from wardstream.sinks.clickhouse.filters import RecordFilter
from wardstream.trail.access import RecordedLooks, Viewer, record_access

__all__ = ["archive", "log", "settings"]
pytestmark = pytest.mark.parametrize("settings", [None], ids=["sqlite"])


async def test_a_log_that_takes_no_access_record_stops_every_answer_before_its_first_line(
    log, archive, tmp_path, monkeypatch
):
    async def refuse_accesses(at, values, append=log.append):
        if any(b'"kind":"access"' in value for value in values):
            raise LogError("the disk is full")
        await append(at, values)

    async with Stack.open(log, archive, tmp_path) as stack:
        await stack.classify()
        viewer = Viewer("soc", partial(record_access, stack.pipeline, "soc"), RecordedLooks())
        monkeypatch.setattr(log, "append", refuse_accesses)
        for pages in (
            stack.trail.records(RecordFilter(), viewer, newest=5),
            stack.trail.records(RecordFilter(), viewer, newest=5),
            stack.trail.replay(Policy(), None, viewer),
            stack.desk.export(RecordFilter(), []),
        ):
            with pytest.raises(Refusal, match="unavailable"):
                await anext(pages)


async def test_a_secret_in_a_query_is_masked(log, archive, tmp_path):
    async with Stack.open(log, archive, tmp_path) as stack:
        await record_access(stack.pipeline, "soc", "sql", {"query": f"SELECT 'ghp_{'a1B2' * 9}'"}, 1)
        (row,) = await stack.rows(event_type="access")
    assert ("SELECT" in row["arguments"], "a1B2a1B2" in row["arguments"]) == (True, False)
