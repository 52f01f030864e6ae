"""Tesseract's line recogniser as an ONNX graph, which runs several times faster than Tesseract."""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from onnx import NodeProto, TensorProto, helper, numpy_helper

from pss_inference.arrays import Array
from pss_inference.reading.ocr.traineddata import read_language
from pss_inference.runtime.network import start_session

# What runs the recogniser of a language's file on some lines. Each line is (height, width) at the
# language's height, with paper as 1 and ink as -1, and gives (width // 3, codes) of odds.
Recognise = Callable[[Path, Sequence[Array]], list[Array]]

_INPUT = "line"
# Seven bits: with eight, sums overflow on processors without VNNI, and differ from those with it.
_LARGEST_WEIGHT = 63


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self._names = map(str, count())

    def _name(self, value: str | Array) -> str:
        if isinstance(value, str):
            return value
        self.constants.append(numpy_helper.from_array(value.copy(), next(self._names)))
        return str(self.constants[-1].name)

    def add(self, kind: str, *inputs: str | Array, output: int = 0, **attributes: Any) -> str:
        outputs = [""] * output + [next(self._names)]
        self.nodes.append(helper.make_node(kind, [*map(self._name, inputs)], outputs, **attributes))
        return outputs[-1]

    def lstm(self, x: str, gates: list[Array], **attributes: Any) -> str:
        """In whole numbers, as Tesseract computes it."""
        size, matrix = len(gates[0]), np.vstack([gates[i] for i in (1, 3, 2, 0)])  # ONNX's order.
        scales = np.abs(matrix[:, :-1]).max(1)[None] / _LARGEST_WEIGHT + np.float32(1e-9)
        weights = np.round(matrix[:, :-1].T / scales).astype(np.int8)[None]
        bias = np.pad(matrix[:, -1], (0, 4 * size))[None]
        scaling = scales, np.zeros_like(scales, np.int8)
        return self.add(
            "DynamicQuantizeLSTM",
            *(x, weights[:, :-size], weights[:, -size:], bias, "", "", "", "", *scaling, *scaling),
            domain="com.microsoft",
            hidden_size=size,
            **attributes,
        )

    def squeeze(self, x: str, axis: int) -> str:
        return self.add("Squeeze", x, np.array([axis]))


def recognise_on_processor(file: Path, lines: Sequence[Array]) -> list[Array]:
    """One line at a time: the padding of a batch would cost a processor what the batch saves."""
    return [_session(file).run(None, {_INPUT: line[None, None]})[0] for line in lines]


@cache
def _session(file: Path) -> onnxruntime.InferenceSession:
    language = read_language(file)
    graph, (down, *along) = _Graph(), language.lstms
    filters = language.filters[:, :-1].reshape(-1, 1, 3, 3).swapaxes(2, 3)
    x = graph.add("Conv", _INPUT, filters, language.filters[:, -1], pads=[1] * 4)
    x = graph.add("Tanh", graph.add("MaxPool", x, kernel_shape=[3, 3], strides=[3, 3]))
    x = graph.add("Transpose", graph.squeeze(x, 0), perm=[1, 2, 0])
    x = graph.add("Transpose", graph.lstm(x, down, output=1), perm=[1, 0, 2])  # Its last state.
    for gates, direction in zip(along, ("forward", "reverse", "forward"), strict=True):
        x = graph.squeeze(graph.lstm(x, gates, direction=direction), 1)
    x = graph.add("Gemm", graph.squeeze(x, 1), language.output[:, :-1].T, language.output[:, -1])
    x = graph.add("Softmax", x)

    line = helper.make_tensor_value_info(_INPUT, TensorProto.FLOAT, [1, 1, language.height, None])
    odds = helper.make_tensor_value_info(x, TensorProto.FLOAT, None)
    model = helper.make_model(
        helper.make_graph(graph.nodes, "recogniser", [line], [odds], graph.constants),
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)],
        ir_version=9,
    )
    return start_session(model)
