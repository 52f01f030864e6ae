"""The paper in a photo or on a scanner's bed, cut out and seen from straight above."""

from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image

from pss_inference.arrays import Array
from pss_inference.reading.lighting import DARKEST_PAPER, sampled, smooth_shade, without_print

_GLANCE_SIDE, _SEARCH_SIDE = 128, 400  # Samples along the longer side.
# Shares of the image. Paper that fills more has only a rim round it, and is read as it is.
_SMALLEST, _LARGEST = 0.03, 0.88
_LEAST_STEP = 0.04  # Paper is lighter than what it lies on by this share, or more.
_LEVELS = (0.5, 0.25, 0.75, 0.12)  # Where to part the two, from the darkest to the lightest.
_LEAST_FILL = 0.93  # Of its four-sided outline, which leaves room for a curl or a thumb.
_EDGE_REACH = 3  # Samples. The paper's edge, with its blur and shadow, is no wider to either side.
_TRIM = 0.75  # Samples. The corners are no surer than this, and a sliver of desk reads as print.
_LEAST_EDGE = 0.85  # The share of the outline that must show a step.
_MOST_DUST = 4  # Samples that may stand out from a plain background.
_LEAST_TILT = 0.015  # Radians. A panel that is printed on a page lies straighter than this.


@dataclass(frozen=True)
class Paper:
    """The part of an image that is judged and read."""

    grey: Image.Image
    is_cut_out: bool = False
    has_things_beside: bool = False  # The rest of the image is not plain, and may be content.


def find_paper(grey: Image.Image) -> Paper:
    """The whole image, unless it shows paper on something darker."""
    glance = without_print(sampled(grey, _GLANCE_SIDE))
    if np.mean(glance >= (1 - _LEAST_STEP) * np.percentile(glance, 90)) > _LARGEST:
        return Paper(grey)
    samples = sampled(grey, _SEARCH_SIDE)
    ground = without_print(samples)
    corners = _find_corners(ground)
    if corners is None:
        return Paper(grey)
    inside = _filled(corners, ground.shape)
    is_plain = _is_plain_beside(samples, inside)
    if not (is_plain or _lies_loose(corners, ground.shape)):
        return Paper(grey)  # A white panel of a printed page.
    corners -= _TRIM * np.sign(corners - corners.mean(0))
    scale = np.divide(grey.size, ground.shape[::-1])
    return Paper(_cut_out(grey, (corners + 0.5) * scale), True, not is_plain)


def _find_corners(ground: Array) -> Array | None:
    """(4, 2): x and y, clockwise from the top left."""
    dark, light = np.percentile(ground, (2, 98))
    if light < DARKEST_PAPER:
        return None
    for level in _LEVELS:
        lighter = cv2.threshold(ground, dark + level * (light - dark), 255, cv2.THRESH_BINARY)[1]
        outlines, _ = cv2.findContours(lighter, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        corners = _four_corners(max(outlines, key=cv2.contourArea), ground) if outlines else None
        if corners is not None and _has_edge(ground, _filled(corners, ground.shape)):
            return corners
    return None


def _four_corners(outline: Array, ground: Array) -> Array | None:
    area, hull = cv2.contourArea(outline), cv2.convexHull(outline)
    if len(hull) < 4 or not _SMALLEST < area / ground.size < _LARGEST:
        return None
    corners = cv2.approxPolyN(hull.astype(np.float32), 4).reshape(-1, 2)
    if len(corners) != 4 or area < _LEAST_FILL * cv2.contourArea(corners):
        return None
    x, y = (corners - corners.mean(0)).T
    clockwise = corners[np.argsort(np.arctan2(y, x))]
    rightwards = (np.roll(clockwise, -1, axis=0) - clockwise).T
    return np.roll(clockwise, -np.abs(np.arctan2(rightwards[1], rightwards[0])).argmin(), axis=0)


def _filled(corners: Array, shape: tuple[int, ...]) -> Array:
    return cv2.fillConvexPoly(np.zeros(shape, np.uint8), corners.round().astype(np.int32), 1)


def _square(reach: int) -> Array:
    return np.ones((2 * reach + 1, 2 * reach + 1), np.uint8)


def _has_edge(ground: Array, inside: Array) -> bool:
    """Whether it gets darker at once outside the outline, which uneven light alone does not."""
    outline = inside > cv2.erode(inside, _square(1))  # The image's own edges are no part of it.
    lighter = cv2.dilate(ground, _square(_EDGE_REACH))[outline]
    darker = cv2.erode(ground, _square(_EDGE_REACH))[outline]
    return bool(outline.any() and np.mean(darker < (1 - _LEAST_STEP) * lighter) > _LEAST_EDGE)


def _is_plain_beside(samples: Array, inside: Array) -> bool:
    beside = cv2.dilate(inside, _square(_EDGE_REACH)) == 0
    if not beside.any():
        return True
    errors = np.abs(samples - smooth_shade(samples, beside))[beside]
    noise = np.median(errors)
    return bool(np.count_nonzero(errors > 20 + 6 * min(noise, 6)) <= _MOST_DUST)


def _lies_loose(corners: Array, shape: tuple[int, ...]) -> bool:
    """Whether it is askew, with most of its corners in view, as paper on a desk is."""
    sides = np.abs(np.roll(corners, -1, axis=0) - corners)
    askew = sides.min(1) > _LEAST_TILT * sides.max(1)
    in_view = ((corners > 0) & (corners < np.subtract(shape[::-1], 1))).all(1)
    return bool(askew.sum() >= 2 and in_view.sum() >= 3)


def _cut_out(grey: Image.Image, corners: Array) -> Image.Image:
    top, right, bottom, left = np.linalg.norm(np.roll(corners, -1, axis=0) - corners, axis=1)
    width, height = round((top + bottom) / 2), round((left + right) / 2)
    flat = np.array([(0, 0), (width, 0), (width, height), (0, height)], np.float32)
    matrix = cv2.getPerspectiveTransform(corners.astype(np.float32), flat)
    pixels = cv2.warpPerspective(
        np.asarray(grey),
        matrix,
        (width, height),
        flags=cv2.INTER_CUBIC,
        borderMode=cv2.BORDER_REPLICATE,
    )
    return Image.fromarray(pixels)
