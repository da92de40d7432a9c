"""The steps of `wardstream detector train`."""

import hashlib
import math
import random
import shutil
from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol, TypeVar

import torch
from huggingface_hub import hf_hub_download

from wardstream.classifier.calibration import CALIBRATION_FILE
from wardstream.classifier.corpus import Row, read_rows
from wardstream.classifier.detector import BUILTIN_FOLDER, DetectorError, describe
from wardstream.classifier.measuring import Figures, evaluate
from wardstream.classifier.opinions import SECOND_FILES, Shares
from wardstream.classifier.trained import TrainedModel
from wardstream.classifier.training.calibrating import calibrate
from wardstream.classifier.training.documents import documents
from wardstream.classifier.training.examples import Examples
from wardstream.classifier.training.export import export
from wardstream.classifier.training.fitting import EVEN, MOSTLY_ATTACKS, MOSTLY_PAIRS, Mix, fit
from wardstream.classifier.training.gathered import gather
from wardstream.classifier.training.glossary import write_glossary
from wardstream.classifier.training.holdout import hold_out, require_enough
from wardstream.classifier.training.mining import hardest
from wardstream.classifier.training.model_written import (
    LEFT_OUT,
    WEAK_SPOTS,
    Pair,
    written_pairs,
    written_rows,
)
from wardstream.classifier.training.network import Network
from wardstream.classifier.training.unseen import unseen_rows
from wardstream.classifier.windowed import WindowedDetector
from wardstream.classifier.wordpiece import VOCABULARY_FILE, WordPiece

_LEARNING_RATE = 1.2e-4
# Each network knows attacks that the other misses, so the warier one has the larger say.
_SHARES = Shares(if_calmer=0.2, if_warier=0.7)
_HARD_PASSAGES = 3000
_SCALE_SAMPLES = 75

T = TypeVar("T")


class _Round(NamedTuple):
    share: float
    """Its steps, as a share of the first stage's."""
    mix: Mix
    mines: bool
    learning_rate: float = 7e-5
    extra_copies: int = 0
    """Of the pairs in `WEAK_SPOTS`."""


# So many harmless look-alikes make the network lenient to attacks, which the later rounds put right.
_HARDENING_ROUNDS = (
    _Round(0.8, MOSTLY_PAIRS, mines=True),
    _Round(1.2, MOSTLY_PAIRS, mines=True),
    _Round(1.0, MOSTLY_ATTACKS, mines=False),
    _Round(1.6, EVEN, mines=True),
    _Round(2.9, EVEN, mines=False, extra_copies=1),
    _Round(1.3, EVEN, mines=False, learning_rate=4e-5, extra_copies=4),
)


class Track(Protocol):
    """Shows progress through a sequence."""

    def __call__(self, items: Sequence[T], description: str, /) -> Iterable[T]: ...


def train(
    data: Path, output: Path, *, base: str, left_out: Collection[str], steps: int, seed: int, track: Track
) -> Figures:
    """Write a model folder. Return how the network did on the `left_out` sources before it had seen them."""
    rows, pairs = [*read_rows(data, "train"), *written_rows()], written_pairs()
    left_out = LEFT_OUT.union(left_out)
    unseen = unseen_rows(rows, read_rows(data, "dev"), pairs, left_out, seed)
    rows, held = hold_out(rows, seed)
    first_rows, first_held = ([row for row in part if row.source not in left_out] for part in (rows, held))
    require_enough(first_rows, first_held)
    tokenizer = _write_tokenizer(base, output)
    benign, held_documents = documents("train", seed), documents("calibrate", seed)

    def draw(rows: list[Row], pairs: list[Pair], seed: int) -> Examples:
        return Examples(rows, pairs, tokenizer, random.Random(seed))

    def write_levels(rows: list[Row], held: list[Row], held_documents: list[Row], shares: Shares) -> None:
        calibration = calibrate(
            output, rows, held, held_documents, shares=shares, seed=seed, track=step("Calibrating")
        )
        calibration.save(output / CALIBRATION_FILE)

    def step(description: str) -> Callable[[Sequence[T]], Iterable[T]]:
        return lambda items: track(items, description)

    first_pairs = [pair for pair in pairs if pair.source not in left_out]
    examples = draw([*first_rows, *gather(first_rows, seed)], first_pairs, seed)
    samples = typical_windows(examples, tokenizer)
    # Named after its inputs, so that a run on other data never picks it up.
    inputs = hashlib.sha256(ascii((base, first_rows, first_pairs, steps, seed)).encode()).hexdigest()
    checkpoint = output / f"checkpoint-{inputs[:12]}.pt"
    torch.manual_seed(seed)
    network = Network(base)
    if checkpoint.exists():
        network.load_state_dict(torch.load(checkpoint, weights_only=True))
    else:
        fit(network, examples, tokenizer, steps=steps, learning_rate=_LEARNING_RATE, track=step("Training"))
        torch.save(network.state_dict(), unfinished := checkpoint.with_suffix(".partial"))
        unfinished.replace(checkpoint)
    export(network, samples, output)
    write_levels(first_rows, first_held, [], Shares())
    # Not loaded as a service would, which refuses a weak model: the later rounds may yet mend it.
    figures = evaluate(WindowedDetector(TrainedModel(output, family="trained")), track(unseen, "Validating"))

    # By now a step of a tutorial looks like an attack, so the worst of them come back as benign rows.
    # The documents also carry injections, or their style alone would pass for harmless.
    every_row = [*rows, *gather(rows, seed), *benign]
    hard: list[Row] = []
    weak_spots = [pair for pair in pairs if pair.source in WEAK_SPOTS]
    for number, (share, mix, mines, learning_rate, extra_copies) in enumerate(_HARDENING_ROUNDS):
        if mines:
            hard = hardest(output, track(benign, "Mining"), _HARD_PASSAGES)
        fit(
            network,
            draw([*every_row, *hard], pairs + weak_spots * extra_copies, seed + number),
            tokenizer,
            steps=math.ceil(steps * share),
            learning_rate=learning_rate,
            mining_from=0,
            mix=mix,
            track=step("Hardening"),
        )
        export(network, samples, output)
    write_levels(rows, held, held_documents, _add_second_network(output))
    checkpoint.unlink()
    return figures


def _add_second_network(output: Path) -> Shares:
    """Copy the built-in model's, and return its say. Only one with the same vocabulary can read the windows."""
    if (output / VOCABULARY_FILE).read_bytes() != (BUILTIN_FOLDER / VOCABULARY_FILE).read_bytes():
        return Shares()
    if not output.samefile(BUILTIN_FOLDER):
        for name in SECOND_FILES:
            shutil.copyfile(BUILTIN_FOLDER / name, output / name)
    return _SHARES


def _write_tokenizer(base: str, output: Path) -> WordPiece:
    try:
        output.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(hf_hub_download(base, "vocab.txt"), output / VOCABULARY_FILE)
        write_glossary(output)
    except OSError as error:
        raise DetectorError(
            f"cannot write the vocabulary and glossary to {output}: {describe(error)}"
        ) from error
    return WordPiece(output)


def typical_windows(examples: Examples, tokenizer: WordPiece) -> list[tuple[list[int], bool]]:
    """Return the samples that set the scales of an export."""
    drawn = [
        each
        for _ in range(_SCALE_SAMPLES)
        for each in (examples.attack()[0], *examples.pair(), examples.benign())
    ]
    return [(tokenizer.frame(each.ids), each.from_tool) for each in drawn]
