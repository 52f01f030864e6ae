"""A second reading of the lines whose date OCR may have got wrong.

The word reader mends a doubtful word from its dictionary, which cannot tell one digit from another.
It also works on a page without its rules, and a digit that touched a rule may have lost a stroke.
So such a line is cut from the untouched picture and read again.
"""

import re

import cv2
import numpy as np

from pss_inference.arrays import Array
from pss_inference.filing.written_dates import dates_in
from pss_inference.models.default.wording import fold
from pss_inference.reading.ocr.direction import is_right_to_left
from pss_inference.reading.ocr.line_reader import LineReader
from pss_inference.reading.ocr.word_reader import Word
from pss_inference.reading.words.page import PlacedLine

_DOUBTFUL, _LEGIBLE = 0.8, 0.5  # Confidences of OCR.
_MOST_WORDS, _MOST_LINES = 8, 8  # They bound the time that a page of prose or figures takes.
_LIKE_A_DATE = re.compile(r"(19|20)\d\d(?!\d)|(?<!\d)\d\d?\W{1,2}\w\w?\W{1,2}\d\d(?!\d)")
_HEIGHT = 32  # Of a tall letter as it is read, in pixels.
_ABOVE, _BELOW, _BESIDE = 1.1, 0.3, 0.2  # What is cut out around the baseline, in such heights.
_STRETCHES = 1, 1.35  # Narrow digits are told apart better when they are made wider.


def with_dates_reread(lines: list[PlacedLine], grey: Array, ocr: LineReader) -> list[PlacedLine]:
    """A line changes only if the new reading has a date, and is the surer."""
    doubtful = [index for index, line in enumerate(lines) if _is_doubtful(line)][:_MOST_LINES]
    return [
        _reread(line, grey, ocr) if index in doubtful else line for index, line in enumerate(lines)
    ]


def _text(line: PlacedLine) -> str:
    return " ".join(word.text for word in line.words)


def _sureness(line: PlacedLine) -> float:
    """The confidence in the digits of its date, or 0 if no date was made out."""
    digits = (word.sure for word in line.words if re.search(r"\d", word.text))
    return min(digits, default=0) if dates_in(fold(_text(line))) else 0


def _is_doubtful(line: PlacedLine) -> bool:
    text = _text(line)
    return (
        len(line.words) <= _MOST_WORDS
        and bool(_LIKE_A_DATE.search(text))
        and min(word.sure for word in line.words) < _DOUBTFUL
        and _sureness(line) < _DOUBTFUL
        and not is_right_to_left(text)  # The two readers give its words in opposite orders.
    )


def _reread(line: PlacedLine, grey: Array, ocr: LineReader) -> PlacedLine:
    left, right = min(one.left for one in line.words), max(one.right for one in line.words)
    to_pixels = np.diag([*grey.shape[::-1], 1]) @ line.to_page
    best, least = line, max(_sureness(line), _LEGIBLE)
    for stretch in _STRETCHES:
        width = _HEIGHT * stretch
        to_line = [[1 / width, 0, left - _BESIDE], [0, -1 / _HEIGHT, _ABOVE], [0, 0, 1]]
        size = round((right - left + 2 * _BESIDE) * width), round((_ABOVE + _BELOW) * _HEIGHT)
        picture = cv2.warpAffine(
            grey,
            (to_pixels @ to_line)[:2],
            size,
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )
        ink = cv2.normalize(cv2.bitwise_not(picture), picture, 0, 255, cv2.NORM_MINMAX)
        text, confidence = ocr.read(cv2.GaussianBlur(ink, (3, 3), 0.7))
        if (sure := confidence / 100) > least and dates_in(fold(text)):
            best, least = line._replace(words=[Word(text, left, right, sure, True)]), sure
    return best
