"""The fusion MLP: from a page and the two before it to the odds of a cut."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from pss_inference.arrays import Array, Arrays, unit
from pss_inference.models.default.inputs import PAGE_GROUPS, of_page_before
from pss_inference.models.feature_groups import FeatureGroup
from pss_inference.models.topics import distances

SEGMENTS, HIDDEN = 3, 64


def join_groups(groups: Sequence[FeatureGroup], values: Arrays) -> Array:
    """(rows, all their sizes): the groups side by side, in the order that a model lists."""
    return np.hstack([values[one.name].reshape(-1, one.size) for one in groups], dtype=np.float32)


def window_groups(pages: Arrays, windows: Array, compared: Arrays) -> Arrays:
    """Feature groups, with a row for each window: three indexes into `pages`, oldest first.

    `roles` are the two heads' logits of "a first page" and "a last page"; `compared` has
    `comparison.compare` of each window's last two pages.
    """
    earlier, before, page = windows.T
    image, topics = unit(pages["image"].astype(np.float32)), pages["topics"]
    values = compared | {
        "window.roles": np.hstack([pages["roles"][index] for index in (page, before, earlier)]),
        "window.topic_distances": np.hstack(
            [distances(topics[page], topics[index]) for index in (before, earlier)]
        ),
        "window.image_likeness": np.array(
            [np.einsum("bc,bc->b", image[a], image[b]) for a, b in windows[:, 1:]]
        ),
    }
    for name in pages.keys() & {group.name for group in PAGE_GROUPS}:
        values |= {name: pages[name][page], of_page_before(name): pages[name][before]}
    return values


class Standardise(nn.Module):
    """A layer that scales values by their mean and spread in training, and clips outliers."""

    mean: Tensor
    spread: Tensor

    def __init__(self, *shape: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(shape))
        self.register_buffer("spread", torch.ones(shape))

    def fit(self, values: Tensor) -> None:
        self.mean, self.spread = values.mean(0), values.std(0, correction=0) + 0.05

    def forward(self, values: Tensor) -> Tensor:
        return ((values - self.mean) / self.spread).clamp(-4, 4)


class Ramps(nn.Module):
    """A layer that gives a value's way through a few quantile ranges, which bounds it."""

    start: Tensor
    length: Tensor

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.register_buffer("start", torch.zeros(SEGMENTS, inputs))
        self.register_buffer("length", torch.ones(SEGMENTS, inputs))
        self.standardise = Standardise(SEGMENTS * inputs)

    def fit(self, values: Tensor) -> None:
        knots = values.quantile(torch.linspace(0.02, 0.98, SEGMENTS + 1).to(values), dim=0)
        self.start, self.length = knots[:-1], knots.diff(dim=0).clamp(min=0.01)
        self.standardise.fit(self._ways(values))

    def _ways(self, values: Tensor) -> Tensor:
        return (values[:, None] - self.start).div_(self.length).clamp_(0, 1).flatten(1)

    def forward(self, values: Tensor) -> Tensor:
        ramps: Tensor = self.standardise(self._ways(values))
        return ramps


def member(inputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, HIDDEN), nn.SiLU(), nn.Linear(HIDDEN, 1), nn.Flatten(0))


class Fusion(nn.Module):
    """The mean of a few MLPs, calibrated."""

    calibration: Tensor  # Slope and intercept.

    def __init__(self, inputs: int, members: int) -> None:
        super().__init__()
        self.ramps = Ramps(inputs)
        self.members = nn.ModuleList(member(SEGMENTS * inputs) for _ in range(members))
        self.register_buffer("calibration", torch.tensor([1.0, 0.0]))

    def forward(self, ramps: Tensor) -> Tensor:
        mean = torch.stack([one(ramps) for one in self.members]).mean(0)
        return self.calibration[0] * mean + self.calibration[1]

    @torch.inference_mode()
    def logits(self, values: Array) -> Array:
        found: Tensor = self(self.ramps(torch.tensor(values, device=self.calibration.device)))
        return found.cpu().numpy()
