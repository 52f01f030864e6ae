"""Whether a person would see nothing on a page. In doubt, it is not blank."""

from functools import cached_property

import cv2
import numpy as np
from PIL import Image

from pss_inference.arrays import Array
from pss_inference.reading.codes import find_codes
from pss_inference.reading.layout import Layout
from pss_inference.reading.loose_lines import find_lines, read_either_way_up
from pss_inference.reading.marks import Mark, Surface
from pss_inference.reading.ocr.line_reader import LineReader
from pss_inference.reading.sheet import fitted, to_ink

# Contrasts are as a Mark has them, in 200ths of the paper's brightness.
_FAINT, _USUALLY_FAINT = 50, 38  # The other side never shows as strongly as this, and seldom.
_NOISE = 2  # What a scanner's grain adds to any steepness.
_SHARP = 0.55  # Steepness over contrast. Ink on this side of the paper has edges as sharp as that.
_SHARP_SMUDGE, _BLURRED_SMUDGE = 11, 14  # Contrasts below which a mark is only uneven paper.
_DARKER, _STEEPER = 1.2, 1.4  # Than show-through, for a mark to stand out from it.
_LINES_TRIED, _HEIGHTS_READ = 4, 8
_LEGIBLE, _CLEARLY_BETTER = 70, 15  # In the confidence of OCR.
_LEAST_LETTERS = 5
_LEAST_BLURRED_MARKS, _FEW_SHARP = 30, 0.25
# Millimetres. A solid patch is no blurred type, and a large one is kept even among mirrored type.
_PANEL, _PICTURE = 6, 20


def _has_words(layout: Layout) -> bool:
    glyphs, size = layout.lines[:, 4], layout.lines[:, 5]
    needed = np.where(size >= 10, 4, 10)  # Small print is told from dirt only by its length.
    return bool(((glyphs >= needed) & (size <= 60)).any())


def is_blank(surface: Surface, layout: Layout, reader: LineReader) -> bool:
    """The layout settles nearly every page, so that only the rest are searched for marks."""
    return not _has_words(layout) and is_bare(surface, reader)


def is_bare(surface: Surface, reader: LineReader) -> bool:
    """Whether it shows nothing but dirt and the print of its other side."""
    if surface.is_dark or surface.broadest > _PICTURE or surface.marks_darker_than(_FAINT):
        return False
    if not (marks := surface.marks):
        return surface.broadest <= _PANEL
    # Faded print is as pale as show-through, but only show-through is mirrored or blurred.
    deepened = surface.deepened()
    lines = _LongestLines(deepened, reader)
    if lines.read_better_direct():
        return False
    has_panel = surface.broadest > _PANEL
    if not has_panel and all(map(_is_smudge, marks)):
        return True
    is_blurred = not has_panel and _is_blurred_print(marks)
    if (is_blurred or lines.read_better_mirrored()) and not _has_mark_on_top(surface):
        return True
    return _is_back_of_separator(surface, deepened)


def is_faded(surface: Surface, layout: Layout) -> bool:
    """Whether its marks are mostly too faint to have come out as words on the sheet."""
    if _has_words(layout) or surface.broadest > _PICTURE or not surface.marks:
        return False
    return bool(np.median([mark.contrast for mark in surface.marks]) < _FAINT)


def _read_better(one_way: Array, other_way: Array) -> bool:
    """Whether any line does."""
    return bool(((one_way >= _LEGIBLE) & (one_way > other_way + _CLEARLY_BETTER)).any())


def _is_blurred_print(marks: list[Mark]) -> bool:
    sharp = sum(map(_is_sharp, marks))
    return len(marks) >= _LEAST_BLURRED_MARKS and sharp < _FEW_SHARP * len(marks)


def _is_back_of_separator(surface: Surface, deepened: Array) -> bool:
    """It may have no word to read in a mirror, but its code shows, and nothing is darker."""
    if surface.marks_darker_than(_DARKER * surface.usual_contrast + _NOISE):
        return False
    pixels, paper = fitted(Image.fromarray(~deepened))
    return bool(find_codes(pixels, to_ink(pixels, paper)))


def _has_mark_on_top(surface: Surface) -> bool:
    """Whether something is darker and sharper than the show-through around it."""
    measures = [(mark.contrast, mark.steepness) for mark in surface.marks]
    contrast, steepness = np.median(measures, axis=0)
    return any(
        (_is_sharp(mark) or mark.contrast > _USUALLY_FAINT)
        and mark.steepness > _STEEPER * steepness + _NOISE
        for mark in surface.marks_darker_than(_DARKER * contrast + _NOISE)
    )


def _is_sharp(mark: Mark) -> bool:
    return mark.steepness > _SHARP * mark.contrast + _NOISE


def _is_smudge(mark: Mark) -> bool:
    return mark.contrast < (_SHARP_SMUDGE if _is_sharp(mark) else _BLURRED_SMUDGE)


class _LongestLines:
    """The starts of a page's longest lines. They are read in a mirror only if that matters."""

    def __init__(self, deepened: Array, reader: LineReader) -> None:
        lines = sorted(find_lines(deepened), key=lambda line: -line.glyphs)[:_LINES_TRIED]
        self._starts = [line.picture[:, : _HEIGHTS_READ * len(line.picture)] for line in lines]
        self._reader = reader
        self._direct = np.array([_legibility(start, reader) for start in self._starts])

    def read_better_direct(self) -> bool:
        return bool((self._direct >= _LEGIBLE).any() and _read_better(self._direct, self._mirrored))

    def read_better_mirrored(self) -> bool:
        mirrored, direct = self._mirrored, self._direct
        return _read_better(mirrored, direct) and (mirrored - direct).mean() > _CLEARLY_BETTER

    @cached_property
    def _mirrored(self) -> Array:
        return np.array([_legibility(cv2.flip(start, 1), self._reader) for start in self._starts])


def _legibility(line: Array, reader: LineReader) -> int:
    """OCR is as sure of a stroke or two in a mirror as it is of the real thing."""
    text, confidence = read_either_way_up(line, reader)
    return confidence if sum(map(str.isalnum, text)) >= _LEAST_LETTERS else 0
