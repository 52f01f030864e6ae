"""The light that falls on a page: how it varies, and the page as it would look without that."""

import cv2
import numpy as np
from numpy.polynomial.polynomial import polyvander2d
from PIL import Image

from pss_inference.arrays import Array
from pss_inference.reading.sheet import BLACK

DARKEST_PAPER = 45  # Anything darker is a black page or a desk, however dim the light.
_SURVEY_SIDE = 128
_DEGREE = 3  # Enough for a lamp at one side and a lens that darkens the corners.
_FIT_POINTS, _FIT_ROUNDS = 1500, 4
_SCANNED_WHITE = 250  # A scanner makes paper this white, where a camera leaves it grey.
_EVEN = 0.85  # Light is even if the darker parts of the paper have this share of the brightest.
_STEP = 0.15  # Light changes by less than this share from one sample to the next; print by more.
_DEEPEST_SHADOW = 0.3
_SOFTNESS = 2  # Pixels.


def sampled(grey: Image.Image, long_side: int) -> Array:
    """Single pixels on a grid, which takes no time however large the image is."""
    width, height = (max(side * long_side // max(grey.size), 1) for side in grey.size)
    return np.asarray(grey.resize((width, height), Image.Resampling.NEAREST))


def without_print(samples: Array) -> Array:
    """What lies behind lines of text: paper, panels, pictures or a desk."""
    closed = cv2.morphologyEx(samples, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
    return cv2.medianBlur(closed, 5)


def smooth_shade(samples: Array, where: Array) -> Array:
    """The smooth surface, of the shape of `samples`, that most of those in `where` lie on."""
    down, across = (np.linspace(-1, 1, side) for side in samples.shape)
    rows, columns = (one[:: len(one) // _FIT_POINTS + 1] for one in np.nonzero(where))
    powers = np.arange(_DEGREE + 1)
    used = np.add.outer(powers, powers) <= _DEGREE
    terms = polyvander2d(down[rows], across[columns], (_DEGREE, _DEGREE))[:, used.ravel()]
    values = samples[rows, columns].astype(float)
    weights, errors = np.zeros(used.shape), np.abs(values - np.median(values))
    fitted = None
    for _ in range(_FIT_ROUNDS):
        near = errors <= 3 * np.median(errors) + 1
        if fitted is not None and np.array_equal(near, fitted):
            break
        fitted = near
        weights[used] = np.linalg.lstsq(terms[near], values[near])[0]
        errors = np.abs(values - terms @ weights[used])
    return np.asarray((down[:, None] ** powers) @ weights @ (across[:, None] ** powers).T)


def evenly_lit(grey: Image.Image) -> Image.Image:
    """With white paper, if the light was dim or uneven. Any other page is returned as it is."""
    samples = sampled(grey, _SURVEY_SIDE)
    light = without_print(samples)
    if not _is_badly_lit(samples, light):
        return grey
    # A dark picture on the page is no shadow, and must not be made white.
    light = np.maximum(light, np.uint8(_DEEPEST_SHADOW * light.max()))
    everywhere = cv2.resize(cv2.blur(light, (3, 3)), grey.size)
    return Image.fromarray(sharpened(cv2.divide(np.asarray(grey), everywhere, scale=255)))


def sharpened(pixels: Array) -> Array:
    """Thin strokes come out of a camera, or through paper, too soft to be read."""
    return cv2.addWeighted(pixels, 2, cv2.GaussianBlur(pixels, (0, 0), _SOFTNESS), -1, 0)


def _is_badly_lit(samples: Array, light: Array) -> bool:
    dark, usual, bright = np.percentile(light, (5, 50, 95))
    if not DARKEST_PAPER <= usual < _SCANNED_WHITE or dark >= max(_EVEN * bright, BLACK):
        return False
    steps = cv2.morphologyEx(light, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    is_smooth = np.mean(steps > _STEP * light) < 0.1
    is_mostly_bare = np.mean(samples > (1 - _STEP) * light) > 0.7
    return bool(is_smooth and is_mostly_bare)
