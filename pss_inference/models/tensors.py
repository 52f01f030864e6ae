"""Torch's networks: where they run, and their weights as plain arrays."""

import torch
from torch import nn

from pss_inference.arrays import Arrays
from pss_inference.errors import PssError
from pss_inference.models.manifest import stored_under, weights_under
from pss_inference.runtime.devices import Device, choose_gpu


def choose_device(device: Device) -> torch.device:
    # With more, results depend on the number of cores, and threads spin on a busy machine.
    torch.set_num_threads(1)
    return torch.device(choose_gpu(device) or "cpu")


def weights_of(network: nn.Module, prefix: str) -> Arrays:
    state = network.state_dict()
    return stored_under(prefix, {name: tensor.cpu().numpy() for name, tensor in state.items()})


def load_weights(network: nn.Module, weights: Arrays, prefix: str) -> None:
    own = {name: torch.tensor(array) for name, array in weights_under(prefix, weights).items()}
    try:
        network.load_state_dict(own)
    except RuntimeError as error:
        raise PssError(f"the model's {prefix} weights do not fit the features it lists") from error
    network.eval()
