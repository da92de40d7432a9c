"""The table of kinds agrees with the modules that it names, and with the lists that cannot import it."""

import pkgutil
import re
import subprocess
import sys

from tests.support.deployments import ROOT
from wardstream.policy import kinds as policy_kinds
from wardstream.policy.decide import RULES_OF_KIND
from wardstream.streams.decide import kinds as chain_kinds
from wardstream.streams.decide.folding import CHAIN_RULES
from wardstream.streams.decide.queries import is_query
from wardstream.topics.kinds import KINDS, REQUESTS, REQUESTS_BY_TOPIC, About, kinds_about
from wardstream.topics.names import Topic
from wardstream.topics.requests import REQUEST_TYPES

CONSOLE = ROOT / "wardstream" / "gateway" / "console" / "static"


def test_every_request_has_one_row():
    assert sorted(asked.request.kind for asked in REQUESTS) == sorted(REQUEST_TYPES)


def test_every_module_has_a_row_and_whatever_is_asked_for_has_one_module():
    for package, rules in ((policy_kinds, RULES_OF_KIND), (chain_kinds, CHAIN_RULES)):
        assert {module.name for module in pkgutil.iter_modules(package.__path__)} == {"rules", *rules}
    answered = [*RULES_OF_KIND, *(name for name, rules in CHAIN_RULES.items() if rules.answer)]
    assert sorted(answered) == sorted(
        kind.name for kind in KINDS if kind.asked and not is_query(kind.asked.request)
    )


def test_every_verdict_can_be_replayed():
    assert all(RULES_OF_KIND[kind.name].redo for kind in KINDS if kind.is_verdict)


def test_an_agent_can_ask_for_nothing_of_an_operators():
    assert {*REQUESTS_BY_TOPIC[Topic.MESSAGES], *REQUESTS_BY_TOPIC[Topic.ACTIONS]} == {
        *("classify", "gate", "confirm", "admit", "evidence", "unscanned", "tools"),
        *("approval_status", "lease", "evidence_status", "ping"),
    }


def test_the_erasures_that_are_stored_cover_what_they_did():
    assert kinds_about(About.CALL) == ("action_gate", "action_confirm", "approval_expiry", "receiver_trust")
    assert kinds_about(About.MESSAGE, About.SESSION) == (
        "classify",
        "session_clear",
        "admission",
        "unscanned",
    )


def test_the_console_names_every_kind_and_knows_which_have_marks():
    (labels,) = re.findall(r"const KINDS = \{(.*?)\}", (CONSOLE / "words.js").read_text(), re.DOTALL)
    assert set(re.findall(r"(\w+):", labels)) == {kind.name for kind in KINDS}
    (marked,) = re.findall(r"KINDS_WITH_MARKS = \[(.*?)\]", (CONSOLE / "pages" / "timeline.js").read_text())
    assert set(re.findall(r"\w+", marked)) == {kind.name for kind in KINDS if kind.has_marks}


def test_the_wire_and_the_offline_verifier_load_no_rules():
    program = "import sys, wardstream.topics.scored, wardstream.ledger.offline; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    ).stdout
    assert set(re.findall(r"wardstream\.(\w+)\.", loaded)) == {"topics", "ledger"}
