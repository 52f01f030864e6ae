"""OCR of one line of print at a time."""

import sys
from functools import cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from pss_inference.arrays import Array
from pss_inference.reading.ocr.direction import in_reading_order
from pss_inference.reading.ocr.recogniser import INPUT, build_recogniser
from pss_inference.reading.ocr.spelling import Letter
from pss_inference.reading.ocr.tesseract import VERTICAL, language_files
from pss_inference.reading.ocr.traineddata import read_language
from pss_inference.reading.settings import LANGUAGES

_WIDEST = 4000  # Pixels, once scaled. Only a streak or a rule is wider.
UNSPACED = {"Han", "Hiragana", "Katakana", "Thai"}  # No spaces set their words apart.
_LATIN = {"Latin", "Common", "Inherited"}  # With digits, punctuation and accents.
_STRAY_LETTERS = 10  # Of other scripts, such as the Greek of units, in a Latin alphabet.


class Text(NamedTuple):
    """What was read of a line, with a confidence from 0 to 100."""

    text: str
    confidence: int  # From 0 to 100.


def _starts_word(letter: Letter) -> bool:
    return letter.text == " " or letter.script in UNSPACED


class Recogniser:
    """One language's network and alphabet."""

    def __init__(self, file: Path) -> None:
        language = read_language(file)
        self._session, self._height = build_recogniser(language), language.height
        self.alphabet = language.alphabet
        scripts = self.alphabet.scripts
        self.is_latin = sum(scripts[name] for name in scripts.keys() - _LATIN) < _STRAY_LETTERS

    def read(self, ink: Array) -> Text:
        # Wider margins make the network see quotation marks before the first letter.
        margin, left = max(2, ink.shape[0] // 6), ink.shape[0] // 10
        ink = cv2.copyMakeBorder(ink, margin, margin, left, margin, cv2.BORDER_CONSTANT)
        letters = self.alphabet.spell(self.odds(ink, _WIDEST))
        text = " ".join("".join(one.letter.text for one in letters).split())
        if not text:
            return Text("", 0)
        # Tesseract's scale: a word is as sure as its least sure letter.
        sure = np.array([one.sure for one in letters], np.float32)
        starts = [at for at, one in enumerate(letters) if not at or _starts_word(one.letter)]
        words = np.minimum.reduceat(sure, starts)
        return Text(in_reading_order(text), int((97 + 70 * np.log(words)).clip(0).mean()))

    def odds(self, ink: Array, widest: int = sys.maxsize) -> Array:
        """(steps, codes), from a line with its margins. The steps are of equal width."""
        scale = self._height / ink.shape[0]
        size = min(max(round(ink.shape[1] * scale), 3), widest), self._height
        ink = cv2.resize(
            ink, size, interpolation=cv2.INTER_AREA if scale < 0.7 else cv2.INTER_LINEAR
        )
        line = 1 - ink.astype(np.float32) / 127.5
        return np.asarray(self._session.run(None, {INPUT: line[None, None]})[0])


load_recogniser = cache(Recogniser)


class LineReader:
    """The OCR of single lines, in one or more of Tesseract's languages."""

    def __init__(self, languages: str) -> None:
        # A language for vertical text is trained on columns laid on their side, so it would read
        # best of all on a page that is turned the wrong way.
        files = [file for file in language_files(languages) if not file.stem.endswith(VERTICAL)]
        self._recognisers = [*map(load_recogniser, files or language_files(LANGUAGES))]
        self.is_latin = bool(files) and all(one.is_latin for one in self._recognisers)

    def read(self, ink: Array) -> Text:
        """One cropped line, in the first language that is sure of it, or else the surest."""
        best = Text("", -1)
        for recogniser in self._recognisers:
            best = max(best, recogniser.read(ink), key=lambda read: read.confidence)
            if best.confidence >= 90:
                break
        return best


line_reader = cache(LineReader)
