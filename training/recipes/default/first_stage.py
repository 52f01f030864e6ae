"""Training the fusion, which sees a page and the two before it."""

from typing import cast

import numpy as np
import torch
from torch import Tensor, nn

from pss_inference.arrays import Array, Arrays
from pss_inference.models.default.inputs import INPUTS
from pss_inference.models.default.networks.fusion import SEGMENTS, Fusion
from pss_inference.models.default.windows import join_groups
from pss_inference.progress import track
from training.recipes.default.examples import Examples
from training.recipes.default.mlp import fit_member, fit_ramps, logits_of


def fit_first_stage(
    examples: Examples, groups: Arrays, folds: Array, device: torch.device
) -> tuple[Fusion, Array]:
    """Also gives each window's logit from a fusion that saw nothing of that page's fold."""
    values = join_groups(INPUTS["fusion"], groups)
    fusion = Fusion(values.shape[1]).to(device)
    ramps, held_out = fit_ramps(fusion, values), np.zeros(len(values), np.float32)
    weights = examples.weights(examples.windows[:, 2])
    for fold in track(range(folds.max() + 1), "Training the fusion"):
        inside = folds[examples.windows] == fold
        trial = Fusion(values.shape[1], 2).to(device)
        _fit(trial, ramps, examples.starts, weights * ~inside[:, 1:].any(1))
        held_out[inside[:, 2]] = logits_of(trial, ramps[inside[:, 2]])
    _fit(fusion, ramps, examples.starts, weights)
    return fusion, held_out


def _fit(fusion: Fusion, ramps: Tensor, truth: Array, weights: Array) -> None:
    """Every other member is blind to the measures of single pages, which give a source away."""
    names = [group.name for group in INPUTS["fusion"] for _ in range(group.size)]
    seen = [not name.startswith(("page.", "before.")) for name in names * SEGMENTS]
    mask = torch.tensor(seen, device=ramps.device)
    for number, member in enumerate(fusion.members):
        if number % 2:
            fit_member(member, ramps * mask, truth, weights, dropout=0.3)
            cast(nn.Linear, cast(nn.Sequential, member)[0]).weight.data *= mask
        else:
            fit_member(member, ramps, truth, weights, dropout=0.7)
