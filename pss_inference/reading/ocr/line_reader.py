"""OCR of lines of print that have been cut out."""

import sys
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from pss_inference.arrays import Array
from pss_inference.reading.ocr.direction import in_reading_order
from pss_inference.reading.ocr.recogniser import Recognise, recognise_on_processor
from pss_inference.reading.ocr.spelling import Letter
from pss_inference.reading.ocr.tesseract import VERTICAL, language_files
from pss_inference.reading.ocr.traineddata import read_language
from pss_inference.reading.settings import LANGUAGES

_WIDEST = 4000  # Pixels, once scaled. Only a streak or a rule is wider.
UNSPACED = {"Han", "Hiragana", "Katakana", "Thai"}  # No spaces set their words apart.
_LATIN = {"Latin", "Common", "Inherited"}  # With digits, punctuation and accents.
_SURE = 90  # A line that is read with this confidence is tried in no other language.
_STRAY_LETTERS = 10  # Of other scripts, such as the Greek of units, in a Latin alphabet.


class Text(NamedTuple):
    """What was read of a line, with a confidence from 0 to 100."""

    text: str
    confidence: int


def _starts_word(letter: Letter) -> bool:
    return letter.text == " " or letter.script in UNSPACED


def _with_margins(ink: Array) -> Array:
    # Wider margins make the network see quotation marks before the first letter.
    margin, left = max(2, ink.shape[0] // 6), ink.shape[0] // 10
    return cv2.copyMakeBorder(ink, margin, margin, left, margin, cv2.BORDER_CONSTANT)


class Recogniser:
    """One language's network and alphabet."""

    def __init__(self, file: Path, recognise: Recognise = recognise_on_processor) -> None:
        language = read_language(file)
        self._file, self._recognise, self._height = file, recognise, language.height
        self.alphabet = language.alphabet
        scripts = self.alphabet.scripts
        self.is_latin = sum(scripts[name] for name in scripts.keys() - _LATIN) < _STRAY_LETTERS

    def read_all(self, inks: Sequence[Array]) -> list[Text]:
        lines = [self._scaled(_with_margins(ink), _WIDEST) for ink in inks]
        return [*map(self._text, self._recognise(self._file, lines))]

    def _text(self, odds: Array) -> Text:
        letters = self.alphabet.spell(odds)
        text = " ".join("".join(one.letter.text for one in letters).split())
        if not text:
            return Text("", 0)
        # Tesseract's scale: a word is as sure as its least sure letter.
        sure = np.array([one.sure for one in letters], np.float32)
        starts = [at for at, one in enumerate(letters) if not at or _starts_word(one.letter)]
        words = np.minimum.reduceat(sure, starts)
        return Text(in_reading_order(text), int((97 + 70 * np.log(words)).clip(0).mean()))

    def odds(self, ink: Array) -> Array:
        """(steps, codes), from a line with its margins. The steps are of equal width."""
        return self._recognise(self._file, [self._scaled(ink, sys.maxsize)])[0]

    def _scaled(self, ink: Array, widest: int) -> Array:
        scale = self._height / ink.shape[0]
        size = min(max(round(ink.shape[1] * scale), 3), widest), self._height
        ink = cv2.resize(
            ink, size, interpolation=cv2.INTER_AREA if scale < 0.7 else cv2.INTER_LINEAR
        )
        return 1 - ink.astype(np.float32) / 127.5


class LineReader:
    """The OCR of single lines, in one or more of Tesseract's languages."""

    def __init__(self, languages: str, recognise: Recognise = recognise_on_processor) -> None:
        # A language for vertical text is trained on columns laid on their side, so it would read
        # best of all on a page that is turned the wrong way.
        files = [file for file in language_files(languages) if not file.stem.endswith(VERTICAL)]
        self._recognisers = [
            Recogniser(one, recognise) for one in files or language_files(LANGUAGES)
        ]
        self.is_latin = bool(files) and all(one.is_latin for one in self._recognisers)

    def read(self, ink: Array) -> Text:
        return self.read_all([ink])[0]

    def read_all(self, inks: Sequence[Array]) -> list[Text]:
        """Each line in the first language that is sure of it, or else in the surest."""
        best = [Text("", -1)] * len(inks)
        for recogniser in self._recognisers:
            unsure = [number for number, text in enumerate(best) if text.confidence < _SURE]
            texts = recogniser.read_all([inks[number] for number in unsure])
            for number, text in zip(unsure, texts, strict=True):
                best[number] = max(best[number], text, key=lambda read: read.confidence)
        return best


line_reader = cache(LineReader)
