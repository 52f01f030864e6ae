"""Every page becomes the same black and white sheet.

Pixel size, resolution and colour mode tell documents apart in a folder of files but not on a
scanner, so none of them may reach a model.
"""

import cv2
import numpy as np
from PIL import Image, ImageOps

from pss_inference.arrays import Array

SHORT, LONG = 1700, 2200
BLACK = 150  # And below, on white paper.
_PALE = 190  # Anything lighter may be the other side showing through.
_PALE_TO_BLACK = 3
_INSIDE_MARGINS = np.s_[150:-150, 170:-170]  # Clear of punch holes, staples and black edges.
_NARROWEST = 0.55  # A till receipt is laid on the sheet, not stretched to it.
_LONGEST = 4  # Widths. So much of a till receipt fits on the sheet at about 175 dpi.


def to_sheet(grey: Image.Image, hairlines: bool = False) -> Array:
    """Ink as 255 on 0: (2200, 1700), or (1700, 2200) for a page wider than tall."""
    return to_ink(*fitted(grey), hairlines)


def fitted(grey: Image.Image) -> tuple[Array, int]:
    """The page at the sheet's size and still in grey, and the brightness of its paper."""
    size = (LONG, SHORT) if grey.width > grey.height else (SHORT, LONG)
    paper = int(np.percentile(np.asarray(grey.resize((96, 96), Image.Resampling.NEAREST)), 90))
    if paper < BLACK:  # A dark picture, not dark paper.
        paper = 255
    if is_narrow(grey):
        grey = _both_ends(grey)
        ratio = min(size[0] / grey.width, size[1] / grey.height)
        grey = grey.resize((round(grey.width * ratio) or 1, round(grey.height * ratio) or 1))
        grey = ImageOps.pad(grey, size, color=paper)
    return resized(np.asarray(grey), *size), paper


def _both_ends(grey: Image.Image) -> Image.Image:
    """A long receipt less its middle, since the whole of it would be too small to read."""
    end = _LONGEST * min(grey.size) // 2
    if max(grey.size) <= 2 * end:
        return grey
    along = int(grey.width > grey.height)
    return Image.fromarray(np.delete(np.asarray(grey), np.s_[end:-end], axis=along))


def to_ink(pixels: Array, paper: int, hairlines: bool = False) -> Array:
    black = _darkest_print(pixels, paper)
    limit = black + BLACK * (paper - black) // 255
    ink = cv2.threshold(pixels, limit, 255, cv2.THRESH_BINARY_INV)[1]
    return cv2.bitwise_or(ink, _strokes(pixels)) if hairlines else ink


def _strokes(pixels: Array) -> Array:
    """What is darker than its surroundings, even if too thin or pale to come out black."""
    return cv2.adaptiveThreshold(
        pixels, 255, cv2.ADAPTIVE_THRESH_MEAN_C, cv2.THRESH_BINARY_INV, 21, 35
    )


def _darkest_print(pixels: Array, paper: int) -> int:
    """0, unless nearly all print is pale: pencil or faded toner must not pass for blank."""
    sample = pixels[_INSIDE_MARGINS][::3, ::3].copy()
    enough = _PALE_TO_BLACK * np.count_nonzero(sample <= BLACK * paper // 255)
    marked = sample <= _PALE * paper // 255
    if np.count_nonzero(marked) > enough:  # It may be a shaded panel, which takes longer to tell.
        marked &= _strokes(pixels)[_INSIDE_MARGINS][::3, ::3] > 0
    return int(np.percentile(sample[marked], 30)) if np.count_nonzero(marked) > enough else 0


def is_narrow(grey: Image.Image) -> bool:
    return min(grey.size) < _NARROWEST * max(grey.size)


def halved(grey: Array) -> Array:
    """Less an odd last row or column, with which OpenCV would take ten times as long."""
    rows, columns = grey.shape[0] // 2, grey.shape[1] // 2
    return shrink(grey[: 2 * rows, : 2 * columns], columns, rows)


def resized(grey: Array, width: int, height: int) -> Array:
    """Much as Pillow's bilinear filter does it, in a fifth of the time."""
    while grey.shape[0] >= 2 * height:
        grey = halved(grey)
    if (ratio := grey.shape[0] / height) > 1.2:
        grey = cv2.GaussianBlur(grey, (3, 3), 0.2 + 0.2 * ratio)
    return grey if grey.shape == (height, width) else cv2.resize(grey, (width, height))


def shrink(ink: Array, width: int, height: int) -> Array:
    return cv2.resize(ink, (width, height), interpolation=cv2.INTER_AREA)


def quarter(ink: Array) -> Array:
    return halved(halved(ink))


def turn(ink: Array, quarter_turns: int) -> Array:
    """Turned clockwise."""
    return cv2.rotate(ink, quarter_turns % 4 - 1) if quarter_turns % 4 else ink


def straighten(ink: Array, degrees: float) -> Array:
    height, width = ink.shape
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, 1)
    rotated = cv2.warpAffine(ink, matrix, (width, height))
    return cv2.threshold(rotated, 127, 255, cv2.THRESH_BINARY)[1]
