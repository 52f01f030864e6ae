"""Networks in ONNX Runtime, on one core."""

from pathlib import Path

import onnx
import onnxruntime

from pss_inference.arrays import Array, Arrays

WEIGHT = "weights."  # It begins the name of each input of an exported graph that is a weight.


def start_session(model: onnx.ModelProto) -> onnxruntime.InferenceSession:
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    # Pages are spread over the cores, and with more threads results would depend on their number.
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False  # It would keep a plan for every size of input.
    return onnxruntime.InferenceSession(
        model.SerializeToString(), options, ["CPUExecutionProvider"]
    )


class Network:
    """A graph that `training.export` wrote, with a model's weights for it.

    The graphs hold no weights, so the same ones serve every model. A weight that is not given here
    stays an input.
    """

    def __init__(self, graph: Path, weights: Arrays) -> None:
        model = onnx.load_model_from_string(graph.read_bytes())
        named = {WEIGHT + name: array for name, array in weights.items()}
        for one in [*model.graph.input]:
            if one.name in named:
                constant = onnx.numpy_helper.from_array(named[one.name].astype("f"), one.name)
                model.graph.initializer.append(constant)
                model.graph.input.remove(one)
        self._session = start_session(model)
        self._outputs = [one.name for one in model.graph.output]

    def __call__(self, **inputs: Array) -> Arrays:
        return dict(zip(self._outputs, self._session.run(None, inputs), strict=True))
