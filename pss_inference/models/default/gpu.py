"""The image CNN on a GPU."""

from collections.abc import Sequence

import numpy as np
import torch

from pss_inference.arrays import Array, Arrays
from pss_inference.models.default.networks.backbone import Backbone
from pss_inference.models.tensors import load_weights


class GpuBackbone:
    """The image CNN in torch, in half precision, for batches of one size."""

    def __init__(self, weights: Arrays, gpu: str, batch_size: int) -> None:
        self._gpu, self._batch_size, self._network = gpu, batch_size, Backbone().to(gpu)
        load_weights(self._network, weights, "backbone")

    @torch.inference_mode()
    def __call__(self, inks: Sequence[Array]) -> Array:
        # Always a full batch: another size would take other kernels, which round differently.
        full = np.stack([*inks, *[inks[0]] * (self._batch_size - len(inks))])
        with torch.autocast(self._gpu, torch.float16):
            bands = self._network(torch.tensor(full, device=self._gpu))
        return np.asarray(bands[: len(inks)].float().cpu().numpy())
