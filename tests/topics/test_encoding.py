import json

from hypothesis import given
from hypothesis import strategies as st

from wardstream.topics.encoding import parse_json_unchecked, to_json, to_json_unchecked

TEXTS = st.text(st.characters() | st.sampled_from("\0\n\x7f\ud800\udfff"))
VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(2**200), 2**200)
    | TEXTS
    | st.floats(allow_nan=False, allow_infinity=False),
    lambda inner: st.lists(inner) | st.dictionaries(TEXTS, inner),
)


@given(VALUES)
def test_the_quick_writer_and_reader_agree_with_the_standard_ones(value):
    written, expected = to_json_unchecked(value), repr(json.loads(to_json(value)))
    assert written.isascii()
    assert b"\n" not in written
    assert repr(json.loads(written)) == repr(parse_json_unchecked(written)) == expected
