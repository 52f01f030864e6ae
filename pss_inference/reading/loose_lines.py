"""Lines of print that are read before the page's way up is known."""

import numpy as np

from pss_inference.arrays import Array
from pss_inference.reading.layout import find_glyphs, skew
from pss_inference.reading.ocr.line_reader import LineReader, Text
from pss_inference.reading.sheet import straighten, turn

_LEAST_GLYPHS = 3


def level_lines(ink: Array) -> tuple[Array, Array]:
    """The ink straightened, and the lines of a word or more in it, as `Layout.lines` has them."""
    ink = np.pad(ink, [(0, -side % 8) for side in ink.shape])  # Glyphs are found in whole bytes.
    layout = find_glyphs(ink)
    if angle := skew(layout.glyphs):
        ink = straighten(ink, angle)
        layout = find_glyphs(ink)
    lines = layout.lines[layout.lines[:, 4] >= _LEAST_GLYPHS]
    return ink, lines[lines[:, 2] - lines[:, 0] > lines[:, 3] - lines[:, 1]]


def read_either_way_up(crop: Array, reader: LineReader) -> Text:
    return max(reader.read(crop), reader.read(turn(crop, 2)), key=lambda read: read.confidence)
