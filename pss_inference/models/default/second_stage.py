"""The second stage, which revises the fusion's logit by the stream's memory and labelled pages."""

import numpy as np

from pss_inference.arrays import Array, Arrays
from pss_inference.models.default.attention_input import attention_input
from pss_inference.models.default.graphs import FusionGraph, load_graph
from pss_inference.models.default.labelled import LabelledPages, labelled_features
from pss_inference.models.default.memory import recall
from pss_inference.models.default.memory_features import memory_features
from pss_inference.models.feature_groups import NetworkInputs
from pss_inference.models.manifest import weights_under


class SecondStage:
    """MLPs and attention networks over the memory, and MLPs that correct them by labelled pages.

    The first two kinds err on different pages, so their mean is better than either.
    """

    def __init__(self, weights: Arrays, inputs: NetworkInputs) -> None:
        self._memory = FusionGraph(weights_under("memory", weights), inputs["memory"])
        self._attention = load_graph("attention", weights_under("attention", weights))
        self._labelled = FusionGraph(weights_under("labelled", weights), inputs["labelled"])

    def logits(
        self, memory: Arrays, pages: Array, groups: Arrays, labelled: LabelledPages | None
    ) -> Array:
        """For `pages`, which are rows of `memory`. `groups` has the fusion's input for each."""
        past = recall(memory, pages)
        by_attention = self._attention(**attention_input(past)._asdict())["logits"]
        logits: Array = (self._memory(groups | memory_features(past)) + by_attention) / 2
        if labelled is None:
            return logits
        return np.add(logits, self._labelled(labelled_features(labelled, memory, pages, logits)))
