"""The network: a small BERT that gives each token a logit, after its first layers and after its last."""

import math

import torch
from torch.nn.functional import gelu
from transformers import AutoModel

from wardstream.classifier.encoder import TOP_TOKENS

# The share of the layers that every window goes through.
_SCREEN_SHARE = 0.25


class Network(torch.nn.Module):  # type: ignore[misc, unused-ignore]
    """Scores windows. The channel goes in as BERT's token type: 0 for a user, 1 for a tool."""

    def __init__(self, base: str) -> None:
        super().__init__()
        bert = AutoModel.from_pretrained(base, add_pooling_layer=False)
        self.embeddings = bert.embeddings
        self.layers = bert.encoder.layer
        self.screen_layers = math.ceil(_SCREEN_SHARE * len(self.layers))
        self.heads = bert.config.num_attention_heads
        # Half of the parameters. Frozen, words that the corpus lacks stay near their synonyms.
        self.embeddings.word_embeddings.requires_grad_(False)
        self.screen_head = torch.nn.Linear(bert.config.hidden_size, 1)
        self.head = torch.nn.Linear(bert.config.hidden_size, 1)
        # No dropout: it is slow on a CPU, and threads would draw from its generator in any order.
        self.eval()

    def forward(
        self, ids: torch.Tensor, channels: torch.Tensor, *, screen_only: bool = False
    ) -> list[torch.Tensor]:
        """Return the tokens' logits at the screen and then at the end. `ids` is padded with 0."""
        real = ids != 0
        # Only attention needs the padding. The dense layers, which take the time, get the real tokens alone.
        states = self.embeddings(input_ids=ids, token_type_ids=channels[:, None].expand_as(ids))[real]
        logits = []
        for depth, layer in enumerate(self.layers, 1):
            states = self._apply_layer(layer, states, real)
            if depth == self.screen_layers:
                logits.append(_padded(self.screen_head(states), real)[..., 0].float())
                if screen_only:
                    return logits
        return [*logits, _padded(self.head(states), real)[..., 0].float()]

    def _apply_layer(self, layer: torch.nn.Module, states: torch.Tensor, real: torch.Tensor) -> torch.Tensor:
        attention = layer.attention.self
        query, key, value = (
            _padded(project(states), real).unflatten(-1, (self.heads, -1)).transpose(1, 2)
            for project in (attention.query, attention.key, attention.value)
        )
        # Written out, since the gradient of torch's fused attention is slow on a CPU in bfloat16.
        scores = (query * query.shape[-1] ** -0.5) @ key.mT
        weights = scores.masked_fill(~real[:, None, None, :], -torch.inf).softmax(-1)
        states = layer.attention.output((weights @ value).transpose(1, 2)[real].flatten(1), states)
        output: torch.Tensor = layer.output(gelu(layer.intermediate.dense(states)), states)
        return output


def _padded(packed: torch.Tensor, real: torch.Tensor) -> torch.Tensor:
    return packed.new_zeros(*real.shape, packed.shape[-1]).index_put_((real,), packed)


def pool(logits: torch.Tensor, ids: torch.Tensor) -> torch.Tensor:
    """Return each window's logit: the mean of its highest token logits."""
    top = logits.masked_fill(ids == 0, -torch.inf).topk(min(TOP_TOKENS, ids.shape[1])).values
    real = top.isfinite()
    pooled: torch.Tensor = top.where(real, 0).sum(1) / real.sum(1)
    return pooled
