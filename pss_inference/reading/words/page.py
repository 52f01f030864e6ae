"""From a page's picture to its words."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

from pss_inference.arrays import Array
from pss_inference.reading.ocr.direction import is_right_to_left
from pss_inference.reading.ocr.word_reader import Word, WordReader, merit, read_line, word_readers
from pss_inference.reading.paper import find_paper
from pss_inference.reading.sheet import turn
from pss_inference.reading.words.ink import ink_of, without_rules
from pss_inference.reading.words.level import levelled
from pss_inference.reading.words.lines import Line, Shapes
from pss_inference.reading.words.order import reading_order

# The pixels of a page that serve best: Letter paper at 200 dpi, and A4 at 300, with some slack.
COARSEST, FINEST = 3_600_000, 8_800_000
_GLYPH = 24  # The usual size of one, in pixels at 300 dpi.
_SMALLEST = 14  # The least height of a lone character, likewise. A smaller one is dirt.
_SAMPLE_LINES, _SAMPLE_LENGTH = 4, 8  # What is read to find the way up. The length is in heights.
_LEGIBLE, _MORE_LEGIBLE = 0.9, 0.2  # In merit: what is surely print, and what a turn must gain.
_SIDEWAYS_GLYPHS = 6  # The least in a line that runs across the others.


class PlacedLine(NamedTuple):
    """Words along a baseline, whose tall letters are one unit high."""

    words: list[Word]
    # (3, 3): from units along and above the baseline, to shares of the page from its top left.
    to_page: Array


class _Read(NamedTuple):
    line: Line
    words: list[Word]


# Clockwise quarter turns, and who reads the page then.
_Way = tuple[int, Sequence[WordReader]]


def read_words(grey: Image.Image, languages: str) -> list[PlacedLine]:
    """A page's lines in the order of reading, whichever way up it is."""
    paper = find_paper(grey)
    pixels, scale = _large_enough(np.asarray(paper.grey))
    level = levelled(ink_of(pixels, scale))
    # Where all print is large, as on a receipt, so are the strokes that are no rules.
    shapes = Shapes.of(without_rules(level.ink, max(scale, level.glyph_size / _GLYPH)), scale)
    read = _read_page(shapes, _ways(word_readers(languages), level.was_sideways))
    to_paper = np.diag([*np.divide(paper.grey.size, pixels.shape[::-1]), 1]) @ level.to_page
    to_shares = np.diag([1 / grey.width, 1 / grey.height, 1]) @ np.linalg.inv(paper.from_image)
    return [_placed(one, to_shares @ to_paper) for one in read]


def _large_enough(pixels: Array) -> tuple[Array, float]:
    """With its resolution as a share of 300 dpi, supposing that it is as large as Letter paper."""
    scale = math.sqrt(pixels.size / FINEST)
    if pixels.size >= COARSEST:
        return pixels, scale
    zoom = math.sqrt(COARSEST / pixels.size)
    return cv2.resize(pixels, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC), scale * zoom


def _ways(readers: list[WordReader], was_sideways: bool) -> list[_Way]:
    """Readers of vertical writing take a column that has been turned anticlockwise."""
    across = [reader for reader in readers if not reader.is_vertical] or readers
    ways: list[_Way] = [(quarter_turns, across) for quarter_turns in range(4)]
    vertical = [reader for reader in readers if reader.is_vertical]
    return [*ways, (0 if was_sideways else 3, vertical)] if vertical else ways


def _read_page(shapes: Shapes, ways: list[_Way]) -> list[_Read]:
    lines = shapes.lines()
    way, sample = ways[0], [_read(line, ways[0][1]) for line in lines[:_SAMPLE_LINES]]
    if merit([word for one in sample for word in one.words]) < _LEGIBLE:
        way = _way_up(lines, [way for way in ways if not way[0] % 2])
    upright = shapes.turned(way[0])
    if way is not ways[0]:
        lines, sample = upright.lines(), []
    read = sample + [_read(line, way[1]) for line in lines[len(sample) :]]
    sideways = _read_sideways(shapes, read, [way for way in ways if way[0] % 2])
    taken = {shape for one in sideways for shape in one.line.shapes.tolist()}
    across = (one for one in read if taken.isdisjoint(one.line.shapes.tolist()))
    text = [one for one in across if _is_text(one, shapes.scale)]
    return [*_in_order(text, np.linalg.inv(upright.to_page)), *sideways]


