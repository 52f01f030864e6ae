"""Weights that were learnt on ImageNet, from which training starts."""

import safetensors.numpy
from huggingface_hub import hf_hub_download

from pss_inference.arrays import Arrays


def imagenet_weights(name: str) -> Arrays:
    """Of one of timm's models, without its prediction layer. They are downloaded once."""
    weights = safetensors.numpy.load_file(hf_hub_download(f"timm/{name}", "model.safetensors"))
    return {key: one for key, one in weights.items() if not key.startswith("head.")}
