"""Separator codes, found anywhere on a sheet: Patch T bars, and barcodes that say PATCHT."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
import zxingcpp
from numpy.lib.stride_tricks import sliding_window_view

from pss_inference.arrays import Array
from pss_inference.reading.sheet import halved, quarter

SEPARATOR_CODE = "PATCHT"
_FORMATS = zxingcpp.BarcodeFormats(
    [
        zxingcpp.BarcodeFormat.Code39,
        zxingcpp.BarcodeFormat.Code128,
        zxingcpp.BarcodeFormat.QRCode,
    ]
)
# Patch T is narrow, wide, narrow, wide. Narrow bars and all spaces are 0.08 inch, wide bars 0.2.
_PATCH_T = np.array([0.08, 0.08, 0.2, 0.08, 0.08, 0.08, 0.2]) / 0.8
_PATCH_WIDTHS = 100, 260
_SCAN_EVERY, _SCANS = 32, 7  # The bars are at least 2 inches long.
_BEYOND_EDGE = 64  # Pixels of paper that are assumed past each edge.

# Barcodes are looked for in cells of about a millimetre.
_CELL = 8
_DENSE = 62  # Of 255. A barcode is half ink, and a paragraph of text a sixth.
_OVERALL, _DENSE_OVERALL = (7, 7), 90  # An area that takes in the wide spaces of a large code.
_LEAST_CELLS, _LEAST_LENGTH, _QUIET_ZONE = 5, 8, 4
_LARGE = 400  # Pixels. A larger code has bars wide enough to be read at half the size.
_THINNEST, _LONGEST_STICKER = 36, 640  # Pixels.
_BLOCK = 0.7  # The share of its rectangle that a barcode's patch fills.
_SPECKS_ACROSS = 50  # What is this much smaller than a code is no part of it.


@dataclass(frozen=True)
class Codes:
    """Where a sheet's separator codes are. Each is (4, 2): the x and y of its corners."""

    bars: list[Array]  # A piece for each scan line that crosses them.
    barcodes: list[Array]

    def __bool__(self) -> bool:
        return bool(self.bars or self.barcodes)


def find_codes(pixels: Array, ink: Array) -> Codes:
    """`pixels` is the sheet in grey, which keeps more of a small barcode than `ink` does."""
    across = _bars(_scan_lines(ink))
    down = [piece[:, ::-1] for piece in _bars(_scan_lines(ink.T))]
    barcodes = (_barcode(pixels, patch) for patch in _dense_patches(ink))
    return Codes(across + down, [corners for corners in barcodes if corners is not None])


def _scan_lines(ink: Array) -> Array:
    """Each is what two of three nearby rows agree on, so that a speck does not break a bar."""
    count = len(ink) // _SCAN_EVERY
    one, two, three = (ink[start::_SCAN_EVERY][:count].copy("K") for start in (0, 5, 10))
    return np.asarray(one & two | three & (one | two))


def _bars(rows: Array) -> list[Array]:
    """Where neighbouring rows all cross the bars, in either direction."""
    paper_ends = np.zeros((len(rows), rows.shape[1] + 2 * _BEYOND_EDGE), bool)
    paper_ends[:, _BEYOND_EDGE:-_BEYOND_EDGE] = rows
    edges = np.flatnonzero(np.diff(paper_ends.ravel(), prepend=True, append=True))
    if len(edges) < 10:
        return []
    runs = sliding_window_view(np.diff(edges), 9)[::2]  # Paper, then bars and spaces, then paper.
    starts = edges[1::2][: len(runs)]
    widths = edges[8::2][: len(runs)] - starts
    clear = np.minimum(runs[:, 0], runs[:, -1]) > 0.18 * widths
    likely = clear & (widths > _PATCH_WIDTHS[0]) & (widths < _PATCH_WIDTHS[1])
    starts, widths = starts[likely], widths[likely]
    shares = runs[likely, 1:-1] / widths[:, None]
    found = np.minimum(*(np.abs(shares - way).max(1) for way in (_PATCH_T, _PATCH_T[::-1]))) < 0.04
    if found.sum() < _SCANS:
        return []
    row, column = np.divmod(starts[found], paper_ends.shape[1])
    below = row - row[:, None]
    same = (below >= 0) & (below < _SCANS + 2) & (np.abs(column[:, None] - column) < 30)
    in_bars = same[same.sum(1) >= _SCANS].any(0)
    middles = np.column_stack([column - _BEYOND_EDGE + widths[found] / 2, row * _SCAN_EVERY])
    return [
        cv2.boxPoints((middle, (float(width), 2.0 * _SCAN_EVERY), 0))
        for middle, width in zip(middles[in_bars].tolist(), widths[found][in_bars], strict=True)
    ]


def _dense_patches(ink: Array) -> Iterator[Array]:
    """Outlines of what is dark enough for a barcode. To scan all the text would take too long."""
    cells = halved(quarter(ink))
    dense = cv2.threshold(cv2.blur(cells, (3, 3)), _DENSE, 255, cv2.THRESH_BINARY)[1]
    dense = cv2.morphologyEx(dense, cv2.MORPH_OPEN, np.ones((_LEAST_CELLS,) * 2, np.uint8))
    dense[cv2.blur(cells, _OVERALL) > _DENSE_OVERALL] = 255
    dense = cv2.morphologyEx(dense, cv2.MORPH_CLOSE, np.ones(_OVERALL, np.uint8))
    outlines, _ = cv2.findContours(dense, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    for outline in outlines:
        if max(cv2.boundingRect(outline)[2:]) >= _LEAST_LENGTH:
            yield (outline * _CELL + _CELL // 2).astype(np.float32)


def _barcode(pixels: Array, patch: Array) -> Array | None:
    """The corners of a barcode in the patch that says PATCHT."""
    left, top, width, height = cv2.boundingRect(patch)
    upright = (left + width // 2, top + height // 2), (width, height), 0
    tightest = cv2.minAreaRect(patch)
    corners = _read(pixels, upright, speck=1)
    # A patch of a barcode's shape is tried again, since a sticker may be askew or specked.
    sides = tightest[1]
    is_block = min(sides) > _THINNEST and cv2.contourArea(patch) > _BLOCK * sides[0] * sides[1]
    if corners is None and is_block:
        corners = _read(pixels, tightest, speck=min(int(min(sides) / _SPECKS_ACROSS) | 1, 5))
    if corners is not None and np.ptp(corners, axis=0).max() > _LONGEST_STICKER:
        # Of damaged bars only a few rows are read. A sticker's patch may take in other print.
        return cv2.boxPoints(tightest)
    return corners


def _read(pixels: Array, area: cv2.typing.RotatedRect, speck: int) -> Array | None:
    """Specks of up to about `speck` pixels, an odd number, are removed first."""
    centre, sides, angle = area
    scale = 0.5 if min(sides) > _LARGE else 1
    size = [round(scale * (side + 2 * _QUIET_ZONE * _CELL)) for side in sides]
    matrix: Array = cv2.getRotationMatrix2D(centre, angle, scale)
    matrix[:, 2] += np.floor_divide(size, 2) - centre
    crop = cv2.warpAffine(pixels, matrix, size, borderValue=(255,))
    crop = cv2.medianBlur(crop, speck)
    for code in zxingcpp.read_barcodes(crop, formats=_FORMATS, try_invert=False):
        if code.text == SEPARATOR_CODE:
            at = code.position
            ends = at.top_left, at.top_right, at.bottom_right, at.bottom_left
            corners = np.array([(end.x, end.y, 1) for end in ends])
            return np.asarray(corners @ cv2.invertAffineTransform(matrix).T)
    return None
