"""Where the networks run, and their weights as plain arrays."""

import torch
from torch import nn

from pss_inference.arrays import Arrays
from pss_inference.errors import PssError
from pss_inference.models.registry import Device


def choose_device(device: Device) -> torch.device:
    # With more, results depend on the number of cores, and threads spin on a busy machine.
    torch.set_num_threads(1)
    if device == "cpu" or not torch.cuda.is_available():
        if device == "cuda":
            raise PssError("no CUDA device is available: use --device cpu")
        return torch.device("cpu")
    torch.backends.cudnn.allow_tf32 = False  # So that it gives the CPU's decisions.
    return torch.device("cuda")


def weights_of(network: nn.Module, prefix: str) -> Arrays:
    """Large tensors in half precision, which halves a model's size."""
    return {
        f"{prefix}.{name}": (tensor.half() if tensor.numel() > 4096 else tensor)
        .cpu()
        .numpy()
        .copy()
        for name, tensor in network.state_dict().items()
    }


def load_weights(network: nn.Module, weights: Arrays, prefix: str) -> None:
    own = {
        name.removeprefix(f"{prefix}."): torch.tensor(array)
        for name, array in weights.items()
        if name.startswith(f"{prefix}.")
    }
    try:
        network.load_state_dict(own)
    except RuntimeError as error:
        raise PssError(f"the model's {prefix} weights do not fit the features it lists") from error
    network.eval()
