"""OCR of one line of print at a time."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from pss_inference.arrays import Array
from pss_inference.reading.ocr.recogniser import INPUT, build_recogniser
from pss_inference.reading.ocr.tesseract import language_files
from pss_inference.reading.ocr.traineddata import read_language

_WIDEST = 4000  # Pixels, once scaled. Only a streak or a rule is wider.
_MOST_CODES = 9


class Text(NamedTuple):
    """What was read of a line, with a confidence from 0 to 100."""

    text: str
    confidence: int  # From 0 to 100.


class _Recogniser:
    def __init__(self, file: Path) -> None:
        self._language = read_language(file)
        self._session = build_recogniser(self._language)

    def read(self, ink: Array) -> Text:
        (odds,) = self._session.run(None, {INPUT: self._scaled(ink)[None, None]})
        best = odds.argmax(1)
        runs = np.flatnonzero(np.diff(best, prepend=-1))
        codes, sure = best[runs], np.maximum.reduceat(odds.max(1), runs)
        printed = codes != self._language.blank
        codes, sure = codes[printed], sure[printed]
        text = " ".join(self._spell(codes.tolist()).split())
        if not text:
            return Text("", 0)
        # Tesseract's scale: a word is as sure as its least sure letter. Code 0 is the space.
        words = np.minimum.reduceat(sure, np.union1d([0], np.flatnonzero(codes == 0)))
        return Text(text, int((97 + 70 * np.log(words)).clip(0).mean()))

    def _scaled(self, ink: Array) -> Array:
        # Wider margins make the network see quotation marks before the first letter.
        margin, left = max(2, ink.shape[0] // 6), ink.shape[0] // 10
        ink = cv2.copyMakeBorder(ink, margin, margin, left, margin, cv2.BORDER_CONSTANT)
        scale = self._language.height / ink.shape[0]
        size = min(max(round(ink.shape[1] * scale), 3), _WIDEST), self._language.height
        ink = cv2.resize(
            ink, size, interpolation=cv2.INTER_AREA if scale < 0.7 else cv2.INTER_LINEAR
        )
        return 1 - ink.astype(np.float32) / 127.5

    def _spell(self, codes: list[int]) -> str:
        letters, text, at = self._language.letters, "", 0
        while at < len(codes):
            for length in range(1, _MOST_CODES + 1):
                if (letter := letters.get(tuple(codes[at : at + length]))) is not None:
                    text, at = text + letter, at + length - 1
                    break
            at += 1
        return text


class LineReader:
    """The OCR of single lines, in one or more of Tesseract's languages."""

    def __init__(self, languages: str) -> None:
        self._recognisers = [_Recogniser(file) for file in language_files(languages)]

    def read(self, ink: Array) -> Text:
        """One cropped line, in the first language that is sure of it, or else the surest."""
        best = Text("", -1)
        for recogniser in self._recognisers:
            best = max(best, recogniser.read(ink), key=lambda read: read.confidence)
            if best.confidence >= 90:
                break
        return best


line_reader = cache(LineReader)
