"""The order in which a page's lines are read: columns of prose in turn, and all else by rows."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pss_inference.arrays import Array

# Lengths are heights of the usual line.
_BREAK = 2.2  # A gap across all columns that is higher than this ends them.
_LEADING = 1  # Lines of prose are closer together than this.
_LONG, _INDENT = 10, 2.5  # The least length of a line of prose, and its deepest indent.
_FULL = 0.6  # At least this share of a column's lines fill this share of its width.
_LEAST_LINES = 3  # Full ones, on each side of a gutter.


class _Columns(NamedTuple):
    """Prose that stands side by side, in the rows from `first` up to `last`."""

    full_lines: int
    first: int
    last: int
    gutter: float


def reading_order(boxes: Array) -> list[int]:
    """From (lines, 4) of left, top, right and bottom, their indexes. Rows run from the left."""
    return _in_order(boxes, [*range(len(boxes))])


def _in_order(boxes: Array, lines: list[int]) -> list[int]:
    rows = _rows(boxes, lines)
    if not rows or not (found := max(_columns(boxes, rows), default=None)):
        return [line for row in rows for line in row]
    above, beside, below = (
        [line for row in part for line in row]
        for part in (rows[: found.first], rows[found.first : found.last], rows[found.last :])
    )
    left = [line for line in beside if boxes[line, 0] < found.gutter]
    right = [line for line in beside if boxes[line, 0] >= found.gutter]
    return [line for part in (above, left, right, below) for line in _in_order(boxes, part)]


def _rows(boxes: Array, lines: list[int]) -> list[list[int]]:
    """From the top down. A line joins a row if its middle lies above the foot of all the others."""
    left, top, _, bottom = boxes.T.tolist()
    rows: list[list[int]] = []
    foot = -np.inf
    for line in sorted(lines, key=lambda line: top[line] + bottom[line]):
        if (top[line] + bottom[line]) / 2 > foot:
            rows.append([])
            foot = np.inf
        rows[-1].append(line)
        foot = min(foot, bottom[line])
    return [sorted(row, key=left.__getitem__) for row in rows]


def _columns(boxes: Array, rows: list[list[int]]) -> Iterator[_Columns]:
    """A gutter lies just before the start of a long line, and no line crosses it."""
    boxes = boxes[np.concatenate(rows)]
    left, top, right, bottom = boxes.T
    row_of = np.repeat(np.arange(len(rows)), [*map(len, rows)])
    firsts, height = np.flatnonzero(np.diff(row_of, prepend=-1)), np.median(bottom - top)
    gaps = np.minimum.reduceat(top, firsts)[1:] - np.maximum.reduceat(bottom, firsts)[:-1]
    is_break, step = np.append(False, gaps > _BREAK * height), height / 8
    for gutter in (np.unique(left[right - left > _LONG * height] // step) - 1) * step:
        is_crossed = np.logical_or.reduceat((left < gutter) & (right > gutter), firsts)
        parts = np.where(is_crossed, -1, np.cumsum(is_crossed | is_break))[row_of]
        # In each row, only the lines next to the gutter are judged.
        is_before = left < gutter
        is_edge = (np.diff(row_of) > 0) | (is_before[1:] != is_before[:-1])
        before, after = is_before & np.append(is_edge, True), ~is_before & np.append(True, is_edge)
        for part in np.unique(parts[after & (parts >= 0) & (left < gutter + _INDENT * height)]):
            within = parts == part
            if full := min(_full_lines(boxes[within & side], height) for side in (before, after)):
                yield _Columns(full, row_of[within][0], row_of[within][-1] + 1, gutter)


def _full_lines(boxes: Array, height: float) -> int:
    """0, unless these lines, from the top down, are prose and not a table's cells."""
    if len(boxes) < _LEAST_LINES:
        return 0
    left, top, right, bottom = boxes.T
    full = np.count_nonzero(right - left > max(_LONG * height, _FULL * (right - left).max()))
    is_close = np.median(top[1:] - bottom[:-1]) < _LEADING * height
    return int(full) if is_close and full >= max(_LEAST_LINES, _FULL * len(boxes)) else 0
