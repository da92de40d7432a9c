"""The steps of `wardstream detector train`."""

import hashlib
import random
import shutil
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Protocol, TypeVar

import torch
from huggingface_hub import hf_hub_download

from wardstream.classifier.calibration import CALIBRATION_FILE, Calibration
from wardstream.classifier.detector import Detector, DetectorError
from wardstream.classifier.encoder import VOCABULARY_FILE, WEIGHTS_FILE, Encoder
from wardstream.classifier.training.corpus import CHANNELS, Row, hold_out, read_rows, require_enough
from wardstream.classifier.training.export import export
from wardstream.classifier.training.fitting import fit
from wardstream.classifier.training.levels import fit_levels
from wardstream.classifier.training.measuring import measure
from wardstream.classifier.training.network import BASE_MODEL, Network
from wardstream.classifier.windowed import WindowedDetector
from wardstream.classifier.wordpiece import WordPiece

_CALIBRATION_ATTACKS = 400

T = TypeVar("T")


class Track(Protocol):
    """Shows progress through a sequence."""

    def __call__(self, items: Sequence[T], description: str, /) -> Iterable[T]: ...


def train(data: Path, output: Path, *, epochs: int, seed: int, track: Track) -> dict[str, dict[str, float]]:
    """Write a model folder. Return its figures on the `dev*` files by channel, if there are any."""
    rows, held = hold_out(read_rows(data, "train"), seed)
    require_enough(rows, held)
    dev = read_rows(data, "dev")
    try:
        output.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(hf_hub_download(BASE_MODEL, "vocab.txt"), output / VOCABULARY_FILE)
    except OSError as error:
        cause = " ".join(str(error).split())
        raise DetectorError(f"cannot copy the vocabulary of {BASE_MODEL} to {output}: {cause}") from error

    # Named after its inputs, so that a run on other data never picks it up.
    inputs = hashlib.sha256(ascii((rows, epochs, seed)).encode()).hexdigest()
    checkpoint = output / f"checkpoint-{inputs[:12]}.pt"
    network = _fit_or_resume(rows, checkpoint, epochs=epochs, seed=seed, track=track)
    export(network, output / WEIGHTS_FILE)
    # The quantised file is what gets calibrated, since it is what will run.
    _calibrate(Encoder(output), rows, held, seed=seed, track=track).save(output / CALIBRATION_FILE)
    figures = _measure(WindowedDetector(output, family="trained"), dev, track)
    checkpoint.unlink()
    return figures


def _fit_or_resume(rows: list[Row], checkpoint: Path, *, epochs: int, seed: int, track: Track) -> Network:
    if checkpoint.exists():
        network = Network()
        network.load_state_dict(torch.load(checkpoint, weights_only=True))
        return network
    tokenizer = WordPiece(checkpoint.with_name(VOCABULARY_FILE))
    network = fit(rows, tokenizer, epochs=epochs, seed=seed, track=lambda steps: track(steps, "Training"))
    partial = checkpoint.with_suffix(".partial")
    torch.save(network.state_dict(), partial)
    partial.replace(checkpoint)
    return network


def _calibrate(encoder: Encoder, rows: list[Row], held: list[Row], *, seed: int, track: Track) -> Calibration:
    def logits(row: Row) -> list[float]:
        return [window.logit for window in encoder.score_windows(row.text, from_tool=row.from_tool)]

    levels = {}
    for channel, from_tool in CHANNELS.items():
        benign = [row for row in held if row.from_tool == from_tool]
        attacks = [row for row in rows if row.attack and row.from_tool == from_tool]
        attacks = random.Random(seed).sample(attacks, min(len(attacks), _CALIBRATION_ATTACKS))
        levels[channel] = fit_levels(
            [logits(row) for row in track(benign, f"Calibrating on benign {channel} texts")],
            [
                max(found)
                for row in track(attacks, f"Calibrating on {channel} attacks")
                if (found := logits(row))
            ],
            seed,
        )
    return Calibration(**levels)


def _measure(detector: Detector, rows: list[Row], track: Track) -> dict[str, dict[str, float]]:
    scores: defaultdict[tuple[str, bool], list[float]] = defaultdict(list)
    for row in track(rows, "Measuring"):
        (scan,) = detector.scan([row.text], from_tool=row.from_tool)
        for subset in ("all", "tool" if row.from_tool else "user"):
            scores[subset, row.attack].append(scan.score)
    return {
        subset: measure(scores[subset, True], scores[subset, False])
        for subset in ("all", *CHANNELS)
        if scores[subset, True] and scores[subset, False]
    }
