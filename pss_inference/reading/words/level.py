"""A page turned so that its lines of print are level."""

from typing import NamedTuple

import cv2
import numpy as np

from pss_inference.arrays import Array
from pss_inference.reading.layout import skew
from pss_inference.reading.sheet import shrink
from pss_inference.reading.words.patches import black_and_white, find_patches

_MOST_SKEW = 15  # Degrees.
_SAMPLE = 1500  # So many glyphs tell the skew.


class Level(NamedTuple):
    """A page whose lines run across it, though perhaps upside down."""

    ink: Array
    to_page: Array  # (3, 3): takes a point back to where it was.
    was_sideways: bool  # If so, it has been turned anticlockwise.
    glyph_size: float  # The longer side of the usual glyph.


def levelled(ink: Array) -> Level:
    """The sides of the page are multiples of eight, and remain so."""
    half = shrink(ink, ink.shape[1] // 2, ink.shape[0] // 2)
    boxes = find_patches(half).boxes
    sizes = boxes[:, 2:].max(1)
    if not (is_glyph := (sizes >= 4) & (sizes <= 100)).any():
        return Level(ink, np.eye(3), False, 0)
    size = float(np.median(sizes[is_glyph]))
    glyphs = boxes[is_glyph][:: is_glyph.sum() // _SAMPLE + 1]
    if is_sideways := _runs_down(half, size):
        left, top, width, height = glyphs.T
        glyphs = np.column_stack([top, -left - width, height, width])
    if not (degrees := skew(glyphs, _MOST_SKEW) + 90 * is_sideways):
        return Level(ink, np.eye(3), False, 2 * size)
    matrix, sides = cv2.getRotationMatrix2D((0, 0), degrees, 1), np.array(ink.shape[::-1])
    larger = (np.abs(matrix[:, :2]) @ sides // 8 + 1).astype(int) * 8
    matrix[:, 2] = np.round((larger - matrix[:, :2] @ sides) / 2)
    back = np.linalg.inv(np.vstack([matrix, (0, 0, 1)]))
    return Level(cv2.warpAffine(ink, matrix, larger.tolist()), back, is_sideways, 2 * size)


def _runs_down(ink: Array, glyph_size: float) -> bool:
    """In any script, smearing the ink along its lines leaves fewer patches than across them."""
    black, reach = black_and_white(ink), round(glyph_size / 2) + 1
    smeared = (cv2.dilate(black, np.ones(box, np.uint8)) for box in ((1, reach), (reach, 1)))
    across, down = (cv2.connectedComponents(one)[0] for one in smeared)
    return down < 0.8 * across
