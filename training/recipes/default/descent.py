"""The loop that trains each of the default model's networks from scratch."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from pss_inference.arrays import Array


def steps_for(weights: Array, batch_size: int, passes: float, most: int) -> int:
    """Enough for that many passes over the examples in use. Past `most`, it overfits."""
    return min(max(round(passes * int(np.count_nonzero(weights)) / batch_size), 60), most)


def descend(
    parameters: Iterable[Any],
    logits_of: Callable[[Tensor], Tensor],
    truth: Array,
    weights: Array,
    *,
    steps: int,
    batch_size: int,
    rate: float,
    decay: float,
    smoothing: float,
) -> None:
    """`logits_of` takes indexes of examples, which are drawn in proportion to `weights`."""
    optimiser = torch.optim.AdamW(parameters, rate, weight_decay=decay, fused=True)
    rates = [group["lr"] for group in optimiser.param_groups]
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rates, steps, pct_start=0.12)
    targets = torch.tensor(truth, dtype=torch.float32) * (1 - 2 * smoothing) + smoothing
    drawn = torch.multinomial(torch.tensor(weights), steps * batch_size, replacement=True)
    for batch in drawn.view(steps, batch_size):
        logits = logits_of(batch)
        optimiser.zero_grad()
        torch.autograd.backward(binary_cross_entropy_with_logits(logits, targets[batch].to(logits)))
        optimiser.step()
        schedule.step()


class Dropout:
    """A dropout with a stock of masks: on a CPU, new ones cost more than a small network."""

    def __init__(self, share: float, width: int, device: torch.device) -> None:
        self._masks = (torch.rand(4096, width, device=device) > share) / (1 - share)

    def __call__(self, rows: Tensor) -> Tensor:
        first = int(torch.randint(len(self._masks) - len(rows), ()))
        return rows * self._masks[first : first + len(rows)]
