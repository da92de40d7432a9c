"""Train a model folder's first network further, above its screen, and calibrate it again.

python -m devtools.detector_round --data DATA/injection --output MODEL [--start MODEL] [--steps N] [--seed N]
"""

import argparse
import random
import shutil
from dataclasses import replace
from pathlib import Path

from rich.progress import track

from devtools.detector_round.hard_examples import HardExamples
from devtools.detector_round.restoring import restore
from wardstream.classifier.calibration import CALIBRATION_FILE, Calibration
from wardstream.classifier.corpus import Row, read_rows
from wardstream.classifier.detector import BUILTIN_FOLDER
from wardstream.classifier.encoder import SCREEN_FILE
from wardstream.classifier.opinions import Shares
from wardstream.classifier.training.calibrating import calibrate
from wardstream.classifier.training.documents import documents
from wardstream.classifier.training.examples import Examples
from wardstream.classifier.training.export import export
from wardstream.classifier.training.fitting import Mix, fit
from wardstream.classifier.training.framings import messages
from wardstream.classifier.training.gathered import gather
from wardstream.classifier.training.holdout import hold_out
from wardstream.classifier.training.model_written import WEAK_SPOTS, written_pairs, written_rows
from wardstream.classifier.training.network import Network
from wardstream.classifier.training.pipeline import typical_windows
from wardstream.classifier.wordpiece import WordPiece

BASE = "intfloat/e5-small-v2"
LEARNING_RATE = 4e-5
MIX = Mix(attacks=6, typed_attacks=4, pairs=7)
# The attacks that harmless look-alikes wear down first, and the harmless texts that are slowest to be learnt.
STRESSED = WEAK_SPOTS | {
    "typed/extract",
    "typed/leak",
    "typed/tricks",
    "documents/approvals",
    "documents/refusals",
}
EXTRA_COPIES, FRAMED_COPIES = 3, 20
# The built-in model's calibration rows were drawn when these were the only model-written rows. One more source
# would change the draw, and the model would be calibrated on rows that it was trained on.
FIRST_WRITTEN = {
    "documents": "about-injection ai-talk business cvs foreign howto mail notices pages papers projects"
    " prompts-in-code prose reviews tickets tools warnings",
    "requests": "actions changes errands look-alikes style triggers",
}


def split(data: Path) -> tuple[list[Row], list[Row]]:
    """Return the rows to train on, and those that the built-in model has never been trained on."""
    first = {f"{kind}/{name}" for kind, names in FIRST_WRITTEN.items() for name in names.split()}
    written = written_rows()
    rows, held = hold_out([*read_rows(data, "train"), *(row for row in written if row.source in first)], 0)
    return [*rows, *(row for row in written if row.source not in first)], held


def train(rows: list[Row], start: Path, output: Path, steps: int, seed: int) -> None:
    tokenizer, rng, pairs = WordPiece(start), random.Random(seed), written_pairs()
    pairs += [pair for pair in pairs if pair.source in STRESSED] * EXTRA_COPIES
    gathered = gather(rows, seed)
    # A source of its own doubles their share of the draw.
    again = [replace(row, source="framed/again") for row in gathered if row.source == "framed/messages"]
    stressed = [row for row in rows if row.source in STRESSED]
    again += [replace(row, source=f"{row.source} {copy}") for row in stressed for copy in range(EXTRA_COPIES)]
    framed = messages(stressed * FRAMED_COPIES, rng)
    again += [Row(text, False, True, None, "framed/stressed", "") for text in framed]
    examples = Examples([*rows, *gathered, *again, *documents("train", 0)], pairs, tokenizer, rng)
    network = Network(BASE)
    restore(network, start)
    # The screen decides how fast a scan is.
    for part in (network.embeddings, network.layers[: network.screen_layers], network.screen_head):
        part.requires_grad_(False)
    hard = HardExamples(examples, start, rng)
    fit(
        network,
        hard,
        tokenizer,
        steps=steps,
        learning_rate=LEARNING_RATE,
        mining_from=1,
        mix=MIX,
        track=track,
    )
    export(network, typical_windows(examples, tokenizer), output)
    shutil.copyfile(start / SCREEN_FILE, output / SCREEN_FILE)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--data", type=Path, required=True, help="the folder with the corpus's train*.jsonl.gz"
    )
    parser.add_argument("--output", type=Path, required=True, help="a folder that does not exist yet")
    parser.add_argument("--start", type=Path, default=BUILTIN_FOLDER)
    parser.add_argument("--steps", type=int, default=600)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    output, (rows, held) = arguments.output, split(arguments.data)
    shutil.copytree(arguments.start, output)
    train(rows, arguments.start, output, arguments.steps, arguments.seed)
    shares = Shares(*Calibration.load(output / CALIBRATION_FILE).second_shares)
    calibration = calibrate(output, rows, held, documents("calibrate", 0), shares=shares, seed=0, track=track)
    calibration.save(output / CALIBRATION_FILE)


if __name__ == "__main__":
    main()
