"""The default model's networks, from torch to the ONNX graphs that run without it.

Run `python -m training.export` after changing a network. Each weight becomes an input of its graph,
so that the graphs are small and serve every model.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import onnx
import torch
from torch import Tensor, nn
from torch.fx.experimental.proxy_tensor import make_fx
from torch.nn.functional import binary_cross_entropy_with_logits

from pss_inference.models.default.attention_input import PAGE_VALUES, SLOT_VALUES
from pss_inference.models.default.graphs import graph_file
from pss_inference.models.default.lines import LINES, TOKENS, TRAITS
from pss_inference.models.default.memory import SLOTS
from pss_inference.models.default.networks.attention import Attention
from pss_inference.models.default.networks.backbone import BANDS, CHANNELS, Backbone
from pss_inference.models.default.networks.fusion import MEMBERS, SEGMENTS, Fusion
from pss_inference.models.default.networks.look import LookHead
from pss_inference.models.default.networks.text import EMBEDDING, TextCnn
from pss_inference.models.default.preparation import HEIGHT, WIDTH
from pss_inference.runtime.network import WEIGHT

Tensors = dict[str, Tensor]


@dataclass(frozen=True)
class Graph:
    """What to export: a function of a network and some inputs, with an example of those."""

    network: nn.Module
    function: Callable[..., Tensors]
    inputs: Tensors

    @property
    def arguments(self) -> Tensors:
        weights = self.network.eval().state_dict()
        return self.inputs | {WEIGHT + name: one for name, one in weights.items()}


def _look(head: LookHead, bands: Tensor, measures: Tensor) -> Tensors:
    scaled = {"scaled_bands": head.image(bands), "scaled_measures": head.measures(measures)}
    return scaled | {"logits": head(bands, measures)}


def _attention(members: nn.ModuleList, **inputs: Tensor) -> Tensors:
    return {"logits": torch.stack([one(**inputs) for one in members]).mean(0)}


def _gradients(fusion: Fusion, values: Tensor, dropout: Tensor, targets: Tensor) -> Tensors:
    """Of the loss by each parameter, with which a model is adapted."""
    ramps = fusion.ramps(values) * dropout

    def loss(parameters: Tensors) -> Tensor:
        logits = torch.func.functional_call(fusion, parameters, ramps)
        return binary_cross_entropy_with_logits(logits, targets)

    gradients: Tensors = torch.func.grad(loss)(dict(fusion.named_parameters()))
    return gradients


def graphs(rows: int, size: int) -> Iterator[tuple[str, Graph]]:
    """`size` stands for what differs between models: a vocabulary's or an input's length."""
    ink = torch.randint(256, (1, HEIGHT, WIDTH), dtype=torch.uint8)
    yield "backbone", Graph(Backbone(), lambda net, ink: {"bands": net(ink)}, {"ink": ink})

    looks = {"bands": torch.randn(1, BANDS, CHANNELS), "measures": torch.randn(1, size)}
    yield "look", Graph(LookHead(size), _look, looks)

    numbers, traits = torch.randint(size, (1, LINES, TOKENS)), torch.rand(1, LINES, TRAITS)
    text, lines = TextCnn(size), {"numbers": numbers, "traits": traits}
    yield "text", Graph(text, lambda net, **lines: {"text": net.embed(**lines)}, lines)
    pages = {"text": torch.rand(rows, EMBEDDING)}
    yield "text_roles", Graph(text, lambda net, text: {"logits": net.out(text)}, pages)

    # One wide member stands for any number of them: see `FusionGraph`.
    fusion, windows = Fusion(size, members=1, hidden=size + 2), {"values": torch.randn(rows, size)}
    yield "fusion", Graph(fusion, lambda net, values: {"logits": net(net.ramps(values))}, windows)
    batch = windows | {"dropout": torch.rand(rows, SEGMENTS * size), "targets": torch.rand(rows)}
    yield "fusion_gradients", Graph(fusion, _gradients, batch)

    memory = {
        "slots": torch.randn(rows, SLOTS, SLOT_VALUES).half(),
        "present": torch.rand(rows, SLOTS, 1) < 0.8,
        "page": torch.randn(rows, PAGE_VALUES),
    }
    yield "attention", Graph(nn.ModuleList(Attention() for _ in range(MEMBERS)), _attention, memory)


class _Applied(nn.Module):
    """A graph's function as a module, whose weights `functional_call` can replace."""

    def __init__(self, graph: Graph) -> None:
        super().__init__()
        self.weights, self._function = graph.network, graph.function

    def forward(self, **inputs: Tensor) -> Tensors:
        return self._function(self.weights, **inputs)


def export(graph: Graph, other: Graph) -> onnx.ModelProto:
    """A length is left free wherever the two examples of the graph differ in it."""
    names, applied = [*graph.arguments], _Applied(graph)

    def run(tensors: list[Tensor]) -> list[Tensor]:
        weights = dict(zip(names, tensors, strict=True))
        inputs = {name: weights.pop(name) for name in graph.inputs}
        return [*torch.func.functional_call(applied, weights, kwargs=inputs).values()]

    examples = [*graph.arguments.values()]
    free = [
        {axis: torch.export.Dim.DYNAMIC for axis in range(a.ndim) if a.shape[axis] != b.shape[axis]}
        for a, b in zip(examples, other.arguments.values(), strict=True)
    ]
    # Tracing first turns the gradients into plain operations, which the exporter can take.
    program: Any = torch.onnx.export(
        make_fx(run, tracing_mode="symbolic")(examples).eval(),
        (examples,),
        input_names=names,
        output_names=[*applied(**graph.inputs)],
        dynamic_shapes=(free,),
        opset_version=20,
        verbose=False,
    )
    model: onnx.ModelProto = program.model_proto
    used = {name for node in model.graph.node for name in node.input}
    for unused in [one for one in model.graph.input if one.name not in used]:
        model.graph.input.remove(unused)  # ONNX Runtime would warn of it at each start.
    # The exporter's notes hold the paths of source files, and ONNX Runtime infers shapes itself.
    del model.graph.value_info[:]
    for part in (model.graph, *model.graph.node, *model.graph.input, *model.graph.output):
        del part.metadata_props[:]
    return model


if __name__ == "__main__":
    for (name, graph), (_, other) in zip(graphs(5, 7), graphs(11, 13), strict=True):
        onnx.save(export(graph, other), graph_file(name))
