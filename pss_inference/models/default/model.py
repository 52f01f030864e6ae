"""The default model: text CNN, topics and image CNN on each page, and a fusion MLP across pages."""

from collections.abc import Callable, Sequence
from dataclasses import fields

import numpy as np

from pss_inference.arrays import Array, Arrays, sigmoid
from pss_inference.models.default import wording
from pss_inference.models.default.comparison import compare
from pss_inference.models.default.graphs import FusionGraph, load_graph
from pss_inference.models.default.inputs import PAGE_GROUPS
from pss_inference.models.default.labelled import LabelledPages
from pss_inference.models.default.lines import token_numbers
from pss_inference.models.default.memory import SURE, as_memory, extended, trimmed
from pss_inference.models.default.preparation import NETWORK_INPUTS
from pss_inference.models.default.second_stage import SecondStage
from pss_inference.models.default.signature import signature
from pss_inference.models.default.windows import join_groups, window_groups
from pss_inference.models.manifest import StoredModel, weights_under
from pss_inference.models.model import Model
from pss_inference.models.topics import Topics
from pss_inference.page_data import Features, Judgement, Memory, Reading, stacked
from pss_inference.runtime.devices import Device, choose_gpu

GPU_BATCH = 16


def load_backbone(
    weights: Arrays, gpu: str | None, batch_size: int
) -> Callable[[Sequence[Array]], Array]:
    """The image CNN, from some pages' ink to their bands."""
    if gpu:
        from pss_inference.models.default.gpu import GpuBackbone

        return GpuBackbone(weights, gpu, batch_size)
    network = load_graph("backbone", weights_under("backbone", weights))
    return lambda inks: np.concatenate([network(ink=ink[None])["bands"] for ink in inks])


class DefaultModel(Model):
    """A model of the default recipe. Only its image CNN is large enough to gain from a GPU."""

    def __init__(self, stored: StoredModel, device: Device, batch_size: int | None = None) -> None:
        super().__init__(stored, device, batch_size)
        weights, self._inputs, gpu = stored.weights, stored.manifest.features, choose_gpu(device)
        self.on_gpu, self.batch_size = bool(gpu), batch_size or (GPU_BATCH if gpu else 1)
        self._topics, self._vocabulary = Topics(weights), weights["tokens"]
        self._backbone = load_backbone(weights, gpu, self.batch_size)
        self._look = load_graph("look", weights_under("look", weights))
        self._text = load_graph("text", weights_under("text", weights))
        self._text_roles = load_graph("text_roles", weights_under("text", weights))
        self.fusion = FusionGraph(weights_under("fusion", weights), self._inputs["fusion"])
        self.second_stage: SecondStage | None = None
        if "memory" in self._inputs:
            self.second_stage = SecondStage(weights_under("second", weights), self._inputs)
        self.labelled: LabelledPages | None = None
        if "labelled.starts" in weights:
            names = (field.name for field in fields(LabelledPages))
            self.labelled = LabelledPages(*(weights[f"labelled.{name}"] for name in names))

    def _encode_batch(self, readings: Sequence[Reading]) -> list[Features]:
        bands = self._backbone([reading.arrays["ink"] for reading in readings])
        return [*map(self._encode_page, readings, bands)]

    def _encode_page(self, reading: Reading, bands: Array) -> Features:
        measures = join_groups(self._inputs["look"], reading.arrays)
        look = self._look(bands=bands[None], measures=measures)
        numbers = token_numbers(reading.arrays["tokens"], self._vocabulary)
        text = self._text(numbers=numbers[None], traits=reading.arrays["traits"][None])
        arrays = {k: v for k, v in reading.arrays.items() if k not in NETWORK_INPUTS} | {
            "text": text["text"][0],
            "image": look["scaled_bands"][0].astype(np.float16),
            "look": look["logits"][0],
            "topics": self._topics.infer(wording.words(reading.lines)),
        }
        if self.second_stage:
            arrays["signature"] = signature(reading, arrays["image"], look["scaled_measures"][0])
        return Features(arrays=arrays, lines=reading.lines)

    def judge(
        self, context: Sequence[Features], page: Features, memory: Memory | None
    ) -> Judgement:
        pages = self.stack([context[0], context[-1], page])
        compared = compare(context[-1], page, self._inputs["fusion"])
        groups = window_groups(pages, np.array([[0, 1, 2]]), compared)
        logit = self.fusion(groups)
        if not self.second_stage:
            return Judgement(float(sigmoid(logit[0])), page)
        # With no memory yet, the page before is the first one, which is known to be a start.
        latest = as_memory(pages["signature"][1:], np.insert(logit, 0, SURE), pages["roles"][1:])
        if memory:
            latest = extended(memory.arrays, {name: rows[1:] for name, rows in latest.items()})
        (revised,) = self.second_stage.logits(
            latest, np.array([len(latest["logit"]) - 1]), groups, self.labelled
        )
        return Judgement(float(sigmoid(revised)), page, Memory(arrays=trimmed(latest)))

    def stack(self, pages: Sequence[Features]) -> Arrays:
        """What `window_groups` and the memory need of encoded pages."""
        measures = [group.name for group in self._inputs["fusion"] if group in PAGE_GROUPS]
        learnt = ["text", "look", "image", "topics", *(["signature"] if self.second_stage else [])]
        arrays = stacked(pages, learnt + measures)
        by_text = self._text_roles(text=arrays["text"])["logits"]
        return arrays | {"roles": np.hstack([arrays["look"], by_text])}
