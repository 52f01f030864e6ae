"""A small network that learns for itself which remembered pages to compare a page with."""

import torch
from torch import Tensor, nn

from pss_inference.models.default.attention_input import PAGE_VALUES, SLOT_VALUES

_HEADS, _WIDTH, _VOTED = 8, 32, 4  # The heads also average the first values of each slot.


class Attention(nn.Module):
    """A correction to the fusion's logit, from several weighted means over the remembered pages."""

    def __init__(self) -> None:
        super().__init__()
        self.slot = nn.Sequential(
            nn.Linear(SLOT_VALUES, _WIDTH), nn.SiLU(), nn.Linear(_WIDTH, _WIDTH)
        )
        self.out = nn.Sequential(
            nn.Linear(PAGE_VALUES + _WIDTH + _HEADS * _VOTED, 48), nn.SiLU(), nn.Linear(48, 1)
        )

    def forward(self, slots: Tensor, present: Tensor, page: Tensor) -> Tensor:
        slots = slots.float()
        hidden = self.slot(slots)
        scores = 3 * hidden[..., :_HEADS].masked_fill(~present, -30)
        # One more slot, with nothing in it, lets a head attend to no page at all.
        weights = nn.functional.pad(scores, (0, 0, 0, 1)).softmax(1)[:, :-1]
        values = torch.unflatten(nn.functional.silu(hidden), 2, (_HEADS, -1))
        pooled = (weights[..., None] * values).sum(1).flatten(1)
        voted = (weights.mT @ slots[..., :_VOTED]).flatten(1)
        correction: Tensor = self.out(torch.cat([page, pooled, voted], 1))[:, 0]
        return 4 * page[:, 0] + 2 * correction
