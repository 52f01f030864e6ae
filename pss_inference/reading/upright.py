"""A sheet turned the right way up and straightened, and the text of any part of it."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from rapidfuzz import fuzz

from pss_inference.arrays import Array
from pss_inference.reading import layout as layouts
from pss_inference.reading.layout import Layout
from pss_inference.reading.ocr.line_reader import LineReader, Text
from pss_inference.reading.sheet import straighten, turn
from pss_inference.scans.opening import TextLayer

Box = tuple[int, int, int, int]  # Left, top, right and bottom, in the sheet's pixels.

_LAYER_CONFIDENCE = 95
_SPOT_CHECKS = 3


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
        checked = {n: self._ocr(boxes[n]) for n in long[:: len(long) // _SPOT_CHECKS + 1]}
        sound = checked and all(fuzz.ratio(t.text, given[n]) >= 85 for n, t in checked.items())
        return [
            Text(text, _LAYER_CONFIDENCE) if sound and text else checked.get(n) or self._ocr(box)
            for n, (box, text) in enumerate(zip(boxes, given, strict=True))
        ]

    def turn_to_show(self, texts: Sequence[Text]) -> int:
        """Degrees. A drawing or handwriting gives no proof of its way up, and is left alone."""
        legible = sum(len(text) for text, sure in texts if sure >= 70 and len(text) >= 4)
        return 90 * self.quarter_turns if legible >= 12 else 0

    def _ocr(self, box: Box) -> Text:
        crop = self.layout.print[box[1] : box[3], box[0] : box[2]]
        # The network reads stray marks into empty space at either end.
        left, _, width, _ = cv2.boundingRect(crop)
        return self.reader.read(crop[:, left : left + width] if width else crop)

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


def upright(ink: Array, layout: Layout, reader: LineReader, layer: TextLayer | None) -> Upright:
    original, turns = ink, 0
    if layouts.is_sideways(layout.glyphs):
        ink, turns = turn(ink, 1), 1
        layout = layouts.find_glyphs(ink)
    if abs(angle := layouts.skew(layout.glyphs)) > 0.6:
        ink = straighten(ink, angle)
        layout = layouts.find_glyphs(ink)
    if not layouts.is_plainly_upright(layout.glyphs) and _reads_better_turned(layout, reader):
        ink, turns = turn(ink, 2), turns + 2
        layout = layouts.find_glyphs(ink)
    return Upright(ink, layout, turns, reader, layer if ink is original else None)


def line_box(line: Array, shape: tuple[int, ...]) -> Box:
    """Wider than the glyphs, to take in a closing full stop or hyphen."""
    left, top, right, bottom = line[:4].tolist()
    wider = min(right + (bottom - top) * 2 // 3, shape[1])
    return max(left - 3, 0), max(top - 1, 0), wider, min(bottom + 2, shape[0])


def _reads_better_turned(layout: Layout, reader: LineReader) -> bool:
    longest = layout.lines[np.argsort(-layout.lines[:, 4], kind="stable")[:5]]
    crops = [
        layout.print[y0:y1, x0 : min(x1, x0 + 10 * (y1 - y0))] for x0, y0, x1, y1, *_ in longest
    ]
    sure = sum(reader.read(crop).confidence for crop in crops)
    if sure >= 80 * len(crops):
        return False
    return sum(reader.read(turn(crop, 2)).confidence for crop in crops) > sure + 15 * len(crops)
