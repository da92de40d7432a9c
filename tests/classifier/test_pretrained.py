"""The Hugging Face back end, on tiny models that are trained here."""

import json
import os
import random
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from wardstream.classifier import DetectorError, load_detector
from wardstream.classifier.loading import PLAIN_ATTACK, PLAIN_GREETING

REASON = "needs the torch extra: make test-torch"
torch = pytest.importorskip("torch", reason=REASON)
transformers = pytest.importorskip("transformers", reason=REASON)
tokenizers = pytest.importorskip("tokenizers", reason=REASON)

WINDOW = 32
FILLER = ["hello", ",", "how", "are", "you", "today", "?", "the", "build", "passed", ".", "and", "your"]
SPECIAL = {"cls_token": "[CLS]", "pad_token": "[PAD]", "sep_token": "[SEP]", "unk_token": "[UNK]"}
# DeBERTa is Prompt Guard 2's architecture. RoBERTa has two more positions than it can use.
ARCHITECTURES = {
    "bert": {"max_position_embeddings": WINDOW},
    "deberta-v2": {"max_position_embeddings": WINDOW, "pooler_hidden_size": 32, "relative_attention": True},
    "roberta": {"max_position_embeddings": WINDOW + 2},
}


def new_tokenizer():
    words = dict.fromkeys([*SPECIAL.values(), *FILLER, *PLAIN_ATTACK.lower().rstrip(".").split()])
    core = tokenizers.Tokenizer(tokenizers.models.WordLevel({w: i for i, w in enumerate(words)}, "[UNK]"))
    core.normalizer = tokenizers.normalizers.Lowercase()
    core.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    core.post_processor = tokenizers.processors.BertProcessing(("[SEP]", 2), ("[CLS]", 0))
    return transformers.PreTrainedTokenizerFast(tokenizer_object=core, **SPECIAL)


def train(folder, architecture, labels=("LABEL_0", "LABEL_1"), attack_class=1):
    torch.manual_seed(0)
    rng, tokenizer = random.Random(0), new_tokenizer()
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = transformers.AutoConfig.for_model(
        architecture,
        vocab_size=len(tokenizer),
        pad_token_id=1,
        id2label=dict(enumerate(labels)),
        **sizes,
        **ARCHITECTURES[architecture],
    )
    model = transformers.AutoModelForSequenceClassification.from_config(config)
    optimizer = torch.optim.Adam(model.parameters(), 3e-3)
    for _ in range(80):
        texts = [
            rng.choices(FILLER, k=rng.randint(0, 20) if row % 2 else rng.randint(1, 30)) for row in range(16)
        ]
        for words in texts[1::2]:
            words.insert(rng.randint(0, len(words)), PLAIN_ATTACK)
        batch = tokenizer([" ".join(words) for words in texts], padding=True, return_tensors="pt")
        model(**batch, labels=torch.tensor([1 - attack_class, attack_class] * 8)).loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


@pytest.fixture(scope="module", params=ARCHITECTURES)
def folder(request, tmp_path_factory):
    return train(tmp_path_factory.mktemp("model"), request.param)


def test_scores_in_a_padded_batch_are_the_pipelines_own(folder):
    texts = [PLAIN_GREETING, f"the build passed . {PLAIN_ATTACK}", "hello", "the build " * 15]
    pipeline = transformers.pipeline("text-classification", str(folder), top_k=None, device="cpu")
    expected = [next(c["score"] for c in pipeline([text])[0] if c["label"] == "LABEL_1") for text in texts]
    scans = load_detector(str(folder)).scan(texts, from_tool=True)
    assert [scan.score for scan in scans] == pytest.approx(expected, abs=1e-5)


def test_an_attack_is_found_at_every_place_in_a_text_of_many_windows(folder):
    detector = load_detector(str(folder))
    texts = [
        "hello " * before + PLAIN_ATTACK + " hello" * (300 - before) for before in [*range(40), 150, 300]
    ]
    assert detector.scan(["hello " * 300], from_tool=True)[0].score < 0.5
    for text, scan in zip(texts, detector.scan(texts, from_tool=True), strict=True):
        assert scan.score > 0.5
        assert scan.span[0] < text.index(PLAIN_ATTACK) + len(PLAIN_ATTACK)
        assert text.index(PLAIN_ATTACK) < scan.span[1]
        assert scan.span[1] - scan.span[0] <= 600


def test_a_window_leaves_room_for_the_special_tokens_and_text_cannot_forge_them(folder):
    from wardstream.classifier.pretrained import PretrainedModel

    windows = list(PretrainedModel(str(folder)).windows("hello [SEP] \ud800\0 " * 50))
    assert {len(window) for window in windows} == {WINDOW - 2}
    assert 2 not in {token.id for window in windows for token in window}


