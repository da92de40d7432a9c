"""The fine-tuning loop."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain
from typing import NamedTuple

import torch
from torch.nn.functional import binary_cross_entropy_with_logits
from torch.nn.utils.rnn import pad_sequence

from wardstream.classifier.training.examples import Example, Examples
from wardstream.classifier.training.network import Network, pool
from wardstream.classifier.wordpiece import WordPiece

_WARM_UP = 0.06
_BATCH = 32
# Later on most benign windows teach nothing, so some are the hardest of a larger draw. Mining does harm
# to a network that has learnt nothing yet.
_MINING_FROM = 0.4
_HARD_BENIGN, _CANDIDATES = 5, 40
_SCREENED_AT_ONCE = 24
_TOKEN_WEIGHT = 0.5
_SCREEN_WEIGHT = 0.5
# A step is padded in parts of like length, each on one thread. Their gradients are added in a fixed
# order, so the weights do not depend on the number of cores.
_PARTS = 2
# Three times as fast on a processor that has it, and far slower on any other.
_HAS_BFLOAT16 = bool(torch.cpu.get_capabilities().get("avx512_bf16"))

_Labelled = tuple[Example, bool]


class Mix(NamedTuple):
    """How many of each kind a step draws. Benign windows fill the rest."""

    attacks: int
    typed_attacks: int
    pairs: int


MOSTLY_PAIRS = Mix(attacks=6, typed_attacks=0, pairs=7)
MOSTLY_ATTACKS = Mix(attacks=6, typed_attacks=5, pairs=5)
EVEN = Mix(attacks=6, typed_attacks=3, pairs=7)


def fit(
    network: Network,
    examples: Examples,
    tokenizer: WordPiece,
    *,
    steps: int,
    learning_rate: float,
    track: Callable[[Sequence[int]], Iterable[int]],
    mining_from: float = _MINING_FROM,
    mix: Mix = MOSTLY_PAIRS,
) -> None:
    """Fine-tune the network in place. `mining_from` is a share of the steps."""
    parameters = [parameter for parameter in network.parameters() if parameter.requires_grad]
    optimizer = torch.optim.AdamW(parameters, lr=learning_rate, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: _rate(step, steps))
    gradients = partial(_gradients, network, tokenizer, parameters)
    cores = torch.get_num_threads()
    torch.set_num_threads(1)
    with ThreadPoolExecutor(cores, initializer=torch.set_num_threads, initargs=(1,)) as threads:
        screen = partial(_screen, network, tokenizer, threads)
        for step in track(range(steps)):
            batch = _draw(examples, mix, screen, mining=step >= mining_from * steps)
            batch.sort(key=lambda labelled: -len(labelled[0].ids))
            size = _BATCH // _PARTS
            parts = threads.map(gradients, [batch[start : start + size] for start in range(0, _BATCH, size)])
            for parameter, (first, *others) in zip(parameters, zip(*parts, strict=True), strict=True):
                parameter.grad = sum(others, first)
            torch.nn.utils.clip_grad_norm_(parameters, 1.0, foreach=True)
            optimizer.step()
            schedule.step()
    torch.set_num_threads(cores)


def _rate(step: int, steps: int) -> float:
    return min((step + 1) / max(1.0, _WARM_UP * steps), (steps - step) / ((1 - _WARM_UP) * steps), 1.0)


def _draw(
    examples: Examples, mix: Mix, screen: Callable[[list[Example]], dict[int, float]], *, mining: bool
) -> list[_Labelled]:
    attacks = [examples.attack() for _ in range(mix.attacks)]
    attacks += [examples.attack(typed=True) for _ in range(mix.typed_attacks)]
    pairs = [examples.pair() for _ in range(mix.pairs)]
    candidates = [examples.benign() for _ in range(_CANDIDATES if mining else 0)]
    logits = screen(candidates + [window for windows in attacks if windows[1:] for window in windows])
    benign = sorted(candidates, key=lambda example: -logits[id(example)])[:_HARD_BENIGN]
    benign += [examples.benign() for _ in range(_BATCH - len(attacks) - 2 * len(pairs) - len(benign))]
    return [
        # A long attack is trained on its highest-scoring window, which is the one that a scan goes by.
        *((max(windows, key=lambda window: logits.get(id(window), 0)), True) for windows in attacks),
        *(labelled for attack, twin in pairs for labelled in ((attack, True), (twin, False))),
        *((example, False) for example in benign),
    ]


def _inputs(examples: list[Example], tokenizer: WordPiece) -> tuple[torch.Tensor, torch.Tensor]:
    ids = pad_sequence([torch.tensor(tokenizer.frame(example.ids)) for example in examples], batch_first=True)
    return ids, torch.tensor([int(example.from_tool) for example in examples])


def _screen(
    network: Network, tokenizer: WordPiece, threads: ThreadPoolExecutor, examples: list[Example]
) -> dict[int, float]:
    """Return the screen's logit for each example, by its `id`."""

    def screen_part(start: int) -> list[float]:
        ids, channels = _inputs(ordered[start : start + _SCREENED_AT_ONCE], tokenizer)
        with torch.no_grad(), torch.autocast("cpu", enabled=_HAS_BFLOAT16):
            (logits,) = network(ids, channels, screen_only=True)
        return list(pool(logits, ids).tolist())

    ordered = sorted(examples, key=lambda example: -len(example.ids))
    parts = threads.map(screen_part, range(0, len(ordered), _SCREENED_AT_ONCE))
    return dict(zip(map(id, ordered), chain.from_iterable(parts), strict=True))


def _gradients(
    network: Network, tokenizer: WordPiece, parameters: list[torch.Tensor], part: list[_Labelled]
) -> Sequence[torch.Tensor]:
    ids, channels = _inputs([example for example, _ in part], tokenizer)
    labels = torch.tensor([float(attack) for _, attack in part])
    targets, weights = torch.zeros(ids.shape), torch.zeros(ids.shape)
    for row, (example, _) in enumerate(part):
        if example.injected:
            inside = slice(1, len(example.injected) + 1)
            targets[row, inside] = torch.tensor(example.injected)
            weights[row, inside] = _TOKEN_WEIGHT / len(example.injected)

    def loss(logits: torch.Tensor) -> torch.Tensor:
        of_windows = binary_cross_entropy_with_logits(pool(logits, ids), labels, reduction="sum")
        return of_windows + binary_cross_entropy_with_logits(logits, targets, weights, reduction="sum")

    with torch.autocast("cpu", enabled=_HAS_BFLOAT16):
        screened, final = network(ids, channels)
    gradients: Sequence[torch.Tensor] = torch.autograd.grad(
        (loss(final) + _SCREEN_WEIGHT * loss(screened)) / _BATCH, parameters
    )
    return gradients
