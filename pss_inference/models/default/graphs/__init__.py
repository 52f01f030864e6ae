"""The networks as ONNX graphs, which `python -m training.export` writes from `../networks`."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pss_inference.arrays import Array, Arrays
from pss_inference.errors import PssError
from pss_inference.models.default.windows import join_groups
from pss_inference.models.feature_groups import FeatureGroup, total_size
from pss_inference.runtime.network import Network


def graph_file(name: str) -> Path:
    return Path(__file__).with_name(f"{name}.onnx")


def load_graph(name: str, weights: Arrays) -> Network:
    return Network(graph_file(name), weights)


class FusionGraph:
    """A fusion MLP with its weights and the feature groups that it takes."""

    def __init__(self, weights: Arrays, groups: Sequence[FeatureGroup]) -> None:
        if weights["ramps.start"].shape[1] != total_size(groups):
            raise PssError("the model's weights do not fit the features it lists")
        self.weights, self.groups = _as_one_member(weights), groups
        self._network = load_graph("fusion", self.weights)

    def __call__(self, values: Arrays) -> Array:
        """A logit for each row of the groups' `values`."""
        return self._network(values=join_groups(self.groups, values))["logits"]


def _as_one_member(weights: Arrays) -> Arrays:
    """The sum of several MLPs is one MLP with all their hidden units, so one graph serves all."""
    count = len({name.split(".")[1] for name in weights if name.startswith("members.")})

    def of_all(name: str) -> list[Array]:
        return [weights[f"members.{number}.{name}"] for number in range(count)]

    return {name: one for name, one in weights.items() if name.startswith("ramps.")} | {
        "members.0.0.weight": np.concatenate(of_all("0.weight")),
        "members.0.0.bias": np.concatenate(of_all("0.bias")),
        "members.0.2.weight": np.concatenate(of_all("2.weight"), axis=1),
        "members.0.2.bias": np.sum(of_all("2.bias"), axis=0),
        "calibration": weights["calibration"] / np.array([count, 1], np.float32),
    }
