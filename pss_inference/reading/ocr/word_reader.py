"""OCR of a line as words, each with its place along the line."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import groupby, pairwise
from operator import mul
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from pss_inference.arrays import Array
from pss_inference.reading.ocr.line_reader import UNSPACED, Recogniser
from pss_inference.reading.ocr.spelling import Spelt
from pss_inference.reading.ocr.tesseract import VERTICAL, language_files
from pss_inference.reading.ocr.traineddata import read_dictionary

_INK = 100
_SHARPENING = 0.6  # Small print is softened by each resampling, and its letters run together.
_SURE, _HOPELESS = 0.9, 0.3
_SQUARE = UNSPACED - {"Thai"}  # Thai has spaces between its phrases.
_PLAUSIBLE = 0.3  # What being in the dictionary adds to a word's odds, against another reading.
# Lengths are heights of the line. The network sees punctuation in any wider margin at its ends.
_END_MARGIN, _DESCENT = 0.13, 0.25
_MARGINS, _OTHER_MARGINS = (0.28, 0.23), (0.17, 0.12)  # Above and below.


class Word(NamedTuple):
    """A word as it is printed, from left to right whatever its script, and where it lies."""

    text: str
    left: float
    right: float
    sure: float  # The odds of its least likely letter, or of the usual one if it has no spaces.
    is_plausible: bool


class WordReader:
    """The recogniser and the dictionary of one language."""

    def __init__(self, file: Path) -> None:
        self._recogniser, self._dictionary = Recogniser(file), read_dictionary(file)
        self.is_vertical = file.stem.endswith(VERTICAL)

    def read(
        self, picture: Array, baseline: float, margins: tuple[float, float] = _MARGINS
    ) -> list[Word]:
        """`picture` has ink as 255 on 0, and no margin. `baseline` is measured from its top."""
        height, width = picture.shape
        full = max(height, round(baseline * (1 + _DESCENT)))  # Capitals are no larger for it.
        above, below, end = (round(share * full) for share in (*margins, _END_MARGIN))
        below += full - height
        padded = cv2.copyMakeBorder(picture, above, below, end, end, cv2.BORDER_CONSTANT)
        odds = self._recogniser.odds(padded)
        words = _split(self._recogniser.alphabet.spell(odds))
        steps = [(word[-1].step, following[0].step) for word, following in pairwise(words)]
        between = (np.reshape(steps, (-1, 2)) + 0.5) * padded.shape[1] / len(odds) - end
        edges = [0, *(edge for gap in _widest_gaps(picture, between) for edge in gap), width]
        spans = pairwise([0, *(sum(pair) // 2 + 1 for pair in steps), len(odds)])
        places = zip(words, spans, edges[::2], edges[1::2], strict=False)
        return [
            self._word(word, odds[first:last], left, max(right, left + 1))
            for word, (first, last), left, right in places
        ]

    def _word(self, letters: list[Spelt], odds: Array, left: int, right: int) -> Word:
        text, sure = "".join([one.letter.text for one in letters]), [one.sure for one in letters]
        if any(one.letter.script in UNSPACED for one in letters):
            usual = sum(sure) / len(sure)  # It is a whole phrase, and in no dictionary.
            return Word(text, left, right, usual, usual >= _SURE)
        if self._dictionary.is_plausible(text):
            return Word(text, left, right, min(sure), True)
        others = (other.strip() for other in self._recogniser.alphabet.other_spellings(odds))
        plausible = next(filter(self._dictionary.is_plausible, others), None)
        return Word(plausible or text, left, right, min(sure), bool(plausible))


@cache
def word_readers(languages: str) -> list[WordReader]:
    """As in Tesseract, a language brings its file for vertical writing, if that is installed."""
    files = language_files(languages)
    vertical = filter(Path.exists, (file.with_stem(file.stem + VERTICAL) for file in files))
    return [*map(WordReader, dict.fromkeys([*files, *vertical]))]


def _split(letters: list[Spelt]) -> list[list[Spelt]]:
    """At its spaces, except those that the network sees between Chinese or Japanese letters."""
    words: list[list[Spelt]] = []
    for is_space, group in groupby(letters, lambda one: one.letter.text == " "):
        if not is_space:
            word = [*group]
            if not (words and {words[-1][-1].letter.script, word[0].letter.script} <= _SQUARE):
                words.append([])
            words[-1] += word
    return words


def _widest_gaps(picture: Array, spans: Array) -> Iterator[tuple[int, int]]:
    """The network tells only roughly where a letter is, so the ink shows where a word ends."""
    inked = np.flatnonzero(picture.max(0) > _INK)
    widths, middles = np.diff(inked), spans.mean(1).astype(int).tolist()
    for (after, last), middle in zip(inked.searchsorted(spans).tolist(), middles, strict=True):
        first = max(after - 1, 0)
        if len(gaps := widths[first:last]) and widths[widest := first + gaps.argmax()] > 1:
            yield int(inked[widest]) + 1, int(inked[widest + 1])
        else:
            yield middle, middle + 1


def read_line(picture: Array, baseline: float, readers: Sequence[WordReader]) -> list[Word]:
    """Doubtful words are read again: in each further language, and then at another size."""
    soft = cv2.GaussianBlur(picture, (5, 5), 1)
    gain = 255 / max(int(picture.max()), 1)
    picture = cv2.addWeighted(picture, gain * (1 + _SHARPENING), soft, -gain * _SHARPENING, 0)
    words = readers[0].read(picture, baseline)
    for reader in readers[1:]:
        # A word of another language may pass for one of this, so its neighbours go with it.
        is_good = [True, *(word.is_plausible and word.sure >= _SURE for word in words), True]
        is_doubtful = [not all(is_good[at : at + 3]) for at in range(len(words))]
        spans = _spans(words, is_doubtful) if words else [(0, picture.shape[1])]
        words = _surer(words, _read_spans(picture, baseline, spans, reader, _MARGINS))
    for reader in readers if merit(words) > _HOPELESS else ():
        spans = _spans(words, [not word.is_plausible and word.sure < _SURE for word in words])
        words = _surer(words, _read_spans(picture, baseline, spans, reader, _OTHER_MARGINS))
    return words


def _spans(words: list[Word], is_doubtful: list[bool]) -> list[tuple[int, int]]:
    """Where doubtful words stand together."""
    groups = groupby(zip(is_doubtful, words, strict=True), lambda pair: pair[0])
    runs = ([word for _, word in group] for doubtful, group in groups if doubtful)
    return [(max(int(run[0].left) - 1, 0), int(run[-1].right) + 1) for run in runs]


def _read_spans(
    picture: Array,
    baseline: float,
    spans: list[tuple[int, int]],
    reader: WordReader,
    margins: tuple[float, float],
) -> list[Word]:
    return [
        word._replace(left=word.left + start, right=word.right + start)
        for start, end in spans
        if start < min(end, picture.shape[1])
        for word in reader.read(picture[:, start:end], baseline, margins)
    ]


def _surer(one: list[Word], other: list[Word]) -> list[Word]:
    """Between each two gaps that both readings have, the words of the surer."""
    if not other:
        return one
    stretches: list[tuple[list[Word], list[Word]]] = []
    end = -np.inf
    both = [(word, reading) for reading, words in enumerate((one, other)) for word in words]
    for word, reading in sorted(both, key=lambda pair: pair[0].left):
        if word.left >= end:
            stretches.append(([], []))
        stretches[-1][reading].append(word)
        end = max(end, word.right)
    return [word for stretch in stretches for word in max(stretch, key=merit)]


def merit(words: Sequence[Word]) -> float:
    """How sure a reading is, by the length of its words."""
    lengths = [word.right - word.left for word in words]
    odds = (word.sure + _PLAUSIBLE * word.is_plausible for word in words)
    return float(sum(map(mul, odds, lengths))) / (sum(lengths) or 1)
