"""The text CNN, which runs down a page's lines."""

import torch
from torch import Tensor, nn

from pss_inference.models.default.lines import TRAITS

EMBEDDING = 64


class TextCnn(nn.Module):
    """The network that embeds a page's lines, and tells if it reads as a first or a last page."""

    def __init__(self, vocabulary_size: int) -> None:
        super().__init__()
        self.words = nn.Embedding(vocabulary_size + 1, 32, padding_idx=0)
        nn.init.zeros_(self.words.weight)  # So that a word means nothing until it is learnt.
        self.traits = nn.Linear(TRAITS, 32)
        self.filters = nn.Conv1d(32, EMBEDDING, 3, padding=1)
        self.out = nn.Sequential(nn.Dropout(0.3), nn.Linear(EMBEDDING, 2))

    def embed(self, numbers: Tensor, traits: Tensor) -> Tensor:
        """(pages, LINES, TOKENS) and (pages, LINES, TRAITS), to (pages, EMBEDDING)."""
        present = traits[..., :1]
        words = self.words(numbers).sum(2)
        lines = nn.functional.silu(0.3 * words + self.traits(traits)) * present
        return (torch.relu(self.filters(lines.mT)) * present.mT).amax(2)

    def forward(self, numbers: Tensor, traits: Tensor) -> Tensor:
        """(pages, 2): the logits of "a first page" and "a last page"."""
        logits: Tensor = self.out(self.embed(numbers, traits))
        return logits
