import json

from hypothesis import given
from hypothesis import strategies as st

from wardstream.topics.encoding import own_json, read_own_json, to_json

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
    written, expected = own_json(value), repr(json.loads(to_json(value)))
    assert written.isascii()
    assert b"\n" not in written
    assert repr(json.loads(written)) == repr(read_own_json(written)) == expected
