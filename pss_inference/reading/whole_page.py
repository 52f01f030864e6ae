"""The paper's reader: OCR of the whole page, and the binarised sheet at 224 x 224."""

import os

import numpy as np
from PIL import Image

from pss_inference.features import Reading
from pss_inference.reading.sheet import shrink
from pss_inference.reading.upright import Upright

SIDE = 224


def read_whole_page(sheet: Upright, languages: str) -> Reading:
    import pytesseract

    os.environ["OMP_THREAD_LIMIT"] = "1"
    text = pytesseract.image_to_string(Image.fromarray(sheet.ink == 0), lang=languages)
    arrays = {"image": shrink(np.invert(sheet.ink), SIDE, SIDE)}
    return Reading(arrays=arrays, lines=tuple(text.splitlines()), turn=90 * sheet.quarter_turns)
