"""The second stage, which revises the fusion's logit by the stream's memory and labelled pages."""

import numpy as np
import torch
from torch import nn

from pss_inference.arrays import Array, Arrays
from pss_inference.models.default.attention import Attention, attention_input
from pss_inference.models.default.fusion import Fusion, join_groups
from pss_inference.models.default.labelled import LabelledPages, labelled_features
from pss_inference.models.default.memory import recall
from pss_inference.models.default.memory_features import memory_features
from pss_inference.models.feature_groups import NetworkInputs, total_size


class SecondStage(nn.Module):
    """MLPs and attention networks over the memory, and MLPs that correct them by labelled pages.

    The first two kinds err on different pages, so their mean is better than either.
    """

    def __init__(self, inputs: NetworkInputs, members: int) -> None:
        super().__init__()
        self._inputs = inputs
        self.memory = Fusion(total_size(inputs["memory"]), members)
        self.attention = nn.ModuleList(Attention() for _ in range(members))
        self.labelled = Fusion(total_size(inputs["labelled"]), members)

    @torch.inference_mode()
    def logits(
        self, memory: Arrays, pages: Array, groups: Arrays, labelled: LabelledPages | None
    ) -> Array:
        """For `pages`, which are rows of `memory`. `groups` has the fusion's input for each."""
        past = recall(memory, pages)
        seen = [*map(torch.tensor, attention_input(past))]
        by_attention = np.mean([network(*seen).numpy() for network in self.attention], 0)
        values = join_groups(self._inputs["memory"], groups | memory_features(past))
        logits: Array = (self.memory.logits(values) + by_attention) / 2
        if labelled is None:
            return logits
        compared = labelled_features(labelled, memory, pages, logits)
        return np.add(logits, self.labelled.logits(join_groups(self._inputs["labelled"], compared)))
