import numpy as np
import pytest

from wardstream.classifier.calibration import Calibration, Level
from wardstream.classifier.opinions import Opinion, Shares, joined

SHARES = Shares(if_calmer=0.2, if_warier=0.7)


def tokens(logit):
    return np.full(8, logit, np.float32)


@pytest.mark.parametrize(
    ("first", "second", "logit", "mark"),
    [(6, -4, 4, 4), (0, 5, 3.5, 3.5), (-3, 7, -3, 4)],
    ids=["only the first sees it", "the first has doubts", "the first is sure"],
)
def test_the_warier_network_has_the_larger_say_unless_the_first_is_sure(first, second, logit, mark):
    opinion = joined(Opinion(first, tokens(first)), tokens(second), SHARES)
    assert (opinion.logit, *opinion.marking) == pytest.approx([logit, *tokens(mark)])


@pytest.mark.parametrize("shares", [(0.2,), (0.2, 1), (-0.1, 0.5), (0.2, float("nan"))])
def test_shares_that_are_no_shares_are_refused(shares):
    with pytest.raises(ValueError, match="second_shares"):
        Calibration([Level(1, 0, 1)], [Level(1, 0, 1)], 0, None, shares)
