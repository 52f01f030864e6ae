"""Fitting the MLPs of a `Fusion`, on either stage."""

import numpy as np
import torch
from torch import Tensor, nn

from pss_inference.arrays import Array
from pss_inference.models.default.networks.fusion import Fusion
from training.recipes.default.descent import Dropout, descend, steps_for

_ROWS_AT_ONCE = 4096


def fit_ramps(fusion: Fusion, values: Array) -> Tensor:
    """Fits the fusion's first layer, and gives its output in half precision to save memory."""
    rows = torch.tensor(values, device=fusion.calibration.device)
    fusion.ramps.fit(rows[:: len(rows) // 10_000 + 1])
    return torch.cat([fusion.ramps(part).half() for part in torch.split(rows, _ROWS_AT_ONCE)])


def fit_member(
    network: nn.Module,
    ramps: Tensor,
    truth: Array,
    weights: Array,
    dropout: float,
    offsets: Array | None = None,
) -> None:
    """Training is short and noisy, or it learns its sources and fails on others.

    With `offsets`, it learns what to add to those logits.
    """
    start = torch.tensor(np.zeros(len(truth)) if offsets is None else offsets).to(ramps.device)
    drop = Dropout(dropout, ramps.shape[1], ramps.device)
    descend(
        network.parameters(),
        lambda batch: network(drop(ramps[batch].float())) + start[batch],
        truth,
        weights,
        steps=steps_for(weights, 256, passes=10, most=500),
        batch_size=256,
        rate=0.004,
        decay=2,
        smoothing=0.01,
    )


@torch.no_grad()
def logits_of(network: nn.Module, ramps: Tensor) -> Array:
    parts = [network(part.float()) for part in torch.split(ramps, _ROWS_AT_ONCE)]
    return torch.cat(parts).cpu().numpy()
