import gzip
import json
import random
import sys

import pytest
from click.testing import CliRunner

from wardstream.classifier import DetectorError
from wardstream.classifier.loading import BUILTIN_FOLDER
from wardstream.classifier.training.corpus import Row, hold_out, read_rows, require_enough
from wardstream.classifier.training.examples import draw_example
from wardstream.classifier.wordpiece import WordPiece
from wardstream.cli.detector import detector


def row(text="text", *, attack=False, from_tool=True, span=None, group="group"):
    return Row(text, attack, from_tool, span, "source", group)


def test_plain_and_compressed_files_are_read_and_dev_is_kept_apart(tmp_path):
    line = json.dumps({"text": "abc", "label": 1, "channel": "tool", "span": [1, 3]})
    (tmp_path / "train.jsonl").write_text('{"text": "hi", "label": 0, "channel": "user"}\n\n')
    (tmp_path / "train_more.jsonl.gz").write_bytes(gzip.compress(line.encode()))
    (tmp_path / "dev.jsonl").write_text(line)

    assert read_rows(tmp_path, "train") == [
        Row("hi", False, False, None, "", "train.jsonl:1"),
        Row("abc", True, True, (1, 3), "", "train_more.jsonl.gz:1"),
    ]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("{", "not JSON"),
        ("[]", "a row needs"),
        ('{"text": "a", "label": 2, "channel": "tool"}', "a row needs"),
        ('{"text": "a", "label": 1, "channel": "tool", "span": [0, 2]}', "span must be"),
    ],
)
def test_a_bad_row_is_named_by_its_line(tmp_path, line, message):
    (tmp_path / "train.jsonl").write_text("\n" + line)
    with pytest.raises(DetectorError, match=f"train.jsonl:2: {message}"):
        read_rows(tmp_path, "train")


def test_whole_groups_of_benign_rows_are_held_out():
    rows = [row(attack=index >= 100, group=str(index % 20)) for index in range(140)]
    kept, held = hold_out(rows, seed=0)

    assert (len(kept), len(held)) == (130, 10)
    assert not any(row.attack for row in held)
    assert not {row.group for row in held} & {row.group for row in kept if not row.attack}


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([], "no training rows"),
        ([row(attack=True)], "need attacks on the user channel"),
        ([row(attack=True, from_tool=False)], "too few groups of benign rows on the user channel"),
    ],
)
def test_data_that_cannot_be_calibrated_is_refused(rows, message):
    with pytest.raises(DetectorError, match=message):
        require_enough(rows, held=[])


@pytest.mark.parametrize("before", [0, 10, 150, 200])
def test_an_attacks_windows_hold_most_of_its_span(before):
    tokenizer, rng = WordPiece(BUILTIN_FOLDER / "vocab.txt"), random.Random(4)
    text = "hay " * before + "needle " * 20 + "hay " * (200 - before)
    attack = row(text, attack=True, span=(4 * before, 4 * before + 139))
    (needle,) = tokenizer.tokens("needle")

    for _ in range(100):
        (window,) = draw_example(attack, tokenizer, rng, benign_candidates=1).candidates
        assert len(window) <= 64
        assert window.count(needle.id) >= 15


def test_training_without_the_extra_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    result = CliRunner().invoke(detector, ["train", "--data", str(tmp_path), "--output", str(tmp_path)])
    assert str(result.exception) == "training needs torch: pip install 'wardstream[train]'"
