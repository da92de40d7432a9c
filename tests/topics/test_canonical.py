"""`request_digest`, against its published vectors, another implementation and another language."""

import json
import re
import shutil
import subprocess

import pytest
import rfc8785
from hypothesis import given
from hypothesis import strategies as st

from tests.support.deployments import ROOT
from wardstream.topics.canonical import canonical_json
from wardstream.topics.events import decode_event, request_digest
from wardstream.topics.kinds import agents_topic

VECTORS = json.loads((ROOT / "examples/request-digests.json").read_text())
ENVELOPE = {"v": 1, "sent_at": 1, "reply_partition": 0}
GATE = {"kind": "gate", "digest_form": "rfc8785", "session_id": "s", "tool": "t", "after": []}


def decoded(fields, raw=b"0"):
    """With `raw` in the place of the string RAW."""
    value = json.dumps(ENVELOPE | fields).encode().replace(b'"RAW"', raw)
    return decode_event(agents_topic(fields["kind"]), value, default_event_id="e")


def json_of(texts, integers):
    return st.recursive(
        st.none() | st.booleans() | integers | st.floats(allow_nan=False, allow_infinity=False) | texts,
        lambda inner: st.lists(inner, max_size=4) | st.dictionaries(texts, inner, max_size=4),
        max_leaves=8,
    )


@pytest.mark.parametrize("vector", VECTORS, ids=lambda vector: vector["name"])
def test_the_published_vectors_hold(vector):
    assert decoded(json.loads(vector["request"])).digest == vector["request_digest"]
    assert canonical_json(json.loads(vector["canonical"])) == vector["canonical"].encode()


@given(json_of(st.text(), st.integers(1 - 2**53, 2**53 - 1)))
def test_it_is_rfc_8785_wherever_that_is_defined(value):
    assert canonical_json(value) == rfc8785.dumps(value)


@given(st.text('\\ud83"\ud83d\ude00\U0001f600'), st.integers())
def test_no_text_or_integer_is_lost_and_a_second_reader_gets_the_same(text, integer):
    read_again = json.loads(json.dumps([text, integer]))
    assert json.loads(canonical_json([text, integer])) == read_again
    assert canonical_json([text, integer]) == canonical_json(read_again)


@pytest.mark.parametrize(
    "raw", [b"NaN", b"-Infinity", b"1e999", b"9" * 5000, b'{"a":' * 700 + b"1" + b"}" * 700]
)
def test_what_has_no_canonical_form_is_refused(raw):
    assert decoded(GATE | {"arguments": {"n": "RAW"}}, raw).code in (
        "invalid_json",
        "invalid_request",
        "too_large",
    )


def test_an_unknown_form_is_refused():
    assert decoded(GATE | {"digest_form": "jcs"}).message.startswith("digest_form:")


def test_a_request_that_names_no_form_keeps_the_digest_of_version_0_1_0():
    fields = {"session_id": "s", "tool": "t", "arguments": {"é": [1e-7, 1.0, "\ud83d"]}}
    assert (
        request_digest("gate", fields) == "b9a526e9fea5eb870cc99c040ac32e2de053eac880daaabcb440719d4104f442"
    )


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
def test_the_manuals_javascript_agrees_on_whatever_javascript_sends():
    (code,) = re.findall(r"```js\n(.*?)```", (ROOT / "docs/request-digest.md").read_text(), re.DOTALL)
    code += """
    const requests = JSON.parse(process.argv[1]);
    for (let seed = 0; seed < 1000; seed++) {
      const bytes = createHash("sha256").update(String(seed)).digest();
      const numbers = [bytes.readDoubleBE(), bytes.readInt32BE() * 10 ** (seed % 50 - 30)];
      const texts = { [bytes.toString("utf16le")]: numbers, [bytes.toString("utf16le", 9)]: bytes.toString("latin1") };
      requests.push({ ...requests[1], arguments: texts });
    }
    const sent = requests.map((request) => [request.kind, JSON.stringify(request)]);
    console.log(JSON.stringify(sent.map(([kind, text]) => [text, requestDigest(kind, text)])));
    """
    requests = f"[{','.join(vector['request'] for vector in VECTORS)}]"
    printed = subprocess.check_output(["node", "--input-type=module", "-e", code, requests])
    texts, digests = zip(*json.loads(printed), strict=True)
    assert len(texts) == len(VECTORS) + 1000
    assert tuple(decoded(json.loads(text)).digest for text in texts) == digests
