"""The back end for any Hugging Face sequence classifier. It needs the `torch` extra."""

import re
import threading
from collections.abc import Iterator, Sequence
from typing import Any

import torch
import transformers
from huggingface_hub.errors import GatedRepoError, RepositoryNotFoundError

from wardstream.classifier.calibration import logistic
from wardstream.classifier.detector import DetectorError, describe
from wardstream.classifier.labels import attack_classes
from wardstream.classifier.windowed import Judgement, Window
from wardstream.classifier.windows import windows
from wardstream.classifier.wordpiece import Token

# Attention's memory grows with the square of the window.
_WIDEST_WINDOW = 512
_TOKENS_IN_A_BATCH = {"cpu": 1024, "cuda": 16_384}
# Text is tokenized a passage at a time, which bounds memory. They are long, since a normaliser cannot join across them.
_PASSAGE = re.compile(r".{1,32768}(?=\s|\Z)|.{1,32768}", re.DOTALL)
# A tokenizer that is written in Python gives no offsets, so those of the passage stand in.
_SHORT_PASSAGE = re.compile(r".{1,200}(?=\s|\Z)|.{1,200}", re.DOTALL)
_SURROGATE = re.compile("[\ud800-\udfff]")


class PretrainedModel:
    """Scores are the model's own probabilities. It is not told the channel."""

    def __init__(self, source: str) -> None:
        self.name = source
        self._tokenizer, self._network = _load(source)
        self._device = "cuda" if torch.cuda.is_available() else "cpu"
        self._network.to(self._device).eval()
        self._attacks = attack_classes(source, self._network.config.id2label)
        self._prefix, self._suffix = self._special_tokens()
        self._width = self._window() - len(self._prefix) - len(self._suffix)
        self._tokenizing = threading.Lock()

    def windows(self, text: str) -> Iterator[Window]:
        return windows(self._tokens(text), self._width, self._width - self._width // 4)

    def judge(self, windows: Sequence[Window], *, from_tool: bool) -> Sequence[Judgement]:
        logits: dict[int, float] = {}
        waiting = sorted(range(len(windows)), key=lambda index: -len(windows[index]))
        while waiting:
            size = _TOKENS_IN_A_BATCH[self._device] // len(windows[waiting[0]])
            # Without a padding token a model cannot tell where a shorter window ends.
            size = 1 if self._network.config.pad_token_id is None else size
            batch, waiting = waiting[:size], waiting[size:]
            logits.update(zip(batch, self._log_odds([windows[index] for index in batch]), strict=True))
        return [Judgement(logits[index], (each[0].start, each[-1].end)) for index, each in enumerate(windows)]

    def score(self, logit: float, windows: int, *, from_tool: bool) -> float:
        return logistic(logit)

    def _tokens(self, text: str) -> Iterator[Token]:
        for passage in (_PASSAGE if self._tokenizer.is_fast else _SHORT_PASSAGE).finditer(text):
            for token, (start, end) in self._encode(_SURROGATE.sub("\ufffd", passage[0])):
                yield Token(token, passage.start() + start, passage.start() + end)

    def _encode(self, text: str) -> Iterator[tuple[int, tuple[int, int]]]:
        with self._tokenizing:
            # A "[SEP]" in the text must stay text.
            encoded = self._tokenizer(
                text,
                add_special_tokens=False,
                split_special_tokens=True,
                return_offsets_mapping=self._tokenizer.is_fast,
                verbose=False,
            )
        ids = encoded["input_ids"]
        return zip(ids, encoded.get("offset_mapping") or [(0, len(text))] * len(ids), strict=True)

    def _log_odds(self, batch: list[Window]) -> list[float]:
        rows = [torch.tensor([*self._prefix, *(token.id for token in each), *self._suffix]) for each in batch]
        pad = torch.nn.utils.rnn.pad_sequence
        ids = pad(rows, batch_first=True, padding_value=self._network.config.pad_token_id or 0)
        mask = pad([torch.ones_like(row) for row in rows], batch_first=True)
        with torch.inference_mode():
            logits = self._network(
                input_ids=ids.to(self._device), attention_mask=mask.to(self._device)
            ).logits
        others = [index for index in range(logits.shape[1]) if index not in self._attacks]
        if not others or self._network.config.problem_type == "multi_label_classification":
            return list(logits[:, self._attacks].amax(1).tolist())
        return list((logits[:, self._attacks].logsumexp(1) - logits[:, others].logsumexp(1)).tolist())

    def _special_tokens(self) -> tuple[list[int], list[int]]:
        encoded = self._tokenizer("hello", return_special_tokens_mask=True)
        ids, special = encoded["input_ids"], encoded["special_tokens_mask"]
        return ids[: special.index(0)], ids[len(ids) - special[::-1].index(0) :]

    def _window(self) -> int:
        positions = getattr(self._network.config, "max_position_embeddings", None) or _WIDEST_WINDOW
        table = getattr(getattr(self._network.base_model, "embeddings", None), "position_embeddings", None)
        if (reserved := getattr(table, "padding_idx", None)) is not None:
            positions -= reserved + 1  # RoBERTa counts positions from after its padding token.
        return int(min(positions, self._tokenizer.model_max_length, _WIDEST_WINDOW))


def _load(source: str) -> tuple[Any, Any]:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        network, report = transformers.AutoModelForSequenceClassification.from_pretrained(
            source, dtype=torch.float32, trust_remote_code=False, output_loading_info=True
        )
        tokenizer = _load_tokenizer(source)
    except Exception as error:  # transformers and the hub raise errors of many kinds
        raise DetectorError(_advice(source, error)) from error
    if missing := sorted(report["missing_keys"]):
        raise DetectorError(f"{source} is not a trained sequence classifier: it has no {missing[0]}")
    return tokenizer, network


def _load_tokenizer(source: str) -> Any:
    """`AutoTokenizer` builds its class's usual normaliser, and drops the one that the model was trained with."""
    has_own = transformers.utils.cached_file(
        source, "tokenizer.json", _raise_exceptions_for_missing_entries=False
    )
    loader = transformers.PreTrainedTokenizerFast if has_own else transformers.AutoTokenizer
    return loader.from_pretrained(source, trust_remote_code=False)


def _advice(source: str, error: BaseException) -> str:
    cause: BaseException | None = error
    while cause is not None:
        if isinstance(cause, GatedRepoError):
            return (
                f"{source} is gated: accept its licence at https://huggingface.co/{source}, then set HF_TOKEN"
                " or run `hf auth login`; or use classifier.model: builtin"
            )
        if isinstance(cause, RepositoryNotFoundError):
            return (
                f"{source} is neither a folder nor a model on huggingface.co: check the name,"
                " and set HF_TOKEN if the model is private"
            )
        cause = cause.__cause__ or cause.__context__
    return (
        f"cannot load {source} ({describe(error)[:200]}): check the name, the network and, for a gated model,"
        " HF_TOKEN; or download the model and give its folder"
    )
