"""Pages that are not content: separator sheets and blank pages."""

import cv2
import numpy as np
import zxingcpp
from numpy.lib.stride_tricks import sliding_window_view

from pss_inference.arrays import Array
from pss_inference.reading.sheet import INSIDE_MARGINS, shrink

SEPARATOR_CODE = "PATCHT"
_MOST_GLYPHS = 600  # A separator sheet carries a few lines of instructions at most.
_FORMATS = zxingcpp.BarcodeFormats(
    [
        zxingcpp.BarcodeFormat.Code39,
        zxingcpp.BarcodeFormat.Code128,
        zxingcpp.BarcodeFormat.QRCode,
    ]
)
# Patch T is narrow, wide, narrow, wide. Narrow bars and all spaces are 0.08 inch, wide bars 0.2.
_PATCH_T = np.array([0.08, 0.08, 0.2, 0.08, 0.08, 0.08, 0.2]) / 0.8
_SCAN_EVERY, _SCANS = 32, 7  # The bars are at least 2 inches long.


def is_separator(ink: Array, glyphs: Array) -> bool:
    if len(glyphs) > _MOST_GLYPHS:
        return False
    if _has_patch(ink[::_SCAN_EVERY]) or _has_patch(ink[:, ::_SCAN_EVERY].T):
        return True
    paper = cv2.bitwise_not(shrink(ink, ink.shape[1] // 2, ink.shape[0] // 2))
    codes = zxingcpp.read_barcodes(paper, formats=_FORMATS, try_invert=False)
    return any(code.text == SEPARATOR_CODE for code in codes)


def _has_patch(rows: Array) -> bool:
    """Whether neighbouring rows all cross the bars, in either direction."""
    paper_ends = np.pad(rows > 0, ((0, 0), (64, 64)))
    edges = np.flatnonzero(np.diff(paper_ends.ravel(), prepend=True, append=True))
    if len(edges) < 10:
        return False
    runs = sliding_window_view(np.diff(edges), 9)[::2]  # Paper, then bars and spaces, then paper.
    bars, width = runs[:, 1:-1], runs[:, 1:-1].sum(1, keepdims=True)
    error = np.minimum(*(np.abs(bars / width - way).max(1) for way in (_PATCH_T, _PATCH_T[::-1])))
    clear = runs[:, [0, -1]].min(1) > 0.18 * width[:, 0]
    found = (error < 0.04) & clear & (width[:, 0] > 100) & (width[:, 0] < 260)
    row, column = np.divmod(edges[1::2][: len(found)][found], paper_ends.shape[1])
    below = row[:, None] - row
    same = (below >= 0) & (below < _SCANS + 2) & (np.abs(column[:, None] - column) < 30)
    return bool((same.sum(1) >= _SCANS).any())


def is_blank(ink: Array, lines: Array) -> bool:
    """No word anywhere, and nothing larger than a speck inside the margins."""
    glyphs, size = lines[:, 4], lines[:, 5]
    needed = np.where(size >= 10, 4, 10)  # Small print is told from dirt only by its length.
    if ((glyphs >= needed) & (size <= 60)).any():
        return False
    contours, _ = cv2.findContours(ink[INSIDE_MARGINS], cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return sum(side for c in contours if (side := max(cv2.boundingRect(c)[2:])) >= 14) < 60
