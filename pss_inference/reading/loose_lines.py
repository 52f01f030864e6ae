"""Lines of print that are read before the page's way up is known."""

from dataclasses import dataclass

import cv2
import numpy as np

from pss_inference.arrays import Array
from pss_inference.reading.layout import find_glyphs, skew
from pss_inference.reading.ocr.line_reader import LineReader, Text
from pss_inference.reading.sheet import turn

_LEAST_GLYPHS = 3
_LEAST_INKED = 0.55  # Of its length. A column of a table, seen sideways, has wider gaps.
_INK = 100  # Below half, so that thin strokes hold together.


@dataclass(frozen=True)
class Line:
    """A word or more, cut out and level, but perhaps upside down."""

    picture: Array  # Ink as 255 on 0.
    glyphs: int
    size: int


def find_lines(picture: Array) -> list[Line]:
    """Those that run across, and those that run down. The picture's ink may be grey."""
    picture = np.pad(picture, [(0, -side % 8) for side in picture.shape])  # To whole bytes.
    return [*_lines_across(picture), *_lines_across(turn(picture, 1))]


def _lines_across(picture: Array) -> list[Line]:
    layout = find_glyphs(cv2.threshold(picture, _INK, 255, cv2.THRESH_BINARY)[1])
    slope = np.tan(np.radians(skew(layout.glyphs)))
    lines = []
    for left, top, right, bottom, glyphs, size in layout.lines.tolist():
        if glyphs >= _LEAST_GLYPHS and right - left > bottom - top:
            width = right - left
            height = max(round(bottom - top - abs(slope) * width), size) + 2
            start = (top + bottom - height - slope * width) / 2
            shear = np.array([[1, 0, left], [slope, 1, start]])
            flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            level = cv2.warpAffine(picture, shear, (width, height), flags=flags)
            if np.mean(level.max(0) > _INK) > _LEAST_INKED:
                lines.append(Line(level, glyphs, size))
    return lines


def read_either_way_up(crop: Array, reader: LineReader) -> Text:
    return max(reader.read(crop), reader.read(turn(crop, 2)), key=lambda read: read.confidence)
