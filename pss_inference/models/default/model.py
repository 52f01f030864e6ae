"""The default model: text CNN, topics and image CNN on each page, and a fusion MLP across pages."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from pss_inference.arrays import Array, Arrays
from pss_inference.models.default import wording
from pss_inference.models.default.backbone import BANDS, CHANNELS, Backbone
from pss_inference.models.default.comparison import compare
from pss_inference.models.default.fusion import Fusion, Standardise, fusion_input, join_groups
from pss_inference.models.default.inputs import PAGE_GROUPS
from pss_inference.models.default.lines import token_numbers
from pss_inference.models.default.preparation import NETWORK_INPUTS
from pss_inference.models.default.text import TextCnn
from pss_inference.models.feature_groups import total_size
from pss_inference.models.manifest import StoredModel
from pss_inference.models.model import Model
from pss_inference.models.registry import Device
from pss_inference.models.tensors import choose_device, load_weights
from pss_inference.models.topics import Topics
from pss_inference.page_data import Features, Reading, stacked

GPU_BATCH = 16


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


class DefaultModel(Model):
    """A model of the default recipe."""

    def __init__(self, stored: StoredModel, device: Device, batch_size: int | None = None) -> None:
        super().__init__(stored, device, batch_size)
        weights, self._device = stored.weights, choose_device(device)
        self.on_gpu = self.half_precision = self._device.type == "cuda"
        self.batch_size = batch_size or (GPU_BATCH if self.on_gpu else 1)
        self._topics, self._vocabulary = Topics(weights), weights["tokens"]
        self._backbone, self._text = Backbone(), TextCnn(len(self._vocabulary))
        self._inputs = stored.manifest.features
        self._look = LookHead(total_size(self._inputs["look"]))
        self.fusion = Fusion(
            total_size(self._inputs["fusion"]),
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
        ink, tokens, traits = stacked(full, NETWORK_INPUTS).values()
        measured = stacked(full, (group.name for group in self._inputs["look"]))
        measures = join_groups(self._inputs["look"], measured)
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
        pages, window = [context[0], context[-1], page], np.array([[0, 1, 2]])
        compared = compare(context[-1], page, self._inputs["fusion"])
        (values,) = self._tensors(self.fusion_input(pages, window, compared))
        return float(self.fusion(self.fusion.ramps(values)).sigmoid()), page

    @torch.inference_mode()
    def fusion_input(self, pages: Sequence[Features], windows: Array, compared: Arrays) -> Array:
        """`fusion.fusion_input` for encoded pages, with the groups that this model takes."""
        groups = self._inputs["fusion"]
        measures = (group.name for group in groups if group in PAGE_GROUPS)
        arrays = stacked(pages, ("text", "look", "image", "topics", *measures))
        by_text = self._text.out(*self._tensors(arrays["text"])).cpu().numpy()
        arrays["roles"] = np.hstack([arrays["look"], by_text])
        return fusion_input(groups, arrays, windows, compared)
