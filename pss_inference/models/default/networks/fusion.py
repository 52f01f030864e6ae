"""The fusion MLP: from a page and the two before it to the odds of a cut."""

import torch
from torch import Tensor, nn

SEGMENTS, HIDDEN, MEMBERS = 3, 64, 4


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


def member(inputs: int, hidden: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.SiLU(), nn.Linear(hidden, 1), nn.Flatten(0))


class Fusion(nn.Module):
    """The mean of a few MLPs, calibrated."""

    calibration: Tensor  # Slope and intercept.

    def __init__(self, inputs: int, members: int = MEMBERS, hidden: int = HIDDEN) -> None:
        super().__init__()
        self.ramps = Ramps(inputs)
        self.members = nn.ModuleList(member(SEGMENTS * inputs, hidden) for _ in range(members))
        self.register_buffer("calibration", torch.tensor([1.0, 0.0]))

    def forward(self, ramps: Tensor) -> Tensor:
        mean = torch.stack([one(ramps) for one in self.members]).mean(0)
        return self.calibration[0] * mean + self.calibration[1]
