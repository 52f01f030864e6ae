"""Whether two pages are set in the same type: documents seldom change font from page to page."""

from functools import cache

import cv2
import numpy as np

from pss_inference.arrays import Array, Arrays, random_projection, unit

_DIMENSIONS = 512
_BANDWIDTH = 3.0  # The features are given for half of this, and for this.
_KEPT_GLYPHS, _FREQUENCIES = 300, 6
_STEPS = 8  # To a unit of distance between glyphs, which are kept as bytes.
_QUANTILES = (0.1, 0.3, 0.6)


def typeface(glyphs: Array, sizes: Array) -> Arrays:
    """Arrays:

    - `typeface`: (bandwidths, dimensions), the glyphs' mean random Fourier features. The dot
      product of two pages' estimates how often their glyphs agree, under a Gaussian kernel;
    - `glyphs`: a sample, each as its lowest frequencies and its size;
    - `scatter`: how far the page's glyphs lie from their nearest like on the page itself.
    """
    if len(glyphs) < 2:
        glyphs, sizes = np.zeros((2, *glyphs.shape[1:])), np.ones((2, 2))
    shapes, scale = (glyphs / 255).astype(np.float32), np.log(sizes / 18, dtype=np.float32)
    points = np.hstack([shapes.reshape(len(shapes), -1), 12 * scale])
    angles = points @ random_projection(points.shape[1], _DIMENSIONS // 2)
    cos, sin = cv2.polarToCart(np.ones_like(angles), angles / _BANDWIDTH)
    # Half the bandwidth doubles the angles, whose cosines and sines follow from these.
    waves = (2 * (cos * cos).mean(0) - 1, 2 * (sin * cos).mean(0)), (cos.mean(0), sin.mean(0))
    mean = np.reshape(waves, (2, _DIMENSIONS))

    coarse = (shapes.reshape(len(shapes), -1) - 0.5) @ _cosines(shapes.shape[1])
    points = np.hstack([coarse, 20 * scale])
    points = points[np.linspace(0, len(points) - 1, min(len(points), _KEPT_GLYPHS)).astype(int)]
    # Only sizes can overflow a byte, so they get two.
    halves = points[:, -2:] / 2**0.5
    kept = np.round(np.hstack([points[:, :-2], halves, halves]) * _STEPS).clip(-127, 127)
    own = _squared_distances(kept, kept)
    np.fill_diagonal(own, np.inf)
    return {
        "typeface": unit(mean).astype(np.float16),
        "glyphs": kept.astype(np.int8),
        "scatter": _spread(own.min(0)),
    }


def same_type(a: Arrays, b: Arrays) -> list[float]:
    """How far each page's glyphs lie from their nearest like on the other.

    A worn scan matches nothing closely, so this is also given against the pages' own scatter.
    """
    apart = _squared_distances(a["glyphs"], b["glyphs"])
    one, other = _spread(apart.min(0)), _spread(apart.min(1))
    nearer = np.minimum(one, other)
    return [
        *nearer,
        *(nearer - np.maximum(a["scatter"], b["scatter"])),
        *(one - b["scatter"]),
        *(other - a["scatter"]),
    ]


@cache
def _cosines(side: int) -> Array:
    """The lowest frequencies of the two-dimensional cosine transform, as a matrix."""
    rows = cv2.dct(np.eye(side, dtype=np.float32), flags=cv2.DCT_ROWS)[:, :_FREQUENCIES]
    return np.kron(rows, rows)


def _squared_distances(a: Array, b: Array) -> Array:
    """|a|² - 2ab + |b|² for each two rows, as one product of matrices."""
    a, b = a.astype(np.float32), b.astype(np.float32)
    rows = np.column_stack([np.vecdot(a, a), -2 * a, np.ones_like(a[:, 0])])
    return np.asarray(rows @ np.column_stack([np.ones_like(b[:, 0]), b, np.vecdot(b, b)]).T)


def _spread(nearest: Array) -> Array:
    ranks = (np.array(_QUANTILES) * len(nearest)).astype(int)
    logs: Array = np.log(np.sqrt(np.sort(nearest)[ranks]) / _STEPS + 0.3)
    return logs
