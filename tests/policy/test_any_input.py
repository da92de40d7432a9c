import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.core import Core


# Each of these would never end if some pattern took exponential or quadratic time.
@pytest.mark.parametrize(
    ("start", "piece", "end"),
    [
        ("", "\u4f60\u597d\u3002", "\n\u8c22"),
        ("http://", "@", ":x"),
        ("", "a.", "@"),
        ("", '"', "<a@b"),
        ("", "eyJ", ""),
        ("", "4111 ", ""),
    ],
    ids=ascii,
)
@pytest.mark.parametrize("count", [60, 40_000])
def test_repetitive_text_gets_a_verdict(start, piece, end, count):
    text = start + piece * count + end
    core = Core(tools={"mail": {"action_type": "send_email", "destinations": ["to"], "targets": ["id"]}})
    assert (
        core.classify(text).decision
        == core.result(json.dumps({"a": text}, ensure_ascii=False)).decision
        == "pass"
    )
    core.result("a page", session_id="other")
    for name in ("to", "id"):
        assert core.gate("mail", {name: text}, session_id="other").recommendation == "prompt_user"
    assert core.gate("mail", {"body": text}).risk_level == "high"


pieces = [
    *'a1@.:/\\-+ ,"<>[]*~$\n\0\ud800\u0663\u00b2\u00df\u3002',
    "com",
    "http://",
    "GB29",
    "1234",
    "..",
    "curl ",
]
texts = st.lists(st.sampled_from(pieces), max_size=8).map("".join)
names = st.sampled_from(["to", "id", "command", "file_path", "url"]) | texts
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(names, inner, max_size=3),
    max_leaves=6,
)
EVERYTHING = {
    "tools": {
        "pay": {"action_type": "payment", "destinations": ["to", "*.url"], "targets": "id", "vouches": True}
    },
    "action_gating": {"allowed_destinations": ["*@example.com", "*.example.com/a"]},
    "rules": [
        {"id": "r", "outcome": "prompt", "arguments": {"*": {"above": 1, "regex": "a", "equals": [1, "a"]}}}
    ],
}


@settings(max_examples=300)
@given(
    st.sampled_from(["pay", "Bash", "Read", "Write", "WebFetch", "other"]),
    st.dictionaries(names, values),
    texts,
)
def test_any_arguments_and_any_result_get_a_verdict(tool, arguments, folder):
    core = Core(**EVERYTHING)
    for text in (json.dumps(arguments), str(arguments), folder):
        assert core.result(text, tool=tool).decision == "pass"
    assert core.gate(tool, arguments, workspace=folder).explanation
