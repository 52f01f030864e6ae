"""The paper's reader: OCR of the whole page, and the binarised sheet at 224 x 224."""

import numpy as np
from PIL import Image

from pss_inference.page_data import Reading
from pss_inference.reading.ocr.tesseract import page_text
from pss_inference.reading.sheet import shrink
from pss_inference.reading.upright import Upright

SIDE = 224


def read_whole_page(sheet: Upright, languages: str) -> Reading:
    text = page_text(Image.fromarray(sheet.ink == 0), languages)
    arrays = {"image": shrink(np.invert(sheet.ink), SIDE, SIDE)}
    return Reading(arrays=arrays, lines=tuple(text.splitlines()), turn=90 * sheet.quarter_turns)
