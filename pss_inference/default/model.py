"""The default model: text CNN, topics and image CNN on each page, and a fusion MLP across pages."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from pss_inference.default import wording
from pss_inference.default.backbone import BANDS, CHANNELS, Backbone
from pss_inference.default.comparison import compare
from pss_inference.default.fusion import Fusion, Standardise, fusion_input
from pss_inference.default.lines import token_numbers
from pss_inference.default.preparation import NETWORK_INPUTS
from pss_inference.default.text import TextCnn
from pss_inference.features import Arrays, Features, Reading
from pss_inference.model import Device, Model, StoredModel
from pss_inference.tensors import choose_device, load_weights
from pss_inference.topics import Topics

GPU_BATCH = 16


class LookHead(nn.Module):
    """Whether a page looks like a first page and like a last one, from its image and measures."""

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


class DefaultModel(Model):
    def __init__(self, stored: StoredModel, device: Device, batch_size: int | None = None) -> None:
        super().__init__(stored)
        weights, self._device = stored.weights, choose_device(device)
        self.on_gpu = self.half_precision = self._device.type == "cuda"
        self.batch_size = batch_size or (GPU_BATCH if self.on_gpu else 1)
        self._topics, self._vocabulary = Topics(weights), weights["tokens"]
        self._backbone, self._text = Backbone(), TextCnn(len(self._vocabulary))
        self._look = LookHead(len(weights["look.measures.mean"]))
        self.fusion = Fusion(
            weights["fusion.ramps.start"].shape[1],
            len({name.split(".")[2] for name in weights if name.startswith("fusion.members.")}),
        )
        for name, network in (
            ("backbone", self._backbone),
            ("text", self._text),
            ("look", self._look),
            ("fusion", self.fusion),
        ):
            load_weights(network.to(self._device), weights, name)

    def _tensors(self, *arrays: object) -> list[Tensor]:
        return [torch.as_tensor(array, device=self._device) for array in arrays]

    @torch.inference_mode()
    def _encode_batch(self, readings: Sequence[Reading]) -> list[Features]:
        # Always a full batch: another size would take other kernels, which round differently.
        full = [*readings, *[readings[0]] * (self.batch_size - len(readings))]
        ink, tokens, traits, measures = (
            np.stack([reading.arrays[name] for reading in full])
            for name in (*NETWORK_INPUTS, "measures")
        )
        with torch.autocast(self._device.type, torch.float16, enabled=self.half_precision):
            bands = self._backbone(*self._tensors(ink)).float()
        learnt = {
            "text": self._text.embed(
                *self._tensors(token_numbers(tokens, self._vocabulary), traits)
            ),
            "image": self._look.image(bands).half(),
            "look": self._look(bands, *self._tensors(measures)),
        }
        rows = {name: tensor.cpu().numpy() for name, tensor in learnt.items()}
        return [
            Features(
                arrays={k: v for k, v in reading.arrays.items() if k not in NETWORK_INPUTS}
                | {name: rows[name][number] for name in rows}
                | {"topics": self._topics.infer(wording.words(reading.lines))},
                lines=reading.lines,
            )
            for number, reading in enumerate(readings)
        ]

    @torch.inference_mode()
    def judge(self, context: Sequence[Features], page: Features) -> tuple[float, Features]:
        pages, window = self.stack([context[0], context[-1], page]), np.array([[0, 1, 2]])
        (values,) = self._tensors(fusion_input(pages, window, compare(context[-1], page)[None]))
        return float(self.fusion(self.fusion.ramps(values)).sigmoid()), page

    @torch.inference_mode()
    def stack(self, pages: Sequence[Features]) -> Arrays:
        """The pages' arrays as `fusion_input` takes them."""
        names = "text", "look", "image", "measures", "topics"
        arrays = {name: np.stack([page.arrays[name] for page in pages]) for name in names}
        by_text = self._text.out(*self._tensors(arrays["text"])).cpu().numpy()
        return arrays | {"roles": np.hstack([arrays["look"], by_text])}
