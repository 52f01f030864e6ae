"""What the attention network takes of the stream's memory."""

from typing import NamedTuple

import numpy as np

from pss_inference.arrays import Array, sigmoid
from pss_inference.models.default.memory import SLOTS, Recall
from pss_inference.models.default.memory_features import highest, weighted_mean
from pss_inference.models.default.signature import VIEWS

SLOT_VALUES, PAGE_VALUES = 4 * VIEWS + 11, 3 * VIEWS + 9


class AttentionInput(NamedTuple):
    """What the network takes for some pages."""

    slots: Array  # (pages, SLOTS, SLOT_VALUES), in half precision.
    present: Array  # (pages, SLOTS, 1)
    page: Array  # (pages, PAGE_VALUES), of which the first is a quarter of the fusion's logit.


def attention_input(past: Recall) -> AttentionInput:
    """Each value is scaled to about 1."""
    like, starts = past.like_page, sigmoid(past.logit)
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
