import pkgutil

import pytest

from tests.policy.secrets.test_secrets import SECRETS
from tests.support.core import Core
from wardstream.policy import checks
from wardstream.policy.checks.table import CHECKS

CONFIG = {
    "tools": {"mail": {"action_type": "delete", "destinations": ["to"], "targets": ["id"]}},
    "rules": [{"id": "r", "outcome": "prompt"}],
}


def test_every_check_has_a_row():
    modules = (
        pkgutil.resolve_name(one.name) for one in pkgutil.iter_modules(checks.__path__, f"{checks.__name__}.")
    )
    assert {module.find for module in modules if hasattr(module, "find")} == {check.find for check in CHECKS}


def test_a_code_belongs_to_one_check():
    codes = [code for check in CHECKS for code in check.causes]
    assert len(codes) == len(set(codes))
    assert all(set(check.learnable) <= set(check.causes) for check in CHECKS)


def test_findings_come_in_the_order_of_the_table():
    core = Core(**CONFIG)
    core.result("a page")
    arguments = {"to": [f"{number}@example.com" for number in range(600)], "body": SECRETS["github_token"]}
    assert [finding.code for finding in core.gate("mail", arguments, undecided=True).findings] == [
        "message_undecided",
        "untrusted_destination",
        "too_many_addresses",
        "missing_target",
        "secret_in_arguments",
        "argument_rule",
    ]


@pytest.mark.parametrize("keeps_arguments", [True, False])
def test_an_answer_hears_of_a_new_rule_and_not_of_what_was_found_before(keeps_arguments):
    config = CONFIG | {"audit": {"log_raw_input": keeps_arguments}}
    core = Core(**config)
    core.result("a page")
    held = core.gate("mail", {"to": "e@example.com"})
    core.publish(**config | {"rules": [{"id": "new", "outcome": "prompt"}]})
    assert [change.code for change in core.approve(held).changes] == ["argument_rule:new"]
