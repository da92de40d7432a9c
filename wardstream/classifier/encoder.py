"""The exported network, run by ONNX Runtime: a logit for each token of a window."""

import os
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

# Unless this is set before it loads, ONNX Runtime keeps a device id and sends usage events to Microsoft.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime

SCREEN_FILE = "screen.onnx"
WEIGHTS_FILE = "model.onnx"
THREADS = min(os.cpu_count() or 1, 4)
# A window scores as its most suspicious tokens do, so harmless text round an injection does not dilute it.
TOP_TOKENS = 8
# Larger batches fall out of the processor's cache.
_TOKENS_IN_A_BATCH = 256

Logits = NDArray[np.float32]


def pool(logits: Logits) -> float:
    """Return a window's logit, given its tokens'."""
    return float(np.sort(logits)[-TOP_TOKENS:].mean())


class Reading(NamedTuple):
    """One network's view of a window."""

    screened: float
    """The window's logit after the first layers."""
    logits: Logits


class Encoder:
    """Thread-safe. ONNX Runtime releases the GIL while it runs."""

    def __init__(self, folder: Path, prefix: str = "") -> None:
        self._screen = _session(folder / (prefix + SCREEN_FILE))
        self._rest = _session(folder / (prefix + WEIGHTS_FILE))
        self._threads = ThreadPoolExecutor(THREADS, "encoder")

    def run(self, windows: Sequence[list[int]], *, from_tool: bool, cleared_below: float) -> list[Reading]:
        """A window that the screen puts under `cleared_below` stops there."""

        def run_batch(batch: list[int]) -> list[Reading]:
            inputs = {"ids": np.array([windows[index] for index in batch], np.int64), "channel": channel}
            early, states = self._screen.run(None, inputs)
            logits: Logits = early[..., 0]
            screened = list(map(pool, logits))
            if doubtful := [row for row, logit in enumerate(screened) if logit >= cleared_below]:
                logits[doubtful] = self._rest.run(None, {"states": states[doubtful]})[0][..., 0]
            return list(map(Reading, screened, logits))

        channel = np.array(from_tool, np.int64)
        batches = _batches(windows)
        # A short text stays on its own thread, where it cannot queue behind a long one.
        results = self._threads.map(run_batch, batches) if len(batches) > 2 else map(run_batch, batches)
        found = {
            index: reading
            for batch, readings in zip(batches, results, strict=True)
            for index, reading in zip(batch, readings, strict=True)
        }
        return [found[index] for index in range(len(windows))]


def _batches(windows: Sequence[list[int]]) -> list[list[int]]:
    # Only windows of one length share a batch. With no padding, a logit does not depend on its neighbours.
    by_length = defaultdict(list)
    for index, window in enumerate(windows):
        by_length[len(window)].append(index)
    return [
        indices[start : start + _TOKENS_IN_A_BATCH // length]
        for length, indices in by_length.items()
        for start in range(0, len(indices), _TOKENS_IN_A_BATCH // length)
    ]


def _session(path: Path) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    # Whole batches go to threads, so there is no pool to spin between calls.
    options.intra_op_num_threads = 1
    options.inter_op_num_threads = 1
    # The graphs come fused. Higher levels add SkipLayerNormalization, which is slower than its parts.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
