"""The trail that version 0.1.0 wrote, written and decided again by today's code."""

from tests.support.stored import FIXTURES, exported_records
from wardstream.ledger.records import Head, seal
from wardstream.policy.replay import Replay
from wardstream.streams.decide.partition import Revision

TRAIL = exported_records(FIXTURES / "format-1")
ADDED_BY_SEALING = ("v", "log_id", "chain", "seq", "at", "prev", "time_us", "content_hash")


def test_each_record_is_sealed_to_the_same_bytes():
    head = Head(TRAIL[0].head.log_id, 0)
    for record in TRAIL:
        if not record.is_erased:
            fields = {name: value for name, value in record.header.items() if name not in ADDED_BY_SEALING}
            at, time_us, content = record.head.at, record.head.time_us, record.content()
            assert (
                seal(head, at=at, time_us=time_us, fields=fields, content=content, salt=record.salt) == record
            )
        head = record.head


def test_each_verdict_is_given_again():
    (policy,) = (record.body() for record in TRAIL if record.header["kind"] == "policy")
    replay, results = Replay(Revision.in_record(policy).policy), []
    for record in TRAIL:
        if record.is_erased:
            replay.skip_erased(record.body().header)
        elif result := replay.redo(record.body()):
            results.append((result.after, record.header["decision"]))
    assert len(results) == 9
    assert [after for after, _ in results] == [recorded for _, recorded in results]
