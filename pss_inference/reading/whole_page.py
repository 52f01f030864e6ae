"""The paper's reader: OCR of the whole page, and an Otsu-binarised image of 224 x 224."""

import os

import cv2
import numpy as np
from PIL import Image

from pss_inference.features import Array, Reading
from pss_inference.reading.sheet import shrink
from pss_inference.reading.upright import Upright

SIDE = 224


def read_whole_page(sheet: Upright, languages: str) -> Reading:
    import pytesseract

    os.environ["OMP_THREAD_LIMIT"] = "1"
    text = pytesseract.image_to_string(Image.fromarray(sheet.ink == 0), lang=languages)
    arrays, lines = {"image": small_image(sheet.ink)}, tuple(text.splitlines())
    return Reading(arrays=arrays, lines=lines, turn=90 * sheet.quarter_turns)


def small_image(ink: Array) -> Array:
    """Black on white. Binarising comes before shrinking, as in the paper."""
    binary = cv2.threshold(np.invert(ink), 0, 255, cv2.THRESH_OTSU)[1]
    return shrink(binary, SIDE, SIDE)
