"""The exported graphs against the torch networks that they were made from."""

import numpy as np
import pytest
import torch

from pss_inference.models.default.graphs import FusionGraph, graph_file
from pss_inference.models.default.networks.fusion import Fusion
from pss_inference.models.feature_groups import FeatureGroup
from pss_inference.runtime.network import Network
from training import export
from training.recipes.default.tuning import tuned


def arrays(tensors):
    return {name: tensor.detach().numpy() for name, tensor in tensors.items()}


def assert_same(file, graph):
    expected = arrays(graph.function(graph.network.eval(), **graph.inputs))
    found = Network(file, arrays(graph.network.state_dict()))(**arrays(graph.inputs))
    assert found.keys() == expected.keys()
    for name in found:
        np.testing.assert_allclose(found[name], expected[name], 1e-3, 1e-4, err_msg=name)


@pytest.mark.parametrize(("rows", "size"), [(1, 3), (9, 40)])
def test_each_graph_computes_what_its_network_does_at_any_size(rows, size, capfd):
    """If this fails, run `python -m training.export`."""
    torch.manual_seed(0)
    for name, graph in export.graphs(rows, size):
        for weight in graph.network.state_dict().values():
            weight += 0.05 * torch.rand_like(weight)  # Many start as 0 or 1, which hides faults.
        assert_same(graph_file(name), graph)
        assert b".py" not in graph_file(name).read_bytes()
    assert not capfd.readouterr().err


@pytest.mark.parametrize("members", [1, 4, 8])
def test_a_fusion_of_any_number_of_members_runs_as_one(members):
    fusion, values = Fusion(5, members), torch.randn(7, 5)
    fusion.calibration = torch.tensor([1.5, -0.3])
    graph = FusionGraph(arrays(fusion.state_dict()), [FeatureGroup("all", 1, 5)])
    expected = fusion(fusion.ramps(values)).detach()
    np.testing.assert_allclose(graph({"all": values.numpy()}), expected, atol=1e-5)


def test_tuning_learns_a_rule_and_leaves_the_original_alone():
    torch.manual_seed(0)
    fusion, values = Fusion(20), torch.randn(400, 20)
    fusion.ramps.fit(values)
    graph = FusionGraph(arrays(fusion.state_dict()), [FeatureGroup("all", 1, 20)])
    rows, truth = {"all": values.numpy()}, values[:, 0].numpy() > 0
    before = {name: one.copy() for name, one in graph.weights.items()}
    assert np.mean((graph(rows) > 0) == truth) < 0.7
    assert np.mean((tuned(graph, rows["all"], truth, 0)(rows) > 0) == truth) > 0.9
    np.testing.assert_equal(graph.weights, before)
