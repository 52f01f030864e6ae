"""Tesseract, in process, on one line of print at a time."""

import os
import re
import subprocess
from functools import cache

import numpy as np

from pss_inference.errors import PssError
from pss_inference.features import Array

LANGUAGE = "eng"  # Its Latin letters serve for other languages too: accents are dropped anyway.


@cache
def tessdata() -> str:
    """The system's folder of language files; tesserocr's wheel brings none."""
    try:
        listing = subprocess.run(["tesseract", "--list-langs"], capture_output=True, text=True)
    except FileNotFoundError:
        raise PssError("Tesseract is missing: install the package tesseract-ocr") from None
    folder = re.search(r'"(.+)"', listing.stdout)
    if not folder or LANGUAGE not in listing.stdout.split():
        raise PssError(f"Tesseract 5 lacks a language: install tesseract-ocr-{LANGUAGE}")
    return folder[1]


class LineReader:
    def __init__(self) -> None:
        os.environ["OMP_THREAD_LIMIT"] = "1"
        import tesserocr

        self._api = tesserocr.PyTessBaseAPI(
            path=tessdata(),
            lang=LANGUAGE,
            psm=tesserocr.PSM.RAW_LINE,
            oem=tesserocr.OEM.LSTM_ONLY,
            # Word lists slow the search, and a second try in negative doubles the cost of noise.
            variables={
                "tessedit_do_invert": "0",
                "load_system_dawg": "0",
                "load_freq_dawg": "0",
                "load_punc_dawg": "0",
                "load_number_dawg": "0",
                "debug_file": os.devnull,
            },
        )

    def read(self, ink: Array) -> tuple[str, int]:
        """The text of one cropped line, and Tesseract's confidence in it from 0 to 100."""
        # Wider margins make Tesseract see quotation marks before the first letter.
        margin, left = max(2, ink.shape[0] // 6), ink.shape[0] // 10
        paper = np.invert(np.pad(ink, ((margin, margin), (left, margin))))
        height, width = paper.shape
        self._api.SetImageBytes(paper.tobytes(), width, height, 1, width)
        self._api.SetSourceResolution(200)
        return self._api.GetUTF8Text().strip(), self._api.MeanTextConf()
