"""The paper in a photo or on a scanner's bed, cut out and seen from straight above."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import cv2
import numpy as np
from PIL import Image

from pss_inference.arrays import Array
from pss_inference.reading.lighting import DARKEST_PAPER, sampled, smooth_shade, without_print

_GLANCE_SIDE, _SEARCH_SIDE = 128, 400  # Samples along the longer side.
# Shares of the image. Paper that fills more has only a rim round it, and is read as it is.
_SMALLEST, _LARGEST = 0.03, 0.88
_LEAST_STEP = 0.04  # Paper is lighter than what it lies on by this share, or more.
_LEVELS = (0.12, 0.25, 0.5, 0.75)  # Where to part the two, from the darkest to the lightest.
_LEAST_FILL = 0.93  # Of its four-sided outline, which leaves room for a curl or a thumb.
_LEAST_TAPER = 0.6  # Of a side to the opposite one. No page is photographed at a steeper angle.
_EDGE_REACH = 3  # Samples. The paper's edge, with its blur and shadow, is no wider to either side.
_TRIM = 0.75  # Samples. The corners are no surer than this, and a sliver of desk reads as print.
_EDGE_POINTS, _LEAST_EDGE = 25, 0.85  # Points on each side, and the share that must show a step.
_GRAIN, _MOST_NOISE = 20, 6  # Grey levels by which a plain background varies, at most and usually.
_NOISE_REACH = 6  # Noise stays within this many times its median.
_MOST_DUST = 4  # Samples that may stand out from a plain background.
_LEAST_TILT = 0.015  # Radians. A panel that is printed on a page lies straighter than this.


@dataclass(frozen=True)
class Paper:
    """The part of an image that is judged and read."""

    grey: Image.Image
    is_cut_out: bool = False
    has_things_beside: bool = False  # The rest of the image is not plain, and may be content.
    # (3, 3): takes a point of the whole image to its place in `grey`.
    from_image: Array = field(default_factory=lambda: np.eye(3))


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
    is_plain = _is_plain_beside(samples, corners)
    if not (is_plain or _lies_loose(corners, ground.shape)):
        return Paper(grey)  # A white panel of a printed page.
    corners -= _TRIM * np.sign(corners - corners.mean(0))
    scale = np.divide(grey.size, ground.shape[::-1])
    flat, from_image = _cut_out(grey, (corners + 0.5) * scale)
    return Paper(flat, True, not is_plain, from_image)


def _find_corners(ground: Array) -> Array | None:
    """(4, 2): x and y, clockwise from the top left."""
    found = (_four_corners(outline) for outline in _outlines(ground))
    edges = [(_edge_length(ground, corners), corners) for corners in found if corners is not None]
    length, corners = max(edges, key=lambda edge: edge[0], default=(0, None))
    return corners if length else None


def _outlines(ground: Array) -> Iterator[Array]:
    """What may be the paper: a light area, or in very uneven light an area that has no step."""
    dark, light = np.percentile(ground, (2, 98))
    if light < DARKEST_PAPER:
        return
    level = cv2.erode(ground, _square(1)) > (1 - _LEAST_STEP) * ground
    for area in (level, *(ground > dark + share * (light - dark) for share in _LEVELS)):
        outlines, _ = cv2.findContours(area.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
        for outline in outlines:
            # The outline of a hole runs the other way, and so has a negative share.
            if _SMALLEST < -cv2.contourArea(outline, oriented=True) / ground.size < _LARGEST:
                yield outline


def _four_corners(outline: Array) -> Array | None:
    area, hull = cv2.contourArea(outline), cv2.convexHull(outline)
    if len(hull) < 4:
        return None
    corners = cv2.approxPolyN(hull.astype(np.float32), 4).reshape(-1, 2)
    if len(corners) != 4 or area < _LEAST_FILL * cv2.contourArea(corners):
        return None
    x, y = (corners - corners.mean(0)).T
    clockwise = corners[np.argsort(np.arctan2(y, x))]
    across, down = _sides(clockwise).T
    lengths = np.hypot(across, down)
    if (lengths <= _LEAST_TAPER * np.roll(lengths, 2)).any():
        return None
    return np.roll(clockwise, -np.abs(np.arctan2(down, across)).argmin(), axis=0)


def _sides(corners: Array) -> Array:
    """(4, 2): the way from each corner to the next."""
    return np.asarray(np.roll(corners, -1, axis=0) - corners)


def _square(reach: int) -> Array:
    return np.ones((2 * reach + 1, 2 * reach + 1), np.uint8)


def _edge_length(ground: Array, corners: Array) -> float:
    """How much of the outline is in view, or 0 unless it is darker just outside, all round."""
    sides = _sides(corners)
    lengths = np.linalg.norm(sides, axis=1).clip(1)
    outwards = sides[:, ::-1] * (1, -1) / lengths[:, None]
    along = corners + np.linspace(0.05, 0.95, _EDGE_POINTS)[:, None, None] * sides
    inner, outer = ((along + way * _EDGE_REACH * outwards).round().astype(int) for way in (-1, 1))
    seen = _in_view(inner, ground.shape) & _in_view(outer, ground.shape)
    if not seen.any():
        return 0
    paper, beside = (ground[tuple(points[seen].T[::-1])] for points in (inner, outer))
    steps = 1 - beside / paper.clip(1)
    least = max(_LEAST_STEP, np.median(steps) / 2)  # A shadow's edge is weaker than the paper's.
    return float(seen.mean(0) @ lengths) if np.mean(steps > least) > _LEAST_EDGE else 0


def _in_view(points: Array, shape: tuple[int, ...]) -> Array:
    return np.asarray(((points > 0) & (points < np.subtract(shape[::-1], 1))).all(-1))


def _is_plain_beside(samples: Array, corners: Array) -> bool:
    inside = cv2.fillConvexPoly(np.zeros_like(samples), corners.round().astype(np.int32), 1)
    beside = cv2.dilate(inside, _square(_EDGE_REACH)) == 0
    if not beside.any():
        return True
    errors = np.abs(samples - smooth_shade(samples, beside))[beside]
    most = _GRAIN + _NOISE_REACH * min(np.median(errors), _MOST_NOISE)
    return bool(np.count_nonzero(errors > most) <= _MOST_DUST)


def _lies_loose(corners: Array, shape: tuple[int, ...]) -> bool:
    """Whether it is askew, with most of its corners in view, as paper on a desk is."""
    sides = np.abs(_sides(corners))
    askew = sides.min(1) > _LEAST_TILT * sides.max(1)
    return bool(askew.sum() >= 2 and _in_view(corners, shape).sum() >= 3)


def _cut_out(grey: Image.Image, corners: Array) -> tuple[Image.Image, Array]:
    top, right, bottom, left = np.linalg.norm(_sides(corners), axis=1)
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
    return Image.fromarray(pixels), matrix
