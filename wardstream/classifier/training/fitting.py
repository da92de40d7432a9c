"""The fine-tuning loop."""

import random
from collections.abc import Callable, Iterable, Sequence

import torch

from wardstream.classifier.training.corpus import Row
from wardstream.classifier.training.examples import Example, draw_example
from wardstream.classifier.training.network import Network
from wardstream.classifier.wordpiece import WordPiece

_BATCH = 32
_LEARNING_RATE = 1e-4
_WARM_UP = 0.06
# After the first epoch most benign windows teach nothing, so later epochs take a share of the benign
# rows and the hardest of a few windows from each.
_BENIGN_SHARE = 0.5
_BENIGN_CANDIDATES = 3
# A batch is padded in parts of like length. Whole batches of like length would mix the channels badly.
_PARTS = (slice(0, 8), slice(8, 16), slice(16, None))

Batch = list[Example]


def fit(
    rows: list[Row],
    tokenizer: WordPiece,
    *,
    epochs: int,
    seed: int,
    track: Callable[[Sequence[Batch]], Iterable[Batch]],
) -> Network:
    """Fine-tune the base model, on at most one window of each row an epoch."""
    torch.manual_seed(seed)
    network = Network()
    batches = _draw_batches(rows, tokenizer, epochs, random.Random(seed))
    parameters = [parameter for parameter in network.parameters() if parameter.requires_grad]
    optimizer = torch.optim.AdamW(parameters, lr=_LEARNING_RATE, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: _rate(step, len(batches)))
    for batch in track(batches):
        _accumulate_gradients(network, batch)
        torch.nn.utils.clip_grad_norm_(parameters, 1.0)
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
    network.eval()
    return network


def _rate(step: int, steps: int) -> float:
    return min((step + 1) / max(1.0, _WARM_UP * steps), (steps - step) / ((1 - _WARM_UP) * steps), 1.0)


def _draw_batches(rows: list[Row], tokenizer: WordPiece, epochs: int, rng: random.Random) -> list[Batch]:
    examples = [
        draw_example(row, tokenizer, rng, benign_candidates=_BENIGN_CANDIDATES if epoch else 1)
        for epoch in range(epochs)
        for row in rng.sample(rows, len(rows))
        if not epoch or row.attack or rng.random() < _BENIGN_SHARE
    ]
    return [examples[start : start + _BATCH] for start in range(0, len(examples), _BATCH)]


def _accumulate_gradients(network: Network, batch: Batch) -> None:
    chosen = sorted(zip(_highest_scoring(network, batch), batch, strict=True), key=lambda pair: len(pair[0]))
    network.train()
    for part in filter(None, (chosen[part] for part in _PARTS)):
        logits = _logits(network, part)
        labels = torch.tensor([float(example.attack) for _, example in part])
        loss = torch.nn.functional.binary_cross_entropy_with_logits(logits, labels, reduction="sum")
        (loss / len(batch)).backward()


def _highest_scoring(network: Network, batch: Batch) -> list[list[int]]:
    rivals = [(ids, example) for example in batch if example.candidates[1:] for ids in example.candidates]
    network.eval()
    with torch.no_grad():
        logits = iter(_logits(network, rivals).tolist() if rivals else [])
    return [
        max(example.candidates, key=lambda _: next(logits))
        if example.candidates[1:]
        else example.candidates[0]
        for example in batch
    ]


def _logits(network: Network, windows: list[tuple[list[int], Example]]) -> torch.Tensor:
    padded = torch.nn.utils.rnn.pad_sequence([torch.tensor(ids) for ids, _ in windows], batch_first=True)
    channels = torch.tensor([int(example.from_tool) for _, example in windows])
    logits: torch.Tensor = network(padded, channels, (padded != 0).long())
    return logits
