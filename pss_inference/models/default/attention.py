"""A small network that learns for itself which remembered pages to compare a page with."""

from typing import NamedTuple

import numpy as np
import torch
from scipy.special import expit
from torch import Tensor, nn

from pss_inference.arrays import Array
from pss_inference.models.default.memory import SLOTS, Recall
from pss_inference.models.default.memory_features import highest, weighted_mean
from pss_inference.models.default.signature import VIEWS

SLOT_VALUES, PAGE_VALUES = 4 * VIEWS + 11, 3 * VIEWS + 9
_HEADS, _WIDTH, _VOTED = 8, 32, 4  # The heads also average the first values of each slot.


class AttentionInput(NamedTuple):
    """What the network takes for some pages."""

    slots: Array  # (pages, SLOTS, SLOT_VALUES), in half precision.
    present: Array  # (pages, SLOTS, 1)
    page: Array  # (pages, PAGE_VALUES), of which the first is a quarter of the fusion's logit.


def attention_input(past: Recall) -> AttentionInput:
    """Each value is scaled to about 1."""
    like, starts = past.like_page, expit(past.logit)
    nearest = highest(like, past.present)
    is_first = np.broadcast_to((np.arange(SLOTS) == SLOTS - 1)[:, None], starts.shape)
    length = np.take_along_axis(past.age, past.open_first, 1)
    slots = [
        *(2 * starts - 1, is_first, past.logit / 4, (past.own_roles - past.roles) / 6),
        (past.own_logit - past.logit) / 4 * ~is_first,
        *(past.age == length, past.age <= length, past.age == 1, np.log(past.age) / 2),
        np.where(is_first | (past.age == 1), 0, 2 * np.roll(starts, 1, axis=1) - 1),
        *(2 * like, 4 * (like - nearest), 2 * past.befores_alike),
        2 * (past.like_own_before - like[:, :1]) * ~is_first,
    ]
    page = [
        *(past.own_logit / 4, past.logit[:, :1] / 4, past.own_roles / 6, past.roles[:, :1] / 6),
        *(np.log(length), np.log(past.present.sum(1, keepdims=True)) / 2),
        *(weighted_mean(starts, past.present), weighted_mean(like, past.present)),
        *(like[:, :1], nearest),
    ]
    return AttentionInput(
        np.concatenate(slots, -1, dtype=np.float16),
        past.present,
        np.concatenate(page, -1, dtype=np.float32)[:, 0],
    )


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
        values = nn.functional.silu(hidden).view(len(slots), SLOTS, _HEADS, -1)
        pooled = (weights[..., None] * values).sum(1).flatten(1)
        voted = (weights.mT @ slots[..., :_VOTED]).flatten(1)
        correction: Tensor = self.out(torch.cat([page, pooled, voted], 1))[:, 0]
        return 4 * page[:, 0] + 2 * correction
