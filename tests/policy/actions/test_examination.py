"""A call is examined once, from its request and settings alone, and the result can cross to another process."""

import pickle
import subprocess
import sys
from collections import Counter

import pytest

from tests.policy.secrets.test_secrets import SECRETS
from tests.policy.test_replay import call, replay
from tests.support.core import Core, document_of
from wardstream.policy.actions.examination import examine
from wardstream.policy.actions.kept_calls import kept_of
from wardstream.policy.actions.verdict import decide_action
from wardstream.policy.document import parse_policy
from wardstream.policy.outcome import RuntimeInputs
from wardstream.policy.provenance.addresses import addresses_in
from wardstream.policy.secrets import find_secrets, mask, mask_value
from wardstream.policy.shell import ShellAnalyser
from wardstream.policy.shell.locations import resolve
from wardstream.topics.events import new_event
from wardstream.topics.footprint import NOWHERE, Footprint
from wardstream.topics.names import Topic

CONFIG = {
    "tools": {"mail": {"action_type": "send_email", "destinations": ["to"]}},
    "shell": {"commands": [{"id": "ship", "programs": ["ship"], "action_type": "system"}]},
    "trust": {"auto_promote_after": 1},
}
STRANGER = {"channel_type": "trusted_group", "source_id": "x"}
CALLS = {
    "plain": {"tool": "mail", "arguments": {"to": "e@example.com"}},
    "secret": {"tool": "mail", "arguments": {"to": "e@example.com", "body": SECRETS["github_token"]}},
    "long": {"tool": "Write", "arguments": {"file_path": "a", "content": "line\n" * 2000}},
    "shell": {"tool": "Bash", "arguments": {"command": "ship --password hunter2"}},
    "outside": {"tool": "Bash", "arguments": {"command": "cat ../other/a"}, **STRANGER},
    "padded": {"tool": "mail", "arguments": {"pad": [0] * 10_001}},
    "described": {"action_type": "exec", "action_description": "run rm -rf ~"},
    "component": {"tool": "find", "component": {"kind": "skill", "name": "notes"}},
}
each_call = pytest.mark.parametrize("fields", CALLS.values(), ids=CALLS)


def runs_during(act, *functions):
    """By their code, so that it does not matter under which name a module has imported them."""
    codes, runs = {function.__code__ for function in functions}, Counter()

    def count(frame, event, _):
        if event == "call" and frame.f_code in codes:
            runs[frame.f_code.co_name] += 1

    earlier = sys.getprofile()
    sys.setprofile(count)
    try:
        act()
    finally:
        sys.setprofile(earlier)
    return runs


def exposed():
    core = Core(**CONFIG)
    core.classify(**STRANGER)
    core.result("a page")
    return core


def event_of(fields):
    fields = {"event_id": "e", "session_id": "s", "workspace": "/w", "call_id": "c", **fields}
    return new_event(Topic.ACTIONS, "gate", fields, sent_at=0, principal="tester")


def settings_of(tool="mail", footprint=NOWHERE, **changes):
    return parse_policy(document_of(**CONFIG | changes)).settings_for(tool, footprint)


@each_call
def test_a_call_is_examined_once(fields):
    core = exposed()
    runs = runs_during(lambda: core.gate(**fields, workspace="/w"), examine, kept_of)
    assert runs == {"examine": 1, "kept_of": 1}


@each_call
def test_deciding_an_examined_call_parses_and_masks_nothing(fields):
    core, event = exposed(), event_of(fields)
    examined = examine(event.request, core.policy.settings_for(event.request.tool, NOWHERE))
    runtime = RuntimeInputs(0, 0, "u", 0, "salt", NOWHERE)
    stateless = (
        ShellAnalyser.command,
        ShellAnalyser.path,
        resolve,
        addresses_in,
        find_secrets,
        mask,
        mask_value,
    )
    assert not runs_during(
        lambda: decide_action(event.request, event, examined, core.tables, core.policy, runtime), *stateless
    )


@pytest.mark.parametrize("name", ["plain", "secret", "shell"])
def test_an_answer_examines_the_record_once_and_does_not_mask_it_again(name):
    core = exposed()
    held = core.gate(**CALLS[name], channel_type="owner_dm")
    assert runs_during(lambda: core.approve(held), examine, mask, mask_value) == {"examine": 1}
    assert core.outcome.answer.decision == "allow"


def test_a_replay_examines_each_record_once():
    steps = [call("mail", to="e@example.com"), call("mail", to="e@example.com", password="hunter2")]
    # Once to make each record, and once to replay it.
    assert runs_during(lambda: replay(steps), examine) == {"examine": 4}


def test_another_process_examines_alike():
    requests = [event_of(fields).request for fields in CALLS.values()]
    work = [(request, settings_of(request.tool)) for request in requests]
    program = (
        "import pickle, sys; from wardstream.policy.actions.examination import examine; "
        "pickle.dump([examine(*one) for one in pickle.load(sys.stdin.buffer)], sys.stdout.buffer)"
    )
    done = subprocess.run(
        [sys.executable, "-c", program], input=pickle.dumps(work), capture_output=True, check=True
    )
    examined = dict(zip(CALLS, pickle.loads(done.stdout), strict=True))
    assert list(examined.values()) == [examine(*one) for one in work]
    assert examined["shell"].action_type == "system"


@pytest.mark.parametrize(
    ("changes", "are_equal"),
    [
        ({"rules": [{"id": "r", "outcome": "block"}]}, True),
        ({"tools": CONFIG["tools"] | {"pay": {"action_type": "payment"}}}, True),
        ({"tools": {"mail": {"action_type": "send_email", "destinations": ["to"], "targets": []}}}, True),
        ({"tools": {"mail": {"action_type": "read"}}}, False),
        ({"shell": {}}, False),
        ({"audit": {"raw_input_max_chars": 10}}, False),
        ({"audit": {"log_raw_input": False}}, False),
        ({"footprint": Footprint(ports=(8123,))}, False),
    ],
)
def test_settings_differ_only_by_what_an_examination_reads(changes, are_equal):
    assert (settings_of(**changes) == settings_of()) == are_equal
