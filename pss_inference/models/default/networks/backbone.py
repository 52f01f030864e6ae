"""ConvNeXt-Atto, with timm's parameter names."""

from collections import OrderedDict
from math import ceil

import torch
from torch import Tensor, nn

WIDTHS, DEPTHS = (40, 80, 160, 320), (2, 2, 6, 2)
BANDS, CHANNELS = 3, WIDTHS[2] + WIDTHS[3]


class ChannelNorm(nn.LayerNorm):
    """A layer norm over the channels of (pages, channels, height, width)."""

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)


class Block(nn.Module):
    """One residual block of ConvNeXt."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.conv_dw = nn.Conv2d(width, width, 7, padding=3, groups=width)
        self.norm = nn.LayerNorm(width, 1e-6)
        self.mlp = nn.Sequential(
            OrderedDict(
                fc1=nn.Linear(width, 4 * width), act=nn.GELU(), fc2=nn.Linear(4 * width, width)
            )
        )
        self.gamma = nn.Parameter(torch.ones(width))

    def forward(self, x: Tensor) -> Tensor:
        change: Tensor = self.mlp(self.norm(self.conv_dw(x).permute(0, 2, 3, 1))) * self.gamma
        return x + change.permute(0, 3, 1, 2)


class Backbone(nn.Module):
    """The image CNN, whose weights stay as ImageNet left them."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, WIDTHS[0], 4, 4), ChannelNorm(WIDTHS[0], 1e-6))
        self.stages = nn.Sequential()
        for before, width, depth in zip((0, *WIDTHS), WIDTHS, DEPTHS, strict=False):
            halve = [ChannelNorm(before, 1e-6), nn.Conv2d(before, width, 2, 2)] if before else []
            blocks = nn.Sequential(*(Block(width) for _ in range(depth)))
            self.stages.append(
                nn.Sequential(OrderedDict(downsample=nn.Sequential(*halve), blocks=blocks))
            )

    def forward(self, ink: Tensor) -> Tensor:
        """(pages, height, width) of 0 to 255, to (pages, BANDS, CHANNELS).

        The last two stages are each averaged over horizontal bands, which keeps head from foot.
        """
        paper = 1 - ink[:, None] / 255
        mean = torch.tensor([0.485, 0.456, 0.406], device=ink.device)[:, None, None]
        spread = torch.tensor([0.229, 0.224, 0.225], device=ink.device)[:, None, None]
        x = ((paper - mean) / spread).contiguous(memory_format=torch.channels_last)
        third = self.stages[:3](self.stem(x))
        return torch.cat([_band_means(third), _band_means(self.stages[3](third))], 2)


def _band_means(maps: Tensor) -> Tensor:
    """As `adaptive_avg_pool2d` gives them, which exports as a hundred steps."""
    rows, height = maps.mean(3), maps.shape[2]
    ends = [(band * height // BANDS, ceil((band + 1) * height / BANDS)) for band in range(BANDS)]
    return torch.stack([rows[..., top:bottom].mean(2) for top, bottom in ends], 1)
