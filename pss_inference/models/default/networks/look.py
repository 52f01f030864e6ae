"""The head that judges a page by its look."""

import torch
from torch import Tensor, nn

from pss_inference.models.default.networks.backbone import BANDS, CHANNELS
from pss_inference.models.default.networks.fusion import Standardise


class LookHead(nn.Module):
    """The head that tells from image and measures if a page looks like a first or a last one."""

    def __init__(self, measures: int) -> None:
        super().__init__()
        self.image, self.measures = Standardise(BANDS, CHANNELS), Standardise(measures)
        self.out = nn.Linear(BANDS * CHANNELS + measures, 2)

    def inputs(self, bands: Tensor, measures: Tensor) -> Tensor:
        # The measures are few and hold on other paper, so their weights are left freer.
        return torch.cat([self.image(bands).flatten(1), 3 * self.measures(measures)], 1)

    def forward(self, bands: Tensor, measures: Tensor) -> Tensor:
        logits: Tensor = self.out(self.inputs(bands, measures))
        return logits
