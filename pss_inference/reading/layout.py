"""Glyphs and lines of print, found from connected components with no OCR."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from pss_inference.arrays import Array
from pss_inference.reading.components import find_components

# A straight run of ink of about 90 pixels is a rule and not part of a letter.
_RULE_BYTES, _RULE_STEPS = 11, (1, 2, 4, 8, 16, 32, 27)
_SAMPLE = 200
_SPECK_AREA = 7  # Square pixels.


@dataclass(frozen=True)
class Layout:
    """The print on a sheet, as pixels, glyphs and lines."""

    print: Array  # The sheet less its rules and borders, with white-on-black made black-on-white.
    glyphs: Array  # (glyphs, 4): left, top, width, height. From the foot of the page up.

    @cached_property
    def lines(self) -> Array:
        """Runs of glyphs, cut at wide gaps, from the top down.

        (lines, 6): left, top, right, bottom, number of glyphs, their mean height.
        """
        return _find_lines(self)


def find_glyphs(ink: Array) -> Layout:
    """The height of `ink` must be a multiple of 4."""
    bits = np.packbits(ink, axis=1)  # Eight pixels at a time.
    bits ^= _dark_panels(bits, ink.shape[1])
    bits &= ~_rules(bits)
    ink = np.unpackbits(bits, axis=1, count=ink.shape[1])
    ink *= 255
    boxes, areas, holes = find_components(bits)
    width, height = boxes[:, 2], boxes[:, 3]
    fits = (np.maximum(width, height) >= 8) & (height <= 170) & (width <= 300)
    is_glyph = fits & (areas > _SPECK_AREA)
    # Only an outline tells a letter of hairlines from a speck, or any shape from a triangle.
    may_be_letter = fits & ~is_glyph & (holes > 0)
    may_be_triangle = is_glyph & (2 * areas == (width - 1) * (height - 1))
    for index in np.flatnonzero(may_be_letter | may_be_triangle):
        is_glyph[index] = _has_outline_of_glyph(ink, *boxes[index].tolist())
    # The order decides which glyphs a sample takes, and models have learnt from this one.
    return Layout(ink, boxes[is_glyph][::-1])


def _has_outline_of_glyph(ink: Array, left: int, top: int, width: int, height: int) -> bool:
    """Of the component that has this box, into which others may reach."""
    crop = ink[top : top + height, left : left + width]
    outlines, _ = cv2.findContours(crop, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    outline = max(outlines, key=lambda one: sum(cv2.boundingRect(one)[2:]))
    return len(outline) > 3 and cv2.contourArea(outline) > _SPECK_AREA


def _long_runs(filled: Array, length: int) -> Array:
    """As 255 on 0, the runs in the rows of `filled` that are this long, or half so at an edge."""
    runs = np.zeros(filled.shape, np.uint8)
    rows = filled.sum(1, dtype=np.uint16) > length // 2  # Few rows can hold one.
    if rows.any():
        line = np.ones((1, length), np.uint8)
        runs[rows] = cv2.morphologyEx(filled[rows] * np.uint8(255), cv2.MORPH_OPEN, line)
    return runs


def _rules(bits: Array) -> Array:
    down = bits.copy()
    for step in _RULE_STEPS:
        down[:-step] &= down[step:]
    if down.any():
        for step in _RULE_STEPS:
            down[step:] |= down[:-step]
    across = _long_runs(bits == 255, _RULE_BYTES)
    across = cv2.dilate(across, np.ones((1, 3), np.uint8))  # With the part bytes at its ends.
    return cv2.bitwise_or(down, across)


def _dark_panels(bits: Array, width: int) -> Array | np.uint8:
    """They are found in cells of four pixels by four, two of which share a column of bytes."""
    rows = bits[::4] & bits[1::4] & bits[2::4] & bits[3::4]
    cells = np.dstack([rows >= 0xF0, rows & 0x0F == 0x0F]).reshape(len(rows), -1)
    solid = _long_runs(cells[:, : width // 4], 25)
    if not solid.any():
        return np.uint8(0)
    panels: Array = cv2.morphologyEx(solid, cv2.MORPH_CLOSE, np.ones((19, 19), np.uint8))
    panels = np.pad(panels, ((0, 0), (0, panels.shape[1] % 2)))
    return np.repeat(panels[:, ::2] & 0xF0 | panels[:, 1::2] & 0x0F, 4, axis=0)


def _neighbours(glyphs: Array) -> tuple[Array, Array, Array]:
    """A sample of glyphs, the nearest other glyph to each, and the offsets between the two."""
    centres = (glyphs[:, :2] + glyphs[:, 2:] / 2).astype(np.float32)
    centres -= centres.max(0) // 2  # Smaller numbers, whose squares single precision holds exactly.
    sample = np.arange(0, len(glyphs), len(glyphs) // _SAMPLE + 1)
    # |a - b|² is |b|² - 2ab, and a term that is the same for every b.
    one = np.column_stack([-2 * centres[sample], np.ones(len(sample), np.float32)])
    apart = one @ np.vstack([centres.T, np.square(centres).sum(1)])
    apart[np.arange(len(sample)), sample] = np.inf
    nearest = apart.argmin(1)
    return glyphs[sample], glyphs[nearest], np.abs(centres[sample] - centres[nearest])


def is_sideways(glyphs: Array) -> bool:
    """Whether the glyphs' nearest neighbours lie above and below them."""
    if len(glyphs) < 20:
        return False
    offsets = _neighbours(glyphs)[2]
    return bool((offsets[:, 1] > offsets[:, 0]).mean() > 0.6)


