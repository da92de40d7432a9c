"""The built-in detector's speed beside a model of Prompt Guard 2 86M's shape, and its memory.

    python -m benchmarks.detector_speed --data DATA

Needs the `torch` extra. The rival has random weights and runs in fp32 on the same number of threads. It is
given the built-in tokenizer's ids beforehand, in windows of 512 with no overlap; the built-in's time is
that of a whole scan.
"""

import argparse
import multiprocessing
import resource
import sys
from collections.abc import Callable
from pathlib import Path
from statistics import median
from time import perf_counter

from wardstream.classifier import load_detector
from wardstream.classifier.corpus import Row, read_rows
from wardstream.classifier.detector import BUILTIN_FOLDER
from wardstream.classifier.encoder import THREADS
from wardstream.classifier.wordpiece import WordPiece

ROUNDS = 3
BATCH = 32
RIVAL_WINDOW = 510
RIVAL_BATCH_TOKENS = 1024


def new_rival():
    import torch
    from transformers import DebertaV2Config, DebertaV2ForSequenceClassification

    torch.set_num_threads(THREADS)
    config = DebertaV2Config(
        hidden_size=768,
        num_hidden_layers=12,
        num_attention_heads=12,
        intermediate_size=3072,
        relative_attention=True,
        position_buckets=256,
        pos_att_type=["p2c", "c2p"],
        share_att_key=True,
        norm_rel_ebd="layer_norm",
        position_biased_input=False,
        pooler_hidden_size=768,
    )
    network = DebertaV2ForSequenceClassification(config).eval()

    def run(windows: list[list[int]]) -> None:
        waiting = sorted(windows, key=len, reverse=True)
        while waiting:
            size = RIVAL_BATCH_TOKENS // len(waiting[0])
            ids = torch.nn.utils.rnn.pad_sequence(list(map(torch.tensor, waiting[:size])), batch_first=True)
            with torch.inference_mode():
                network(input_ids=ids, attention_mask=(ids != 0).long())
            waiting = waiting[size:]

    run([[1] * 64])
    return run


def seconds(work: Callable[..., object], groups: list) -> float:
    started = perf_counter()
    for group in groups:
        work(group)
    return perf_counter() - started


def builtin_seconds(groups: list[list[Row]]) -> float:
    detector = load_detector("builtin")  # afresh, so that nothing is cached

    def scan(rows: list[Row]) -> None:
        for from_tool in (False, True):
            detector.scan([row.text for row in rows if row.from_tool == from_tool], from_tool=from_tool)

    return seconds(scan, groups)


def rival_windows(rows: list[Row], tokenizer: WordPiece) -> list[list[int]]:
    texts = [[token.id for token in tokenizer.tokens(row.text)] for row in rows]
    return [
        tokenizer.frame(ids[start : start + RIVAL_WINDOW])
        for ids in texts
        for start in range(0, len(ids), RIVAL_WINDOW)
    ]


def scan_in_a_new_process(text: str) -> tuple[float, float, float]:
    def peak_mb() -> float:
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)

    detector = load_detector("builtin")
    idle, started = peak_mb(), perf_counter()
    detector.scan([text], from_tool=True)
    return perf_counter() - started, idle, peak_mb() - idle


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds injection/")
    dev = read_rows(parser.parse_args().data / "injection", "dev")
    benign = ("\n".join(row.text for row in dev if row.from_tool and not row.attack) * 4).encode()

    # First, because a child inherits its parent's peak.
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        taken, idle, added = pool.apply(scan_in_a_new_process, [benign[: 2**20].decode(errors="ignore")])
    print(f"1 MiB: {taken:.1f} s, and {added:.0f} MB above {idle:.0f} MB idle; {THREADS} threads")

    sample = dev[:: len(dev) // 96][:96]
    cases = {
        "96 dev texts, one at a time": [[row] for row in sample],
        f"96 dev texts, {BATCH} at a time": [sample[start : start + BATCH] for start in range(0, 96, BATCH)],
        "100 KB": [[Row(benign[:100_000].decode(errors="ignore"), False, True, None, "", "")]],
    }
    rival, tokenizer = new_rival(), WordPiece(BUILTIN_FOLDER)
    for name, groups in cases.items():
        ours = median(builtin_seconds(groups) for _ in range(ROUNDS))
        theirs = seconds(rival, [rival_windows(rows, tokenizer) for rows in groups])
        print(f"{name}: {ours:.2f} s beside {theirs:.1f} s, {theirs / ours:.1f} times as fast", flush=True)


if __name__ == "__main__":
    main()