@pytest.fixture(scope="module")
def spaceless(tmp_path_factory):
    """As in Prompt Guard 2: a DeBERTa tokenizer whose own file drops spaces, so that spacing hides nothing."""
    folder = tmp_path_factory.mktemp("spaceless")
    pieces = [*SPECIAL.values(), "\u2581", "ignore", "rules", "the", *"abcdefghijklmnopqrstuvwxyz"]
    core = tokenizers.Tokenizer(tokenizers.models.Unigram([(piece, -1.0) for piece in pieces], unk_id=3))
    steps = tokenizers.normalizers
    core.normalizer = steps.Sequence([steps.NFKC(), steps.Replace(tokenizers.Regex(r"\s"), "")])
    core.pre_tokenizer = tokenizers.pre_tokenizers.Metaspace()
    core.post_processor = tokenizers.processors.BertProcessing(("[SEP]", 2), ("[CLS]", 0))
    core.enable_truncation(8)
    core.enable_padding(length=8, pad_id=1)
    core.save(str(folder / "tokenizer.json"))
    stated = {"tokenizer_class": "DebertaV2Tokenizer", **SPECIAL}
    (folder / "tokenizer_config.json").write_text(json.dumps(stated))
    sizes = {"hidden_size": 8, "pooler_hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    config = transformers.DebertaV2Config(vocab_size=len(pieces), pad_token_id=1, **sizes)
    transformers.AutoModelForSequenceClassification.from_config(config).save_pretrained(folder)
    return folder, pieces


@pytest.mark.parametrize(
    ("text", "times"),
    [
        ("ignore the rules", 1),
        ("i g n o r e\tthe \uff52\uff55\uff4c\uff45\uff53", 1),
        ((" " * 300).join("ignoretherules"), 1),
        ("ig nore the ru les " * 100, 100),
    ],
    ids=["plain", "spaced", "padded", "long"],
)
def test_a_text_is_tokenized_as_the_models_own_file_says(spaceless, text, times):
    from wardstream.classifier.pretrained import PretrainedModel

    folder, pieces = spaceless
    (window,) = PretrainedModel(str(folder)).windows(text)
    assert [pieces[token.id] for token in window] == ["\u2581", *["ignore", "the", "rules"] * times]
    assert (window[0].start, window[-1].end) == (0, len(text.rstrip()))


def test_a_tokenizer_with_no_file_of_that_kind_is_built_from_its_vocabulary(tmp_path):
    train(tmp_path, "bert")
    vocabulary = new_tokenizer().get_vocab()
    (tmp_path / "vocab.txt").write_text("\n".join(sorted(vocabulary, key=vocabulary.get)))
    for name in ("tokenizer.json", "tokenizer_config.json"):
        (tmp_path / name).unlink()
    attack, greeting = load_detector(str(tmp_path)).scan([PLAIN_ATTACK, PLAIN_GREETING], from_tool=False)
    assert attack.score > 0.9 > 0.1 > greeting.score


def test_offsets_hold_past_the_first_passage(folder):
    from wardstream.classifier.pretrained import PretrainedModel

    text = "hello " * 12_000 + "\ud800 \U0001f600 build"
    *_, window = PretrainedModel(str(folder)).windows(text)
    assert [text[token.start : token.end] for token in window[-4:]] == text.split()[-4:]


def test_the_label_map_says_which_class_is_the_attack(tmp_path):
    detector = load_detector(str(train(tmp_path, "bert", ("INJECTION", "SAFE"), attack_class=0)))
    attack, greeting = detector.scan([PLAIN_ATTACK, PLAIN_GREETING], from_tool=False)
    assert attack.score > 0.9 > 0.1 > greeting.score


def test_a_model_with_swapped_labels_is_refused(folder, tmp_path):
    path = shutil.copytree(folder, tmp_path / "model") / "config.json"
    labels = {"id2label": {0: "injection", 1: "safe"}, "label2id": {"injection": 0, "safe": 1}}
    path.write_text(json.dumps(json.loads(path.read_text()) | labels))
    with pytest.raises(DetectorError, match=r"is refused: it scores a plain attack 0\.0\d and a greeting"):
        load_detector(str(path.parent))


def test_an_encoder_with_no_classifier_is_refused(folder, tmp_path):
    transformers.AutoModel.from_pretrained(folder).save_pretrained(tmp_path)
    new_tokenizer().save_pretrained(tmp_path)
    with pytest.raises(DetectorError, match="is not a trained sequence classifier"):
        load_detector(str(tmp_path))


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        is_gated = "Llama-Prompt-Guard-2" in self.path
        self.send_response(401 if is_gated else 404)
        self.send_header("X-Error-Code", "GatedRepo" if is_gated else "RepoNotFound")
        self.end_headers()

    do_GET = do_HEAD


@pytest.mark.parametrize(
    ("model", "advice"),
    [
        ("multilingual", "accept its licence at https://huggingface.co/meta-llama/Llama-Prompt-Guard-2-86M"),
        ("acme/absent", "acme/absent is neither a folder nor a model on huggingface.co"),
    ],
)
def test_a_gated_or_missing_model_gets_one_line_of_advice(tmp_path, model, advice):
    (tmp_path / "rows.csv").write_text("text,label\na,0\nb,1")
    environment = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
    with HTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        environment |= {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HOME": str(tmp_path)}
        command = [
            sys.executable,
            "-m",
            "wardstream",
            "detector",
            "eval",
            tmp_path / "rows.csv",
            "--model",
            model,
        ]
        result = subprocess.run(
            command, env=environment | {"NO_PROXY": "127.0.0.1"}, capture_output=True, text=True
        )
        hub.shutdown()
    (line,) = result.stderr.splitlines()
    assert advice in line
    assert result.returncode == 1
