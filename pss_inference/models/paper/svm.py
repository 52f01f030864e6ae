"""The paper's baseline: a linear SVM on words and topics."""

from collections.abc import Sequence

import numpy as np

from pss_inference.arrays import Array, sigmoid
from pss_inference.models.manifest import StoredModel
from pss_inference.models.model import Model
from pss_inference.models.paper.text import following, stems, text_arrays
from pss_inference.models.topics import Topics
from pss_inference.page_data import Features, Judgement, Memory, Reading
from pss_inference.runtime.devices import Device


def svm_input(before: Features, page: Features, vocabulary_size: int) -> Array:
    """The paper's four steps in order: word counts, topics, their distances, the page before."""
    return np.concatenate(
        [
            part
            for arrays in (page.arrays, before.arrays)
            for part in (
                np.bincount(arrays["words"], minlength=vocabulary_size),
                arrays["topics"],
                arrays["distances"],
            )
        ]
    )


class SvmModel(Model):
    """A model of the `svm` recipe."""

    def __init__(self, stored: StoredModel, device: Device, batch_size: int | None) -> None:
        super().__init__(stored, device, batch_size)
        self._topics = Topics(stored.weights)
        self._weight, self._bias = stored.weights["svm.weight"], stored.weights["svm.bias"][0]

    def _encode_batch(self, readings: Sequence[Reading]) -> list[Features]:
        return [Features(arrays=text_arrays(self._topics, stems(one))) for one in readings]

    def judge(
        self, context: Sequence[Features], page: Features, memory: Memory | None
    ) -> Judgement:
        page = following(context[-1], page)
        values = svm_input(context[-1], page, len(self._topics.vocabulary))
        # A model of fewer steps has fewer weights.
        margin = values[: len(self._weight)] @ self._weight + self._bias
        return Judgement(float(sigmoid(margin)), page)
