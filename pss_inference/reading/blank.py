"""Whether a person would see nothing on a page. In doubt, it is not blank."""

import cv2
import numpy as np

from pss_inference.arrays import Array
from pss_inference.reading.layout import Layout
from pss_inference.reading.loose_lines import level_lines, read_either_way_up
from pss_inference.reading.marks import Mark, Surface
from pss_inference.reading.ocr.line_reader import LineReader, Text
from pss_inference.reading.sheet import turn

_SHARP = 0.5  # Steepness over contrast. Ink on this side of the paper has edges as sharp as that.
_SMUDGE = 16  # The contrast below which a blurred mark is only uneven paper.
_STANDS_OUT = 1.4  # How much steeper than the show-through a mark among it must be.
_LINES_TRIED, _HEIGHTS_READ = 4, 8
_LEGIBLE, _CLEARLY_BETTER = 70, 15  # In the confidence of OCR.
_LEAST_BLURRED_MARKS = 30


def has_words(layout: Layout) -> bool:
    glyphs, size = layout.lines[:, 4], layout.lines[:, 5]
    needed = np.where(size >= 10, 4, 10)  # Small print is told from dirt only by its length.
    return bool(((glyphs >= needed) & (size <= 60)).any())


def is_blank(surface: Surface, layout: Layout, reader: LineReader) -> bool:
    """The layout settles nearly every page, so that only the rest are searched for marks."""
    return not has_words(layout) and is_bare(surface, reader)


def is_bare(surface: Surface, reader: LineReader) -> bool:
    """Whether it shows nothing but dirt and the print of its other side."""
    if surface.is_dark or surface.has_broad_mark:
        return False
    marks = [mark for mark in surface.marks if mark.contrast >= _SMUDGE or _is_sharp(mark)]
    if not all(mark.is_faint for mark in marks):
        return False
    return not marks or _is_show_through(surface, reader)


def _is_sharp(mark: Mark) -> bool:
    return mark.steepness > _SHARP * mark.contrast


def _is_show_through(surface: Surface, reader: LineReader) -> bool:
    """Faded print is as pale as show-through, but only show-through is mirrored or blurred."""
    marks = surface.marks
    usual = np.percentile([mark.steepness for mark in marks], 75)
    if any(_is_sharp(mark) and mark.steepness > _STANDS_OUT * usual + 1 for mark in marks):
        return False
    crops = _longest_lines(surface.ink)
    direct = np.array([_legibility(read_either_way_up(crop, reader)) for crop in crops])
    mirrored = np.array([_legibility(read_either_way_up(cv2.flip(c, 1), reader)) for c in crops])
    if ((direct >= _LEGIBLE) & (direct > mirrored + _CLEARLY_BETTER)).any():
        return False
    if ((mirrored >= _LEGIBLE) & (mirrored > direct + _CLEARLY_BETTER)).any():
        return True
    is_blurred = np.mean([_is_sharp(mark) for mark in marks]) < 0.2
    return bool(is_blurred and len(marks) >= _LEAST_BLURRED_MARKS)


def _legibility(read: Text) -> int:
    """OCR is as sure of a stroke or two in a mirror as it is of the real thing."""
    return read.confidence if sum(map(str.isalnum, read.text)) >= 4 else 0


def _longest_lines(ink: Array) -> list[Array]:
    """The starts of the lines that have most glyphs, whether they run across or down."""
    ways = (level_lines(turn(ink, turns)) for turns in (0, 1))
    found = [(line, level) for level, lines in ways for line in lines.tolist()]
    found.sort(key=lambda one: -one[0][4])
    return [
        level[top:bottom, left : min(right, left + _HEIGHTS_READ * (bottom - top))]
        for (left, top, right, bottom, *_), level in found[:_LINES_TRIED]
    ]
