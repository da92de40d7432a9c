"""The steps of `wardstream detector train`."""

import hashlib
import math
import random
import shutil
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Protocol, TypeVar

import torch
from huggingface_hub import hf_hub_download

from wardstream.classifier.calibration import CALIBRATION_FILE
from wardstream.classifier.corpus import Row, read_rows
from wardstream.classifier.detector import DetectorError, describe
from wardstream.classifier.training.calibrating import calibrate
from wardstream.classifier.training.documents import documents
from wardstream.classifier.training.examples import Examples
from wardstream.classifier.training.export import export
from wardstream.classifier.training.fitting import fit
from wardstream.classifier.training.gathered import gather, ordinary_requests
from wardstream.classifier.training.glossary import write_glossary
from wardstream.classifier.training.holdout import hold_out, require_enough
from wardstream.classifier.training.mining import hardest
from wardstream.classifier.training.network import BASE_MODEL, Network
from wardstream.classifier.wordpiece import VOCABULARY_FILE, WordPiece

_LEARNING_RATE = 1.2e-4
_HARDENING_SHARE = 0.5
_HARDENING_LEARNING_RATE = 7e-5
_HARD_PASSAGES = 5000
_SCALE_SAMPLES = 150

T = TypeVar("T")


class Track(Protocol):
    """Shows progress through a sequence."""

    def __call__(self, items: Sequence[T], description: str, /) -> Iterable[T]: ...


def train(data: Path, output: Path, *, steps: int, seed: int, track: Track) -> None:
    """Write a model folder."""
    rows, held = hold_out(read_rows(data, "train"), seed)
    require_enough(rows, held)
    try:
        output.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(hf_hub_download(BASE_MODEL, "vocab.txt"), output / VOCABULARY_FILE)
        write_glossary(output)
    except OSError as error:
        raise DetectorError(
            f"cannot write the vocabulary and glossary to {output}: {describe(error)}"
        ) from error
    tokenizer = WordPiece(output)
    rows += gather(rows, seed)
    benign, held_documents = documents("train", seed), documents("calibrate", seed)

    # Named after its inputs, so that a run on other data never picks it up.
    inputs = hashlib.sha256(ascii((rows, steps, seed)).encode()).hexdigest()
    checkpoint = output / f"checkpoint-{inputs[:12]}.pt"
    torch.manual_seed(seed)
    network = Network()
    tune = partial(fit, network, tokenizer=tokenizer, seed=seed)
    if checkpoint.exists():
        network.load_state_dict(torch.load(checkpoint, weights_only=True))
    else:
        tune(rows, steps=steps, learning_rate=_LEARNING_RATE, track=lambda items: track(items, "Training"))
        torch.save(network.state_dict(), unfinished := checkpoint.with_suffix(".partial"))
        unfinished.replace(checkpoint)

    # By now any order looks like an attack: a user's own request, or a step of a tutorial. Both come back as
    # benign rows. The documents also carry injections, or their style alone would pass for harmless.
    samples = _typical_windows(rows, tokenizer, seed)
    export(network, samples, output)
    hard = hardest(output, track(benign, "Mining"), _HARD_PASSAGES)
    tune(
        [*rows, *ordinary_requests(rows), *benign, *hard],
        steps=math.ceil(steps * _HARDENING_SHARE),
        learning_rate=_HARDENING_LEARNING_RATE,
        mining_from=0,
        track=lambda items: track(items, "Hardening"),
    )

    export(network, samples, output)
    calibration = calibrate(
        output, rows, held, held_documents, seed=seed, track=lambda items: track(items, "Calibrating")
    )
    calibration.save(output / CALIBRATION_FILE)
    checkpoint.unlink()


def _typical_windows(rows: list[Row], tokenizer: WordPiece, seed: int) -> list[tuple[list[int], bool]]:
    examples = Examples(rows, tokenizer, random.Random(seed))
    drawn = [each for _ in range(_SCALE_SAMPLES) for each in (examples.attack()[0], examples.benign())]
    return [(tokenizer.frame(each.ids), each.from_tool) for each in drawn]
