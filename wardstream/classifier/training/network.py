"""The network: a small BERT that gives each token a logit, after its first layers and after its last."""

import torch
from torch.nn.functional import gelu, scaled_dot_product_attention
from transformers import AutoModel

from wardstream.classifier.encoder import TOP_TOKENS

BASE_MODEL = "sentence-transformers/all-MiniLM-L6-v2"


class Network(torch.nn.Module):  # type: ignore[misc, unused-ignore]
    """Scores windows. The channel goes in as BERT's token type: 0 for a user, 1 for a tool."""

    def __init__(self, base: str = BASE_MODEL, *, layers: int = 6, screen_layers: int = 2) -> None:
        super().__init__()
        bert = AutoModel.from_pretrained(base, add_pooling_layer=False)
        self.embeddings = bert.embeddings
        self.layers = bert.encoder.layer[:layers]
        self.screen_layers = screen_layers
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
        states = self.embeddings(input_ids=ids, token_type_ids=channels[:, None].expand_as(ids))
        mask = (ids != 0)[:, None, None, :]
        logits = []
        for depth, layer in enumerate(self.layers, 1):
            states = self._apply_layer(layer, states, mask)
            if depth == self.screen_layers:
                logits.append(self.screen_head(states)[..., 0])
                if screen_only:
                    return logits
        return [*logits, self.head(states)[..., 0]]

    def _apply_layer(self, layer: torch.nn.Module, states: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        attention = layer.attention.self
        query, key, value = (
            project(states).unflatten(-1, (self.heads, -1)).transpose(1, 2)
            for project in (attention.query, attention.key, attention.value)
        )
        mixed = scaled_dot_product_attention(query, key, value, mask).transpose(1, 2).flatten(2)
        states = layer.attention.output(mixed, states)
        output: torch.Tensor = layer.output(gelu(layer.intermediate.dense(states)), states)
        return output


def pool(logits: torch.Tensor, ids: torch.Tensor) -> torch.Tensor:
    """Return each window's logit: the mean of its highest token logits."""
    top = logits.masked_fill(ids == 0, -torch.inf).topk(min(TOP_TOKENS, ids.shape[1])).values
    real = top.isfinite()
    pooled: torch.Tensor = top.where(real, 0).sum(1) / real.sum(1)
    return pooled
