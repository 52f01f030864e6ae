"""The default reader: it finds every line, and spends a fixed budget of OCR on head and foot."""

import cv2
import numpy as np

from pss_inference.arrays import Array
from pss_inference.page_data import Reading
from pss_inference.reading.ocr.direction import is_right_to_left
from pss_inference.reading.sheet import quarter, shrink
from pss_inference.reading.upright import Box, Upright, line_box

# Budgets in characters, since that is what the time of OCR follows.
HEAD, FOOT, TITLES, LABELS = 200, 110, 40, 60
_CALL = 4  # What one call costs beyond its characters.
_LINE_START, _LINE_END = 34, 20  # Characters read of a longer line.
_GLIMPSE = 11  # Characters read of a line that may be a salutation or a closing.
MOST_LINES = 400
ELISION = " … "
GLYPH_SAMPLE, GLYPH_SIDE = 400, 14


def read_head_and_foot(sheet: Upright, every_line: bool = False) -> Reading:
    """Retrieval asks for `every_line`. Arrays:

    - `image`: the upright sheet at a quarter of its size, ink as 255;
    - `boxes`: every line, as `Layout.lines` gives them;
    - `read`: (lines read, 2), each one's index in `boxes` and the confidence of OCR;
    - `glyphs`, `sizes`: a sample of glyphs as small squares, and their widths and heights.
    """
    ink, layout, boxes = sheet.ink, sheet.layout, sheet.layout.lines
    if every_line:
        chosen = np.flatnonzero((boxes[:, 4] >= 2) & (boxes[:, 5] >= 8))[:MOST_LINES].tolist()
        pieces = [[line_box(boxes[index], ink.shape)] for index in chosen]
    else:
        whole = _choose(boxes, ink.shape[0])
        chosen = sorted(whole | _around_prose(boxes, ink.shape))
        pieces = [_pieces(layout.print, boxes[index], index in whole) for index in chosen]
    texts = sheet.read([piece for line in pieces for piece in line])
    each = iter(texts)
    reads = [[next(each) for _ in line] for line in pieces]
    sure = [min(read.confidence for read in line) for line in reads]
    sample = layout.glyphs[layout.glyphs[:, 3] <= 60]
    sample = sample[np.linspace(0, len(sample) - 1, min(len(sample), GLYPH_SAMPLE)).astype(int)]
    squares = [
        shrink(layout.print[y : y + h, x : x + w], GLYPH_SIDE, GLYPH_SIDE)
        for x, y, w, h in sample.tolist()
    ]
    arrays = {
        "image": quarter(ink),
        "boxes": boxes,
        "read": np.column_stack([chosen, sure]).astype(np.int32),
        "glyphs": np.array(squares, np.uint8).reshape(-1, GLYPH_SIDE, GLYPH_SIDE),
        "sizes": sample[:, 2:],
    }
    lines = tuple(_joined([read.text for read in line]) for line in reads)
    return Reading(arrays=arrays, lines=lines, turn=sheet.turn_to_show(texts))


def _joined(pieces: list[str]) -> str:
    """The pieces of a line, which are given from left to right, in the order of reading."""
    return ELISION.join(pieces[::-1] if is_right_to_left("".join(pieces)) else pieces)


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


def _pieces(ink: Array, line: Array, whole: bool) -> list[Box]:
    """The line, both ends of a long one, or only its start."""
    left, top, right, bottom = line_box(line, ink.shape)
    crop, width = ink[top:bottom, left:right], right - left
    pitch = min((line[2] - line[0]) / line[4], 0.8 * (line[3] - line[1]))
    spans = [(0, width)]
    if not whole and width > (_GLIMPSE + 4) * pitch:
        spans = [(0, _word_gap(crop, int(_GLIMPSE * pitch)))]
    elif width > (_LINE_START + _LINE_END + 8) * pitch:
        start = _word_gap(crop, int(_LINE_START * pitch))
        spans = [(0, start), (_word_gap(crop, width - int(_LINE_END * pitch)), width)]
    return [(left + start, top, left + end, bottom) for start, end in spans]


def _word_gap(crop: Array, near: int) -> int:
    """The emptiest column within two line heights of `near`."""
    height = crop.shape[0]
    columns = cv2.blur(crop.sum(0, dtype=np.float32)[None], (height // 3 | 1, 1))[0]
    first = max(near - 2 * height, 1)
    return first + int(np.argmin(columns[first : near + 2 * height]))
