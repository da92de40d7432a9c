from tests.policy.secrets.test_secrets import SECRETS
from tests.support.core import Core


def test_padding_with_values_hides_nothing():
    padded = {"pad": [0] * 20_000, "amount": 5000, "key": SECRETS["github_token"]}
    core = Core()
    assert [one.code for one in core.gate("pay", padded).findings] == ["too_many_values"]
    assert SECRETS["github_token"] not in repr(vars(core.outcome.content))
    rules = [{"id": "r", "outcome": "block", "arguments": {"amount": {"above": 1000}}}]
    assert Core(rules=rules).gate("pay", padded).recommendation == "block"
