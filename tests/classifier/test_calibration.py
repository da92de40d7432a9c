import json
import random
from dataclasses import replace

import pytest

from wardstream.classifier.calibration import Calibration, Level
from wardstream.classifier.training.levels import fit_levels

CALIBRATION = Calibration(user=[Level(1, -2, 0)], tool=[Level(1, 0, 2), Level(16, 4, 5)], screen=-3)


@pytest.mark.parametrize(
    ("logit", "windows", "from_tool", "score"),
    [
        (0, 1, True, 0.5),
        (2, 1, True, 0.82),
        (0, 1, False, 0.82),
        (2, 4, True, 0.5),
        (3.5, 4, True, 0.82),
        (4, 9999, True, 0.5),
        (3, 16, True, 0.2689414),
        (6, 16, True, 0.9252802),
        (-1e9, 1, True, 0),
        (1e9, 1, True, 1),
    ],
)
def test_score(logit, windows, from_tool, score):
    assert CALIBRATION.score(logit, windows, from_tool=from_tool) == pytest.approx(score)


@pytest.mark.parametrize("windows", [1, 4, 16])
def test_the_sure_level_reaches_the_highest_threshold_and_moves_no_lower_one(windows):
    sure, logits = replace(CALIBRATION, sure=5.5), [step / 10 for step in range(-20, 80)]
    scores, plain = ([one.score(x, windows, from_tool=True) for x in logits] for one in (sure, CALIBRATION))
    assert scores == sorted(scores)
    assert sure.score(5.5, windows, from_tool=True) >= 0.97 - 1e-9
    assert [one for one in scores if one <= 0.82] == [one for one in plain if one <= 0.82]


def test_calibration_survives_a_file(tmp_path):
    (sure := replace(CALIBRATION, sure=5.5)).save(path := tmp_path / "levels.json")
    assert Calibration.load(path) == sure
    # As version 0.1.0 wrote it.
    path.write_text(json.dumps({k: v for k, v in json.loads(path.read_text()).items() if k != "sure"}))
    assert Calibration.load(path) == CALIBRATION


@pytest.mark.parametrize("levels", [[], [Level(2, 0, 1)], [Level(1, 1, 1)], [Level(1, float("nan"), 1)]])
def test_impossible_levels_are_refused(levels):
    with pytest.raises(ValueError, match="must"):
        Calibration(user=levels, tool=levels, screen=0)


@pytest.mark.parametrize("windows", [1, 3, 10])
def test_fitted_levels_flag_one_percent_of_fresh_benign_texts_at_each_length(windows):
    rng = random.Random(3)
    levels = fit_levels([[rng.gauss(0, 1) for _ in range(4)] for _ in range(4000)], [9.0], seed=0)
    calibration = Calibration(levels, levels, screen=0)

    highest = [max(rng.gauss(0, 1) for _ in range(windows)) for _ in range(10_000)]
    flagged = sum(calibration.score(logit, windows, from_tool=True) >= 0.5 for logit in highest)
    assert 60 <= flagged <= 150


def test_levels_stay_between_even_odds_and_known_attacks():
    levels = fit_levels([[-5.0] * 500 + [20.0]], [*range(1, 42)], seed=0)
    assert levels[0].flag == 0
    assert levels[-1] == Level(4096, 1.9, 2)


def test_easy_documents_lower_the_levels_of_long_texts_but_not_of_short_ones():
    rng = random.Random(3)
    rows = [[rng.gauss(3, 1) for _ in range(5)] for _ in range(100)]
    documents = [[rng.gauss(0, 1) for _ in range(200)] for _ in range(300)]
    alone, helped = fit_levels(rows, [20.0], 0), fit_levels(rows, [20.0], 0, documents)

    assert all(one.flag >= other.flag for one, other in zip(helped[:3], alone[:3], strict=True))
    assert helped[9].windows == 512
    assert helped[9].flag < 8 < alone[9].flag