def is_plainly_upright(glyphs: Array) -> bool:
    """Latin letters share their baseline more often than their top; capitals tell nothing.

    Only Latin print can be judged so. Cyrillic and Greek often pass when they are upside down.
    """
    if len(glyphs) < 20:
        return True
    one, other, _ = _neighbours(glyphs)
    tops = np.abs(one[:, 1] - other[:, 1]) <= 1
    bottoms = np.abs(one[:, 1] + one[:, 3] - other[:, 1] - other[:, 3]) <= 1
    return bool((bottoms & ~tops).sum() > 1.5 * (tops & ~bottoms).sum() + 4)


def skew(glyphs: Array, most: int = 5) -> float:
    """The angle, in degrees, at which the glyphs' feet line up best."""
    if len(glyphs) < 40:
        return 0.0
    angles = np.array(sorted(np.arange(-most, most + 0.1, 0.25), key=abs))
    feet = glyphs[:, 1] + glyphs[:, 3] - np.outer(np.tan(np.radians(angles)), glyphs[:, 0])
    rows = ((feet - feet.min()) / 3).astype(int)
    return float(angles[np.argmax([np.square(np.bincount(row)).sum() for row in rows])])


def _find_lines(layout: Layout) -> Array:
    glyphs = layout.glyphs[layout.glyphs[:, 3] >= 7]
    if not len(glyphs):
        return np.zeros((0, 6), np.int32)
    left, top, width, height = glyphs.T
    reach = np.clip(height, np.median(height), 50)
    # Each glyph's middle third, widened, is painted on a coarse grid by summing its corners.
    rows, columns = layout.print.shape[0] // 2 + 2, layout.print.shape[1] // 8 + 2
    x0, x1 = (np.clip(x // 8, 0, columns - 2) for x in (left - reach, left + width + reach))
    x0, x1 = x0.astype(int), x1.astype(int) + 1
    middle, half = top + height // 2, np.minimum(height // 4, 12)
    y0, y1 = (middle - half) // 2, (middle + half) // 2 + 1
    corners = np.zeros((rows, columns), np.float32)
    for y, x, sign in ((y0, x0, 1), (y0, x1, -1), (y1, x0, -1), (y1, x1, 1)):
        np.add.at(corners.ravel(), y * columns + x, np.float32(sign))
    painted = (cv2.integral(corners, sdepth=cv2.CV_32F)[1:, 1:] > 0.5).view(np.uint8)
    labels = cv2.connectedComponents(painted, connectivity=4)[1][middle // 2, left // 8]

    order = np.argsort(labels, kind="stable")
    _, starts, counts = np.unique(labels[order], return_index=True, return_counts=True)
    lines = np.column_stack(
        [
            np.minimum.reduceat(left[order], starts),
            np.minimum.reduceat(top[order], starts),
            np.maximum.reduceat((left + width)[order], starts),
            np.maximum.reduceat((top + height)[order], starts),
            counts,
            np.round(np.add.reduceat(height[order], starts) / counts),
        ]
    ).astype(np.int32)
    return lines[np.lexsort((lines[:, 0], lines[:, 1] + lines[:, 3]))]
