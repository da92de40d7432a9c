"""A short run of the harness, and that its audit notices each kind of harm done to that run's history."""

import copy
import json
import subprocess
import sys

import pytest

from chaos import audit, checkpoints
from chaos.run import Report, Settings, run
from tests.support.deployments import ROOT

FAULTS = ["kill:decide.records.after", "pause:decide.records", "clickhouse_outage"]
pytestmark = pytest.mark.timeout(900)


@pytest.fixture(scope="module")
def outcome(broker, tmp_path_factory):
    return run(Settings(FAULTS, events=1000, broker=broker.address), tmp_path_factory.mktemp("chaos"))


@pytest.fixture
def history(outcome):
    """A copy whose lists can be edited."""
    copied = copy.copy(outcome[1])
    copied.chains = {number: list(chain) for number, chain in copied.chains.items()}
    for name in ("questions", "junk", "replies", "notices", "archive", "kept_checkpoints"):
        setattr(copied, name, copy.copy(getattr(copied, name)))
    return copied


def first_reply(history, **wanted):
    return next(one for one in history.replies if wanted.items() <= one.items())


def place_of(history, reply):
    return history.chains[reply["record"]["chain"]], reply["record"]["seq"]


def test_every_fault_strikes_and_every_promise_holds(outcome):
    report, _ = outcome
    assert (report.stopped_by, report.broken_promises, report.unplanned_exits) == (None, {}, [])
    assert [name for name, _ in report.struck] == FAULTS
    assert report.has_passed
    assert report.counts["void_records"] > 0


def test_a_fault_that_did_not_strike_fails_the_run():
    assert not Report(not_struck=["failover"]).has_passed


def test_the_audit_loads_none_of_the_product():
    code = "import sys, chaos.audit; sys.exit('wardstream' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=True)


def test_a_changed_verdict_is_noticed(history):
    history.replies.append(first_reply(history, recommendation="block") | {"recommendation": "allow"})
    assert list(audit.audit(history)) == [audit.SEEN]


def test_a_notice_that_no_record_bears_out_is_noticed(history):
    history.notices.append(
        next(one for one in history.notices if one["status"] == "denied") | {"status": "approved"}
    )
    assert list(audit.audit(history)) == [audit.SEEN]


def test_a_verdict_from_a_void_record_is_noticed(history):
    reply = history.replies[0]
    history.replies.append(reply | {"record": reply["record"] | {"hash": history.void[0].hash}})
    assert list(audit.audit(history)) == [audit.SEEN, audit.NO_FORK]


def test_an_approval_used_twice_is_noticed(history):
    chain, seq = place_of(history, first_reply(history, kind="confirm", decision="allow"))
    chain.append(chain[seq])
    broken = audit.audit(history)
    assert "has 2 verdicts" in broken[audit.ONCE][0]
    assert "got allow, not no_pending_approval" in broken["marks and approvals hold"][0]


def test_a_lost_mark_is_noticed(history):
    chain, seq = place_of(history, first_reply(history, recommendation="block", elevated_scrutiny=True))
    content = json.loads(chain[seq].content)
    content["reply"] |= {"recommendation": "allow", "elevated_scrutiny": False}
    chain[seq] = chain[seq]._replace(
        header=chain[seq].header | {"decision": "allow"}, content=json.dumps(content)
    )
    assert {"no block becomes an allow", "marks and approvals hold"} <= audit.audit(history).keys()


def test_junk_with_no_refusal_is_noticed(history):
    history.junk["actions", 0, 10**9] = "invalid_json"
    assert list(audit.audit(history)) == [audit.ONCE]


def test_a_missing_row_is_noticed(history):
    history.archive.pop()
    assert list(audit.audit(history)) == [audit.ARCHIVED]


def test_a_conflicting_checkpoint_is_noticed(history):
    origin, size, rest = history.kept_checkpoints[0].split("\n", 2)
    history.kept_checkpoints.append(f"{origin}\n{int(size) - 1}\n{rest}")
    other_history, unsigned = audit.audit(history)[checkpoints.PROMISE]
    assert "another history" in other_history
    assert "no key" in unsigned
