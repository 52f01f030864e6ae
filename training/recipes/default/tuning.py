"""Moving a fusion's weights toward some examples, without torch."""

import numpy as np

from pss_inference.arrays import Array
from pss_inference.models.default.graphs import FusionGraph, load_graph
from pss_inference.runtime.network import WEIGHT

RATE = 3e-4
_STEPS, _WARM_STEPS, _BATCH_SIZE = 150, 18, 128
_DROPOUT, _SMOOTHING, _MASKS = 0.4, 0.01, 4096
_MEAN_FADING, _SQUARE_FADING = 0.9, 0.999  # Adam's betas.


def tuned(fusion: FusionGraph, values: Array, truth: Array, seed: int) -> FusionGraph:
    """A copy, after a short run of Adam on the gradients that torch's exported graph gives."""
    rng = np.random.default_rng(seed)
    free = {name: one.astype("f") for name, one in fusion.weights.items() if "members." in name}
    fixed = {name: one for name, one in fusion.weights.items() if name not in free}
    gradients_of = load_graph("fusion_gradients", fixed)
    means, squares = ({name: np.zeros_like(one) for name, one in free.items()} for _ in range(2))
    targets = np.where(truth, 1 - _SMOOTHING, _SMOOTHING).astype("f")
    # Drawing new masks for each step would cost more than the step.
    kept = rng.random((_MASKS, fixed["ramps.start"].size), np.float32) > _DROPOUT
    masks = kept / np.float32(1 - _DROPOUT)
    for step in range(1, _STEPS + 1):
        rows = rng.integers(len(values), size=_BATCH_SIZE)
        dropout = masks[rng.integers(_MASKS - _BATCH_SIZE) :][:_BATCH_SIZE]
        inputs = {"values": values[rows], "dropout": dropout, "targets": targets[rows]}
        gradients = gradients_of(**inputs, **{WEIGHT + name: one for name, one in free.items()})
        rate = _rate(step) * (1 - _SQUARE_FADING**step) ** 0.5 / (1 - _MEAN_FADING**step)
        for name, gradient in gradients.items():
            means[name] += (1 - _MEAN_FADING) * (gradient - means[name])
            squares[name] += (1 - _SQUARE_FADING) * (gradient * gradient - squares[name])
            free[name] -= rate * means[name] / (np.sqrt(squares[name]) + 1e-9)
    return FusionGraph(fixed | free, fusion.groups)


def _rate(step: int) -> float:
    """It rises and then falls, each along half a wave of a cosine."""
    angle = np.interp(step, [0, _WARM_STEPS, _STEPS], [-np.pi, 0, np.pi])
    return float(RATE * (1 + np.cos(angle)) / 2)
