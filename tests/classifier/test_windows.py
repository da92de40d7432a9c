from itertools import pairwise

from hypothesis import example, given, seed, settings
from hypothesis import strategies as st

from wardstream.classifier.windows import STRIDE, WIDTH, windows


@seed(1)
@settings(deadline=None)
@given(st.integers(0, 1000))
@example(0)
@example(WIDTH)
@example(WIDTH + 1)
@example(WIDTH + STRIDE)
def test_windows_are_full_and_hold_every_short_run_of_tokens_whole(count):
    found = list(windows(range(count)))

    assert {token for window in found for token in window} == set(range(count))
    assert all(window == list(range(window[0], window[0] + min(count, WIDTH))) for window in found)
    assert all(0 < after[0] - before[0] <= STRIDE for before, after in pairwise(found))


def test_last_window_reaches_back():
    assert [(window[0], window[-1]) for window in windows(range(120))] == [(0, 61), (48, 109), (58, 119)]


def test_tokens_are_read_only_as_needed():
    tokens = iter(range(1000))
    next(windows(tokens))
    assert next(tokens) == WIDTH
