"""Whether there is a GPU to use. On a machine without one, asking does not load torch."""

import ctypes
import logging
from functools import cache
from typing import Literal

from pss_inference.errors import PssError
from pss_inference.runtime.extras import needing_extra

log = logging.getLogger(__name__)

Device = Literal["auto", "cpu", "cuda"]


@cache
def choose_gpu(device: Device) -> str | None:
    """Torch's name for the card that is to be used, or None for the processor."""
    if device == "cpu" or (device == "auto" and not has_driver()):
        return None
    try:
        _try_card()
    except PssError as error:
        if device == "cuda":
            raise
        log.info("The networks run on the processor, since %s", error)
        return None
    return "cuda"


def has_driver() -> bool:
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    return True


def _try_card() -> None:
    """Torch also lists cards that its build has no code for, so only running a layer can tell."""
    if not has_driver():
        raise PssError("no CUDA device is available: use --device cpu")
    with needing_extra("gpu", "a GPU"):
        import torch
    try:
        torch.nn.LSTM(1, 1, device="cuda")(torch.ones(1, 1, device="cuda"))[0].item()
    except (RuntimeError, AssertionError) as error:  # A build without CUDA raises the latter.
        cause = str(error).strip().partition("\n")[0]
        raise PssError(f"torch {torch.__version__} cannot use the GPU ({cause})") from None
    torch.backends.cudnn.allow_tf32 = False  # So that it gives the processor's decisions.