def _read(line: Line, readers: Sequence[WordReader]) -> _Read:
    return _Read(line, read_line(line.picture, line.baseline, readers))


def _way_up(lines: list[Line], ways: list[_Way]) -> _Way:
    """The first, unless the longest lines read much better in another."""
    longest = sorted(lines, key=lambda line: -line.glyphs)[:_SAMPLE_LINES]
    samples = [line.picture[:, : _SAMPLE_LENGTH * len(line.picture)] for line in longest]

    def legibility(way: _Way) -> float:
        quarter_turns, readers = way
        turned = [turn(sample, quarter_turns) for sample in samples]
        return max(
            merit([word for one in turned for word in reader.read(one, 0)]) for reader in readers
        )

    best, way = max(((legibility(way), way) for way in ways[1:]), key=lambda pair: pair[0])
    return way if best > legibility(ways[0]) + _MORE_LEGIBLE else ways[0]


def _read_sideways(shapes: Shapes, read: list[_Read], ways: list[_Way]) -> list[_Read]:
    """Lines that run across the others, as in a margin, from the shapes that made no words."""
    merits = np.full(len(shapes.boxes), np.nan)  # Of the best reading of each spare shape.
    for line, words in read:
        if line.picture.shape[1] < 2 * len(line.picture):
            merits[line.shapes] = merit(words)
    spare = np.flatnonzero(~np.isnan(merits))
    if len(spare) < _SIDEWAYS_GLYPHS:
        return []
    found = [
        _Read(line, readers[0].read(line.picture, line.baseline))
        for quarter_turns, readers in ways
        for line in shapes.turned(quarter_turns).lines(spare, _SIDEWAYS_GLYPHS)
    ]
    kept = []
    for line, words in sorted(found, key=lambda one: -merit(one.words)):
        is_wordy = sum(len(word.text) for word in words if len(word.text) > 2) >= _SIDEWAYS_GLYPHS
        if is_wordy and merit(words) > max(merits[line.shapes].mean(), _LEGIBLE):
            merits[line.shapes] = np.inf
            kept.append(_Read(line, words))
    return kept


def _is_text(read: _Read, scale: float) -> bool:
    """Pictures, handwriting and dirt read as unsure scraps."""
    line, words = read
    if line.glyphs <= 2 and len(line.picture) < _SMALLEST * scale:
        return False
    return any(
        word.sure > 0.9
        or (word.sure > 0.5 and any(map(str.isalnum, word.text)))
        or (word.is_plausible and len(word.text) > 3)
        for word in words
    )


def _in_order(read: list[_Read], upright: Array) -> list[_Read]:
    boxes = np.array([_box(one.line, upright) for one in read]).reshape(-1, 4)
    if is_right_to_left("".join(word.text for one in read for word in one.words)):
        boxes = boxes[:, [2, 1, 0, 3]] * (-1, 1, -1, 1)
    return [read[index] for index in reading_order(boxes)]


def _box(line: Line, upright: Array) -> Array:
    height, width = line.picture.shape
    return np.ravel((upright @ line.to_page @ [[0, width], [0, height], [1, 1]])[:2].T)


def _placed(read: _Read, to_page: Array) -> PlacedLine:
    line, words = read
    unit = max(line.baseline, 0.7 * len(line.picture))
    words = [word._replace(left=word.left / unit, right=word.right / unit) for word in words]
    return PlacedLine(words, to_page @ line.to_page @ [[unit, 0, 0], [0, -unit, unit], [0, 0, 1]])
