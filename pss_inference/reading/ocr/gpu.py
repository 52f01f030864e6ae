"""Tesseract's line recogniser on a GPU, which takes a page's lines in batches.

The processor's graph works in whole numbers, for which torch has no LSTM on a card.
"""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from pss_inference.arrays import Array
from pss_inference.reading.ocr.traineddata import Language, read_language

_LINES_AT_ONCE = 32  # This bounds the memory on the card.
_STEP = 3  # The pixels of a line that make one step.


def _lstm(gates: list[Array]) -> nn.LSTM:
    size = len(gates[0])
    matrix = torch.tensor(np.vstack([gates[i] for i in (1, 2, 0, 3)]))  # Torch's order.
    lstm = nn.LSTM(matrix.shape[1] - size - 1, size)
    inputs, recurrent, bias = matrix[:, : -size - 1], matrix[:, -size - 1 : -1], matrix[:, -1]
    weights = {"weight_ih": inputs, "weight_hh": recurrent, "bias_ih": bias, "bias_hh": 0 * bias}
    lstm.load_state_dict({f"{name}_l0": one for name, one in weights.items()})
    return lstm


class _BatchRecogniser(nn.Module):
    def __init__(self, language: Language) -> None:
        super().__init__()
        self.filters = nn.Parameter(torch.tensor(language.filters))
        self.lstms = nn.ModuleList(map(_lstm, language.lstms))
        self.output = nn.Parameter(torch.tensor(language.output))

    def forward(self, lines: Tensor, steps: Tensor) -> Tensor:
        """(lines, height, width) with 0 after each line's end, to (steps, lines, codes)."""
        down, forward, backward, last = self.lstms
        filters = self.filters[:, :-1].reshape(-1, 1, 3, 3).mT
        x = nn.functional.conv2d(lines[:, None], filters, self.filters[:, -1], padding=1)
        x = nn.functional.max_pool2d(x, _STEP).tanh().permute(2, 3, 0, 1)
        x = down(x.flatten(1, 2))[0][-1].unflatten(0, x.shape[1:3])
        # Each line is reversed within its own length, so that its padding always comes last.
        times = torch.arange(len(x), device=x.device)
        reverse = (steps - 1 - times[:, None]) % len(x), torch.arange(len(steps), device=x.device)
        x = last(backward(forward(x)[0][reverse])[0][reverse])[0]
        return nn.functional.linear(x, self.output[:, :-1], self.output[:, -1]).softmax(2)


@cache
def _network(gpu: str, file: Path) -> _BatchRecogniser:
    return _BatchRecogniser(read_language(file)).to(gpu).eval()


@torch.inference_mode()
def recognise_on_gpu(gpu: str, file: Path, lines: Sequence[Array]) -> list[Array]:
    """A `Recognise`, once it has its `gpu`.

    A batch never holds lines of two pages, since a page's reading must not depend on the others.
    """
    found = []
    for first in range(0, len(lines), _LINES_AT_ONCE):
        batch = lines[first : first + _LINES_AT_ONCE]
        widest, steps = max(one.shape[1] for one in batch), [one.shape[1] // _STEP for one in batch]
        padded = np.stack([np.pad(one, ((0, 0), (0, widest - one.shape[1]))) for one in batch])
        inputs = (torch.tensor(one, device=gpu) for one in (padded, steps))
        odds = _network(gpu, file)(*inputs).cpu().numpy()
        found += [odds[:length, number] for number, length in enumerate(steps)]
    return found
