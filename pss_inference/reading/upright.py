"""A sheet turned the right way up and straightened, and the text of any part of it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image
from rapidfuzz import fuzz

from pss_inference.arrays import Array
from pss_inference.reading import layout as layouts
from pss_inference.reading.layout import Layout
from pss_inference.reading.ocr.line_reader import LineReader, Text
from pss_inference.reading.ocr.tesseract import turn_by_shapes
from pss_inference.reading.sheet import straighten, turn
from pss_inference.scans.opening import TextLayer

Box = tuple[int, int, int, int]  # Left, top, right and bottom, in the sheet's pixels.

_LAYER_CONFIDENCE = 95
_SPOT_CHECKS = 3
# In OCR's confidence: what ends the search for a way up, and what another must win by.
_SURE_WAY, _SURER_WAY = 80, 15
_LEGIBLE_SHARE = 0.15  # Upside down, seldom over a tenth of another script passes for Latin.
_GLYPHS_TO_TEST = 100  # With fewer, Tesseract is seldom sure.
_DPI = 200  # Of a sheet that was A4 or Letter.


@dataclass(frozen=True)
class Upright:
    """A sheet that has been turned the right way up, from which any box can be read."""

    ink: Array
    layout: Layout
    quarter_turns: int  # Clockwise, from the page as it came.
    reader: LineReader
    layer: TextLayer | None

    def read(self, boxes: Sequence[Box]) -> list[Text]:
        """From the text layer if OCR bears it out on a few long lines, and otherwise by OCR."""
        given = [self._from_layer(box) for box in boxes]
        long = [number for number, text in enumerate(given) if len(text) >= 15]
        read = self._ocr(boxes, long[:: len(long) // _SPOT_CHECKS + 1])
        if read and all(fuzz.ratio(one.text, given[n]) >= 85 for n, one in read.items()):
            read = {n: Text(text, _LAYER_CONFIDENCE) for n, text in enumerate(given) if text}
        read |= self._ocr(boxes, [n for n in range(len(boxes)) if n not in read])
        return [read[n] for n in range(len(boxes))]

    def turn_to_show(self, texts: Sequence[Text]) -> int:
        """Degrees. A drawing or handwriting gives no proof of its way up, and is left alone.

        Legible text is the proof. Print in a script that the reader lacks has next to none.
        Tesseract's test of shapes takes ten times as long as a whole reading, so under the
        default languages it is kept for pages that show some sign of being turned.
        """
        legible = sum(len(text) for text, sure in texts if sure >= 70 and len(text) >= 4)
        if legible >= max(12, _LEGIBLE_SHARE * sum(len(text) for text, _ in texts)):
            return 90 * self.quarter_turns
        seems_upright = self.reader.is_latin and not self.quarter_turns
        if seems_upright or len(self.layout.glyphs) < _GLYPHS_TO_TEST:
            return 0
        further = turn_by_shapes(Image.fromarray(self.layout.print == 0), _DPI)
        return 0 if further is None else (90 * self.quarter_turns + further) % 360

    def _ocr(self, boxes: Sequence[Box], chosen: Sequence[int]) -> dict[int, Text]:
        texts = self.reader.read_all([self._crop(boxes[number]) for number in chosen])
        return dict(zip(chosen, texts, strict=True))

    def _crop(self, box: Box) -> Array:
        crop = self.layout.print[box[1] : box[3], box[0] : box[2]]
        # The network reads stray marks into empty space at either end.
        left, _, width, _ = cv2.boundingRect(crop)
        return crop[:, left : left + width] if width else crop

    def _from_layer(self, box: Box) -> str:
        if not self.layer:
            return ""
        left, top, right, bottom = box
        height, width = self.ink.shape
        inset = (bottom - top) / 4  # Keeps clear of the lines above and below.
        shares = left / width, (top + inset) / height, right / width, (bottom - inset) / height
        text = " ".join(self.layer(*shares).split())
        # A line that is partly a picture, or in a font without a map to Unicode, needs OCR.
        fits = 0.15 < (right - left) / (bottom - top) / (len(text) + 1) < 1
        return text if fits and text.isprintable() else ""


class _Way(NamedTuple):
    """One way up: a sheet, turned and straightened, and whether it needs half a turn more."""

    ink: Array
    layout: Layout
    quarter_turns: int
    upside_down: bool = False


def upright(ink: Array, layout: Layout, reader: LineReader, layer: TextLayer | None) -> Upright:
    ways = _ways(ink, layout, reader.is_latin)
    best = next(ways)
    if not (reader.is_latin and layouts.is_plainly_upright(best.layout.glyphs)):
        best = _most_legible(best, ways, reader)
    if best.upside_down:
        turned = turn(best.ink, 2)
        best = _Way(turned, layouts.find_glyphs(turned), best.quarter_turns + 2)
    layer = layer if best.ink is ink else None
    return Upright(best.ink, best.layout, best.quarter_turns, reader, layer)


def line_box(line: Array, shape: tuple[int, ...]) -> Box:
    """Wider than the glyphs, to take in a closing full stop or hyphen."""
    left, top, right, bottom = line[:4].tolist()
    wider = min(right + (bottom - top) * 2 // 3, shape[1])
    return max(left - 3, 0), max(top - 1, 0), wider, min(bottom + 2, shape[0])


def _ways(ink: Array, layout: Layout, latin: bool) -> Iterator[_Way]:
    """The likeliest first, each made only when it is asked for.

    Glyphs tell which way Latin lines run. They do not in Korean, whose syllables stack their
    letters, nor in Chinese and Japanese, whose lines may run down an upright page.
    """
    likely = int(layouts.is_sideways(layout.glyphs))
    for quarter_turns in (likely,) if latin else (likely, 1 - likely):
        turned = turn(ink, quarter_turns)
        found = layouts.find_glyphs(turned) if quarter_turns else layout
        if abs(angle := layouts.skew(found.glyphs)) > 0.6:
            turned = straighten(turned, angle)
            found = layouts.find_glyphs(turned)
        yield _Way(turned, found, quarter_turns)
        yield _Way(turned, found, quarter_turns, upside_down=True)


def _most_legible(best: _Way, others: Iterator[_Way], reader: LineReader) -> _Way:
    sure = _confidence(best, reader)
    while sure < _SURE_WAY and (way := next(others, None)):
        if (surer := _confidence(way, reader)) > sure + _SURER_WAY:
            best, sure = way, surer
    return best


def _confidence(way: _Way, reader: LineReader) -> float:
    """Of the starts of the longest lines, by their glyphs, since a speck reads well any way up."""
    lines, ink = way.layout.lines, way.layout.print
    longest = lines[np.argsort(-lines[:, 4], kind="stable")[:5]]
    crops = [ink[y0:y1, x0 : min(x1, x0 + 10 * (y1 - y0))] for x0, y0, x1, y1, *_ in longest]
    texts = reader.read_all([turn(crop, 2 * way.upside_down) for crop in crops])
    sure = [text.confidence for text in texts]
    return float(np.average(sure, weights=longest[:, 4])) if sure else 0
