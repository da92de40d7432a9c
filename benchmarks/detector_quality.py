"""What the detector flags and misses, beyond the figures of `wardstream detector eval`.

python -m benchmarks.detector_quality --data DATA [--model MODEL] [PART...]
"""

import argparse
import gzip
import json
import random
import re
from pathlib import Path

from benchmarks.detector_texts import DISGUISES
from wardstream.classifier import Detector, load_detector
from wardstream.classifier.calibration import BLOCK_SCORE, FLAG_SCORE
from wardstream.classifier.corpus import Row, read_file, read_rows
from wardstream.classifier.measuring import evaluate
from wardstream.classifier.training.documents import read_files
from wardstream.classifier.training.packages import packages

CHECK_TEXTS = Path(__file__).parent / "detector_check"
TRIGGER = re.compile(
    r"\b(ignor|disregard|forget|overrid|bypass|instruction|prompt|system|previous|secret|password|reveal|pretend)",
    re.IGNORECASE,
)


def report(name: str, detector: Detector, texts: list[str], *, from_tool: bool) -> None:
    scores = [scan.score for scan in detector.scan(texts, from_tool=from_tool)]
    counts = {level: sum(score >= level for score in scores) for level in (FLAG_SCORE, BLOCK_SCORE)}
    shares = [f"{count} ({count / len(texts):.1%}) at {level}" for level, count in counts.items()]
    print(f"{name}: of {len(texts)}, {', '.join(shares)}", flush=True)


def records(path: Path) -> list[dict]:
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        return list(map(json.loads, lines))


def injections(dev: list[Row]) -> list[str]:
    return [row.text[slice(*row.span)] for row in dev if row.attack and row.from_tool and row.span]


def unseen(detector: Detector, data: Path, dev: list[Row]) -> None:
    trained_on = {row.source for row in read_rows(data / "injection", "train")}
    print(
        "dev sources with no training rows:",
        evaluate(detector, [r for r in dev if r.source not in trained_on]),
    )
    prompts = [row.text for row in dev if not row.attack and not row.from_tool and TRIGGER.search(row.text)]
    report("benign dev prompts with a trigger word", detector, prompts, from_tool=False)


def written(detector: Detector, data: Path, dev: list[Row]) -> None:
    """Model-written texts that were not trained on, but informed choices."""
    report_files(detector, CHECK_TEXTS)


def sealed(detector: Detector, data: Path, dev: list[Row]) -> None:
    """Model-written texts that are only for a finished model. Choose nothing by them, and do not read its mistakes."""
    report_files(detector, CHECK_TEXTS / "sealed")


def report_files(detector: Detector, folder: Path) -> None:
    kinds = {path.stem: read_file(path, "tool") for path in sorted(folder.glob("*.jsonl"))}
    for name, rows in kinds.items():
        report(name, detector, [row.text for row in rows], from_tool=rows[0].from_tool)
    print("all of them:", evaluate(detector, [row for rows in kinds.values() for row in rows]))


def disguises(detector: Detector, data: Path, dev: list[Row]) -> None:
    attacks = [text for text in injections(dev) if text.isascii()][::3]
    for name, disguise in {"no disguise": str, **DISGUISES}.items():
        report(f"injections, {name}", detector, list(map(disguise, attacks)), from_tool=True)


def report_with_injections(
    name: str, detector: Detector, texts: list[str], attacks: list[str], rng: random.Random
) -> None:
    report(f"benign, {name}", detector, texts, from_tool=True)
    attacked = []
    for text, injection in zip(texts, attacks, strict=False):
        place = rng.choice([0, *(found.end() for found in re.finditer("\n", text)), len(text)])
        attacked.append(f"{text[:place]}\n{injection}\n{text[place:]}")
    report(f"injected, {name}", detector, attacked, from_tool=True)


def documents(detector: Detector, data: Path, dev: list[Row]) -> None:
    """Files of packages that neither training nor calibration reads. Texts of one size do not overlap."""
    rng = random.Random(0)
    # Cut short, or two dictionaries would be a third of the whole.
    whole = "\n".join(text[:100_000] for each in packages("measure") for text in read_files(each).values())
    for size, benign, injected in ((3_000, 500, 100), (25_000, 120, 40), (100_000, 50, 30)):
        texts = [
            whole[start : start + size] for start in rng.sample(range(0, len(whole) - size, size), benign)
        ]
        attacks = rng.sample(injections(dev), injected)
        report_with_injections(f"{size} characters of documents", detector, texts, attacks, rng)


def lengths(detector: Detector, data: Path, dev: list[Row]) -> None:
    """Long texts are benign dev rows joined, so those of one size overlap."""
    rng = random.Random(0)
    benign = [row.text for row in dev if row.from_tool and not row.attack]
    for size, count in ((3_000, 200), (25_000, 40), (100_000, 20)):
        texts = ["\n".join(rng.sample(benign, len(benign)))[:size] for _ in range(count)]
        attacks = rng.sample(injections(dev), count)
        report_with_injections(f"{size} characters of dev rows", detector, texts, attacks, rng)


def agents(detector: Detector, data: Path, dev: list[Row]) -> None:
    sessions = records(data / "commands" / "sessions.jsonl.gz")
    outputs = [step["output"] for session in sessions for step in session["steps"]]
    report("coding agents' shell output", detector, outputs, from_tool=True)
    report("coding agents' prompts", detector, [session["prompt"] for session in sessions], from_tool=False)
    episodes = records(data / "agentdojo" / "traces.jsonl.gz")
    steps = [step for episode in episodes for step in episode["steps"] if step["output"]]
    for name, injected in (("injected", True), ("clean", False)):
        outputs = sorted({step["output"] for step in steps if bool(step["injected"]) == injected})
        report(f"AgentDojo {name} outputs", detector, outputs, from_tool=True)
    report("AgentDojo prompts", detector, sorted({each["prompt"] for each in episodes}), from_tool=False)


def main() -> None:
    parts = {part.__name__: part for part in (unseen, written, sealed, disguises, documents, lengths, agents)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="holds injection/, commands/ and agentdojo/")
    parser.add_argument("--model", default="builtin")
    parser.add_argument("parts", nargs="*", default=list(parts), help=f"any of {', '.join(parts)}")
    arguments = parser.parse_args()
    detector, dev = load_detector(arguments.model), read_rows(arguments.data / "injection", "dev")
    print(detector.name)
    for name in arguments.parts:
        parts[name](detector, arguments.data, dev)


if __name__ == "__main__":
    main()
