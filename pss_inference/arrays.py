"""Array types, and the arithmetic that the model and the index share."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Arrays = dict[str, Array]


def unit(vectors: Array) -> Array:
    """Each of length 1 along the last axis. Zeros stay zeros."""
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9))


@cache
def random_projection(inputs: int, outputs: int) -> Array:
    # RandomState's sequence, unlike Generator's, is the same in every release of NumPy.
    return np.random.RandomState(0).standard_normal((inputs, outputs)).astype(np.float32)


def look_up(vocabulary: Array, wanted: Array) -> Array:
    """The index of each value in the sorted `vocabulary`, or -1."""
    places = np.searchsorted(vocabulary, wanted)
    return np.where(np.searchsorted(vocabulary, wanted, "right") > places, places, -1)


def sigmoid(logits: Array) -> Array:
    return np.asarray(0.5 + 0.5 * np.tanh(0.5 * logits))
