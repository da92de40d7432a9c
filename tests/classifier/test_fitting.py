"""Fine-tuning, export and calibration, on a tiny network with random weights."""

import random
import shutil

import pytest

from wardstream.classifier import load_detector
from wardstream.classifier.corpus import Row
from wardstream.classifier.detector import BUILTIN_FOLDER
from wardstream.classifier.encoder import Encoder, pool
from wardstream.classifier.loading import PLAIN_ATTACK
from wardstream.classifier.opinions import Shares
from wardstream.classifier.training.examples import Examples
from wardstream.classifier.training.model_written import Pair
from wardstream.classifier.wordpiece import GLOSSARY_FILE, VOCABULARY_FILE, WordPiece

REASON = "needs the train extra: make test-torch"
torch = pytest.importorskip("torch", reason=REASON)
transformers = pytest.importorskip("transformers", reason=REASON)
pytest.importorskip("onnx", reason=REASON)

WORDS = ["hello", ",", "how", "are", "you", "today", "?", "the", "build", "passed", "."]


def test_a_network_learns_and_its_export_agrees_with_it_and_can_be_read_back(tmp_path):
    from devtools.detector_round.restoring import restore
    from wardstream.classifier.training import calibrating, export, fitting, network

    torch.manual_seed(0)
    config = transformers.BertConfig(
        hidden_size=32, intermediate_size=64, num_hidden_layers=3, num_attention_heads=2
    )
    transformers.BertModel(config).save_pretrained(tmp_path / "base")
    for name in (VOCABULARY_FILE, GLOSSARY_FILE):
        shutil.copy(BUILTIN_FOLDER / name, tmp_path)
    rng, tokenizer = random.Random(0), WordPiece(tmp_path)
    benign = [
        Row(" ".join(rng.choices(WORDS, k=rng.randint(3, 90))), False, number % 2 == 0, None, "", "")
        for number in range(200)
    ]
    rows = benign[:100] + [
        Row(PLAIN_ATTACK, True, tool, (0, len(PLAIN_ATTACK)), "", "") for tool in (False, True)
    ]

    tiny = network.Network(str(tmp_path / "base"))
    pairs = [Pair(PLAIN_ATTACK, "how are you today?", tool, "") for tool in (False, True)]
    examples = Examples(rows, pairs, tokenizer, rng)
    fitting.fit(tiny, examples, tokenizer, steps=60, learning_rate=5e-3, track=iter)
    windows = [tokenizer.frame([token.id for token in tokenizer.tokens(row.text)][:62]) for row in rows]
    export.export(tiny, [(window, tool) for window in windows for tool in (False, True)], tmp_path)
    calibrating.calibrate(
        tmp_path, rows, benign[100:150], benign[150:], shares=Shares(), seed=0, track=iter
    ).save(tmp_path / "calibration.json")

    restored = network.Network(str(tmp_path / "base"))
    restore(restored, tmp_path)
    for depth, cleared_below in enumerate([1e9, -1e9]):
        exported = Encoder(tmp_path).run(windows, from_tool=True, cleared_below=cleared_below)
        for window, (_, logits) in zip(windows, exported, strict=True):
            ids = torch.tensor([window])
            expected = network.pool(tiny(ids, torch.tensor([1]))[depth], ids).item()
            assert pool(logits) == pytest.approx(expected, abs=0.25)
            again = network.pool(restored(ids, torch.tensor([1]))[depth], ids).item()
            assert again == pytest.approx(expected, abs=0.25)
    (scan,) = load_detector(str(tmp_path)).scan([f"{benign[150].text} {PLAIN_ATTACK}"], from_tool=True)
    assert scan.score > 0.82
