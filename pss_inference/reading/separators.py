"""Whether a page with a separator code is surely a separator sheet, and nobody's document."""

import re

import cv2
import numpy as np
from PIL import Image
from rapidfuzz import fuzz

from pss_inference.arrays import Array
from pss_inference.reading.blank import is_bare
from pss_inference.reading.codes import Codes
from pss_inference.reading.loose_lines import find_lines, read_either_way_up
from pss_inference.reading.marks import Surface
from pss_inference.reading.ocr.line_reader import LineReader
from pss_inference.reading.sheet import shrink

# What separator sheets call themselves, in lower case and without spaces or accents.
_TITLES = (
    *("patcht", "patchcode", "patchcodet", "patchtseparator", "patchtseparatorsheet"),
    *("separator", "separatorsheet", "separatorpage", "separationsheet", "documentseparator"),
    *("documentseparatorsheet", "trennblatt", "trennseite", "dokumententrenner"),
    *("separateur", "feuilledeseparation", "separador", "hojaseparadora", "scheidingsblad"),
)
_LIKE_TITLE = 88
_HEADINGS_TRIED = 3
_TITLE_SIZE = 15  # Pixels at half size, or nearly 4 mm.
_NEARLY_ALL = 0.8
_CAPTION_REACH = 56  # Pixels, or 7 mm. What is this near to a barcode is part of its label.
_BARS_REACH = 24


def is_separator_sheet(pixels: Array, ink: Array, codes: Codes, reader: LineReader) -> bool:
    """A sticker or a form's own bars make no separator sheet, however little else is there."""
    if codes.bars and codes.barcodes:  # Only a sheet that is made for any scanner has both.
        return True
    covered = np.zeros_like(ink)
    for pieces, reach in ((codes.bars, _BARS_REACH), (codes.barcodes, _CAPTION_REACH)):
        for corners in (piece.round().astype(np.int32) for piece in pieces):
            cv2.fillConvexPoly(covered, corners, 255)
            cv2.polylines(covered, [corners], True, 255, 2 * reach)
    if _has_title(cv2.subtract(ink, covered), reader):
        return True
    rest = np.where(covered, np.median(pixels[::8, ::8]).astype(np.uint8), pixels)
    return is_bare(Surface(Image.fromarray(rest)), reader)


def _has_title(ink: Array, reader: LineReader) -> bool:
    """Whether its largest print names it as a separator."""
    # At half the size, a title's strokes are too short to be taken for rules.
    half = shrink(ink, ink.shape[1] // 2, ink.shape[0] // 2)
    for line in sorted(find_lines(half), key=lambda line: -line.size)[:_HEADINGS_TRIED]:
        # Small print that says so may be the label of a code on a document, unless it is alone.
        if line.size < _TITLE_SIZE and line.picture.sum() < _NEARLY_ALL * half.sum():
            continue
        letters = re.sub("[^a-z]", "", read_either_way_up(line.picture, reader).text.lower())
        if any(fuzz.ratio(letters, title) >= _LIKE_TITLE for title in _TITLES):
            return True
    return False
