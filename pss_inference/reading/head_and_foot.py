"""The default reader: it finds every line, and spends a fixed budget of OCR on head and foot."""

from functools import cache

import cv2
import numpy as np

from pss_inference.features import Array, Reading
from pss_inference.reading import layout as layouts
from pss_inference.reading.layout import Layout
from pss_inference.reading.ocr import LineReader
from pss_inference.reading.sheet import quarter, shrink, straighten, turn

# Budgets in characters, since that is what Tesseract's time follows.
HEAD, FOOT, TITLES, LABELS = 200, 110, 40, 60
_CALL = 4  # What one call costs beyond its characters.
_LINE_START, _LINE_END = 34, 20  # Characters read of a longer line.
_GLIMPSE = 11  # Characters read of a line that may be a salutation or a closing.
ELISION = " … "
GLYPH_SAMPLE, GLYPH_SIDE = 400, 14

line_reader = cache(LineReader)


def read_head_and_foot(ink: Array, layout: Layout) -> Reading:
    """Arrays:

    - `image`: the upright sheet at a quarter of its size, ink as 255;
    - `boxes`: every line, as `layout.find_lines` gives them;
    - `read`: (lines read, 2), each one's index in `boxes` and Tesseract's confidence;
    - `glyphs`, `sizes`: a sample of glyphs as small squares, and their widths and heights.
    """
    ink, layout = _upright(ink, layout)
    boxes = layouts.find_lines(layout)
    whole = _choose(boxes, ink.shape[0])
    chosen = sorted(whole | _around_prose(boxes, ink.shape))
    texts = [_read_line(layout.print, boxes[index], index in whole) for index in chosen]
    sample = layout.glyphs[layout.glyphs[:, 3] <= 60]
    sample = sample[np.linspace(0, len(sample) - 1, min(len(sample), GLYPH_SAMPLE)).astype(int)]
    squares = [
        shrink(layout.print[y : y + h, x : x + w], GLYPH_SIDE, GLYPH_SIDE) for x, y, w, h in sample
    ]
    arrays = {
        "image": quarter(ink),
        "boxes": boxes,
        "read": np.column_stack([chosen, [sure for _, sure in texts]]).astype(np.int32),
        "glyphs": np.array(squares, np.uint8).reshape(-1, GLYPH_SIDE, GLYPH_SIDE),
        "sizes": sample[:, 2:],
    }
    return Reading(arrays=arrays, lines=tuple(text for text, _ in texts))


def _upright(ink: Array, layout: Layout) -> tuple[Array, Layout]:
    if layouts.is_sideways(layout.glyphs):
        ink = turn(ink, 1)
        layout = layouts.find_glyphs(ink)
    if abs(angle := layouts.skew(layout.glyphs)) > 0.6:
        ink = straighten(ink, angle)
        layout = layouts.find_glyphs(ink)
    if not layouts.is_plainly_upright(layout.glyphs) and _reads_better_turned(layout):
        ink = turn(ink, 2)
        layout = layouts.find_glyphs(ink)
    return ink, layout


def _reads_better_turned(layout: Layout) -> bool:
    boxes = layouts.find_lines(layout)
    longest = boxes[np.argsort(-boxes[:, 4], kind="stable")[:4]]
    crops = [
        layout.print[y0:y1, x0 : min(x1, x0 + 8 * (y1 - y0))] for x0, y0, x1, y1, *_ in longest
    ]
    reader = line_reader()
    sure = sum(reader.read(crop)[1] for crop in crops)
    if sure >= 80 * len(crops):
        return False
    return sum(reader.read(turn(crop, 2))[1] for crop in crops) > sure + 15 * len(crops)


