"""The network: a small BERT, mean pooling and one logit."""

import torch
from transformers import AutoModel

BASE_MODEL = "sentence-transformers/all-MiniLM-L6-v2"


class Network(torch.nn.Module):  # type: ignore[misc, unused-ignore]
    """Scores windows. The channel goes in as BERT's token type: 0 for a user, 1 for a tool."""

    def __init__(self) -> None:
        super().__init__()
        # Dropout on attention would rule out the fused kernel.
        self.encoder = AutoModel.from_pretrained(
            BASE_MODEL, add_pooling_layer=False, attention_probs_dropout_prob=0.0
        )
        # Half of the parameters. Frozen, words that the corpus lacks stay near their synonyms.
        self.encoder.embeddings.word_embeddings.requires_grad_(False)
        self.head = torch.nn.Linear(self.encoder.config.hidden_size, 1)

    def forward(
        self, ids: torch.Tensor, channels: torch.Tensor, mask: torch.Tensor | None = None
    ) -> torch.Tensor:
        """Return a logit for each row of `ids`. Without padding there is no need for a `mask`."""
        types = channels[:, None].expand_as(ids)
        states = self.encoder(input_ids=ids, token_type_ids=types, attention_mask=mask).last_hidden_state
        pooled = states.mean(1) if mask is None else (states * mask[..., None]).sum(1) / mask.sum(1)[:, None]
        logits: torch.Tensor = self.head(pooled)[:, 0]
        return logits
