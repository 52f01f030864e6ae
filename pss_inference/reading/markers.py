"""Pages that are not content: separator sheets and blank pages."""

import cv2
import zxingcpp

from pss_inference.features import Array
from pss_inference.reading.sheet import shrink

SEPARATOR_CODE = "PATCHT"
_MOST_GLYPHS = 600  # A separator sheet carries a few lines of instructions at most.
_FORMATS = zxingcpp.BarcodeFormats(
    [
        zxingcpp.BarcodeFormat.Code39,
        zxingcpp.BarcodeFormat.Code128,
        zxingcpp.BarcodeFormat.QRCode,
    ]
)


def is_separator(ink: Array, glyphs: Array) -> bool:
    if len(glyphs) > _MOST_GLYPHS:
        return False
    paper = cv2.bitwise_not(shrink(ink, ink.shape[1] // 2, ink.shape[0] // 2))
    codes = zxingcpp.read_barcodes(paper, formats=_FORMATS, try_invert=False)
    return any(code.text == SEPARATOR_CODE for code in codes)


def is_blank(ink: Array, lines: Array) -> bool:
    """No word anywhere, and nothing larger than a speck inside the margins.

    The margins are where punch holes, staples and the scanner's black edges fall.
    """
    if ((lines[:, 4] >= 4) & (lines[:, 5] >= 10) & (lines[:, 5] <= 60)).any():
        return False
    inner = ink[150:-150, 170:-170]
    contours, _ = cv2.findContours(inner, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return sum(side for c in contours if (side := max(cv2.boundingRect(c)[2:])) >= 14) < 60