def _choose(boxes: Array, page_height: int) -> set[int]:
    """The lines at the head and foot, the largest ones, and what may be a page number."""
    left, top, right, bottom, glyphs, size = boxes.T
    width, height = right - left, bottom - top
    cost = np.minimum(np.maximum(glyphs, width / height), _LINE_START + _LINE_END) + _CALL
    wordy = np.flatnonzero((glyphs >= 3) & (size >= 9) & (width > 1.2 * height))
    edge = np.minimum(top, page_height - bottom)
    by_edge = np.argsort(edge, kind="stable")
    # A page number may be one digit alone, or sit in a block of labels past the budget.
    digit = (glyphs <= 2) & (size >= 11) & (height <= 45) & (width >= 4) & (width <= 2.5 * height)
    digits = by_edge[(digit & (edge > 15) & (edge < page_height / 4))[by_edge]]
    labels = by_edge[((glyphs >= 3) & (glyphs <= 16) & (edge < page_height / 6))[by_edge]]
    large = wordy[top[wordy] < page_height / 2]
    large = large[size[large] > 1.25 * np.median(size[wordy])] if len(large) else large

    chosen: set[int] = set()
    for candidates, budget in (
        (wordy, HEAD),
        (wordy[::-1], FOOT),
        (large[np.argsort(-size[large], kind="stable")], TITLES),
        (labels, LABELS),
        (digits, 5 * _CALL),
    ):
        for index in candidates:
            if budget > 0 and index not in chosen:
                chosen.add(int(index))
                budget -= cost[index]
    return chosen


def _around_prose(boxes: Array, shape: tuple[int, ...]) -> set[int]:
    """The first line of prose, and short lines that lead into it or follow the last."""
    left, top, right, bottom, glyphs, size = boxes.T
    long = (glyphs >= 25) & (right - left > 0.42 * shape[1]) & (size >= 11)
    short = np.flatnonzero(~long & (glyphs >= 4) & (size >= 11) & (bottom - top < 70))
    if not long.any():
        return set()
    gap_below = top[long] - bottom[short, None]  # (short, long)
    near_margin = left[short, None] < left[long] + 0.02 * shape[1]
    gap_above = top[short, None] - bottom[long]
    ends_paragraph = ((gap_above > -5) & (gap_above < 16) & near_margin).any(1)
    leads = ((gap_below > 0) & (gap_below < 130) & near_margin).any(1) & ~ends_paragraph
    last = bottom[long & (bottom < 0.88 * shape[0])].max(initial=0)
    follows = (top[short] > last) & ~ends_paragraph
    leading = short[leads & (top[short] < 0.65 * shape[0])]
    # Of a block of such lines, as an address is, the last is the one nearest to the prose.
    leading = leading[np.diff(top[leading], append=shape[0]) > 45]
    return {int(index) for index in (long.argmax(), *leading[:3], *short[follows][:2])}


def _read_line(ink: Array, box: Array, whole: bool) -> tuple[str, int]:
    left, top, right, bottom, glyphs, _ = box
    height = bottom - top
    # Wider than the glyphs, to take in a closing full stop or hyphen.
    crop = ink[max(top - 1, 0) : bottom + 2, max(left - 3, 0) : right + height * 2 // 3]
    pitch = min((right - left) / glyphs, 0.8 * height)
    pieces = [crop]
    if not whole and crop.shape[1] > (_GLIMPSE + 4) * pitch:
        pieces = [crop[:, : _word_gap(crop, int(_GLIMPSE * pitch))]]
    elif crop.shape[1] > (_LINE_START + _LINE_END + 8) * pitch:
        start = _word_gap(crop, int(_LINE_START * pitch))
        end = _word_gap(crop, crop.shape[1] - int(_LINE_END * pitch))
        pieces = [crop[:, :start], crop[:, end:]]
    # Tesseract's time follows a line's width, and it reads narrowed print just as well.
    squeeze = np.clip(0.36 * height / pitch, 0.6, 1) if glyphs > 5 else 1
    reads = [
        line_reader().read(shrink(piece, int(piece.shape[1] * squeeze) or 1, piece.shape[0]))
        for piece in map(_trimmed, pieces)
    ]
    return ELISION.join(text for text, _ in reads), min(sure for _, sure in reads)


def _word_gap(crop: Array, near: int) -> int:
    """The emptiest column within two line heights of `near`."""
    height = crop.shape[0]
    columns = cv2.blur(crop.sum(0, dtype=np.float32)[None], (height // 3 | 1, 1))[0]
    first = max(near - 2 * height, 1)
    return first + int(np.argmin(columns[first : near + 2 * height]))


def _trimmed(crop: Array) -> Array:
    """Tesseract reads stray marks into empty space at either end."""
    left, _, width, _ = cv2.boundingRect(crop)
    return crop[:, left : left + width] if width else crop
