"""A page's typeface as a vector: documents seldom change font from one page to the next."""

from functools import cache

import numpy as np

from pss_inference.features import Array

DIMENSIONS = 512
_BANDWIDTHS = (1.5, 3.0)


@cache
def _projection(inputs: int) -> Array:
    # RandomState's sequence, unlike Generator's, is the same in every release of NumPy.
    return np.random.RandomState(0).standard_normal((inputs, DIMENSIONS // 2)).astype(np.float32)


def typeface(glyphs: Array, sizes: Array) -> Array:
    """(bandwidths, DIMENSIONS): the mean of the glyphs' random Fourier features, at unit length.

    The dot product of two pages' vectors estimates how often their glyphs have the same shape
    and size, under a Gaussian kernel.
    """
    if not len(glyphs):
        return np.zeros((len(_BANDWIDTHS), DIMENSIONS), np.float16)
    shapes = glyphs.reshape(len(glyphs), -1) / np.float32(255)
    points = np.hstack([shapes, 12 * np.log(sizes, dtype=np.float32)])
    angles = (points @ _projection(points.shape[1]))[None] / np.float32(_BANDWIDTHS)[:, None, None]
    mean = np.hstack([np.cos(angles).mean(1), np.sin(angles).mean(1)])
    vectors: Array = mean / np.linalg.norm(mean, axis=1, keepdims=True)
    return vectors.astype(np.float16)
