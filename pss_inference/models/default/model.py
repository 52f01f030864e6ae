"""The default model: text CNN, topics and image CNN on each page, and a fusion MLP across pages."""

from collections.abc import Sequence
from dataclasses import fields

import numpy as np
import torch
from scipy.special import expit
from torch import Tensor, nn

from pss_inference.arrays import Array, Arrays
from pss_inference.models.default import wording
from pss_inference.models.default.backbone import BANDS, CHANNELS, Backbone
from pss_inference.models.default.comparison import compare
from pss_inference.models.default.fusion import Fusion, Standardise, join_groups, window_groups
from pss_inference.models.default.inputs import PAGE_GROUPS
from pss_inference.models.default.labelled import LabelledPages
from pss_inference.models.default.lines import token_numbers
from pss_inference.models.default.memory import SURE, as_memory, extended, trimmed
from pss_inference.models.default.preparation import NETWORK_INPUTS
from pss_inference.models.default.second_stage import SecondStage
from pss_inference.models.default.signature import signature
from pss_inference.models.default.text import TextCnn
from pss_inference.models.feature_groups import total_size
from pss_inference.models.manifest import StoredModel
from pss_inference.models.model import Model
from pss_inference.models.registry import Device
from pss_inference.models.tensors import choose_device, load_weights
from pss_inference.models.topics import Topics
from pss_inference.page_data import Features, Judgement, Memory, Reading, stacked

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


def _members(weights: Arrays, fusion: str) -> int:
    prefix = f"{fusion}.members."
    return len({name.removeprefix(prefix).split(".")[0] for name in weights if prefix in name})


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
        self.fusion = Fusion(total_size(self._inputs["fusion"]), _members(weights, "fusion"))
        for name, network in (
            ("backbone", self._backbone),
            ("text", self._text),
            ("look", self._look),
            ("fusion", self.fusion),
        ):
            load_weights(network.to(self._device), weights, name)
        self.second_stage: SecondStage | None = None
        if "memory" in self._inputs:
            # It stays on the processor, since it is small and takes one page at a time.
            self.second_stage = SecondStage(self._inputs, _members(weights, "second.memory"))
            load_weights(self.second_stage, weights, "second")
        self.labelled: LabelledPages | None = None
        if "labelled.starts" in weights:
            names = (field.name for field in fields(LabelledPages))
            self.labelled = LabelledPages(*(weights[f"labelled.{name}"] for name in names))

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
        scaled = self._look.measures(*self._tensors(measures)).cpu().numpy()
        pages = []
        for number, reading in enumerate(readings):
            arrays = {k: v for k, v in reading.arrays.items() if k not in NETWORK_INPUTS}
            arrays |= {name: rows[name][number] for name in rows}
            arrays["topics"] = self._topics.infer(wording.words(reading.lines))
            if self.second_stage:
                arrays["signature"] = signature(reading, arrays["image"], scaled[number])
            pages.append(Features(arrays=arrays, lines=reading.lines))
        return pages

    def judge(
        self, context: Sequence[Features], page: Features, memory: Memory | None
    ) -> Judgement:
        pages = self.stack([context[0], context[-1], page])
        compared = compare(context[-1], page, self._inputs["fusion"])
        groups = window_groups(pages, np.array([[0, 1, 2]]), compared)
        logit = self.fusion.logits(self.fusion_input(groups))
        if not self.second_stage:
            return Judgement(float(expit(logit[0])), page)
        # With no memory yet, the page before is the first one, which is known to be a start.
        latest = as_memory(pages["signature"][1:], np.append(SURE, logit), pages["roles"][1:])
        if memory:
            latest = extended(memory.arrays, {name: rows[1:] for name, rows in latest.items()})
        (revised,) = self.second_stage.logits(
            latest, np.array([len(latest["logit"]) - 1]), groups, self.labelled
        )
        return Judgement(float(expit(revised)), page, Memory(arrays=trimmed(latest)))

    def fusion_input(self, groups: Arrays) -> Array:
        return join_groups(self._inputs["fusion"], groups)

    @torch.inference_mode()
    def stack(self, pages: Sequence[Features]) -> Arrays:
        """What `window_groups` and the memory need of encoded pages."""
        measures = [group.name for group in self._inputs["fusion"] if group in PAGE_GROUPS]
        learnt = ["text", "look", "image", "topics", *(["signature"] if self.second_stage else [])]
        arrays = stacked(pages, learnt + measures)
        by_text = self._text.out(*self._tensors(arrays["text"])).cpu().numpy()
        return arrays | {"roles": np.hstack([arrays["look"], by_text])}
