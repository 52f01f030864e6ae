"""The order in which a page's lines are read: columns of prose in turn, and tables by rows."""

import numpy as np

from pss_inference.arrays import Array

# Lengths are heights of the usual line.
_GUTTER = 0.8
_BREAK = 2.2  # A gap across all columns that is higher than this ends them.
_PROSE = 10  # The least length of a full line of a column.
_LEAST_LINES = 3  # Full ones, on each side of a gutter.


def reading_order(boxes: Array) -> list[int]:
    """From (lines, 4) of left, top, right and bottom, their indexes. Rows are read from the left."""
    return _in_order(boxes, np.arange(len(boxes)))


def _in_order(boxes: Array, lines: Array) -> list[int]:
    if not len(lines):
        return []
    rows = _rows(boxes, lines)
    if not (found := _tallest_columns(boxes, rows)):
        return [line for row in rows for line in sorted(row.tolist(), key=lambda line: boxes[line, 0])]
    first, last, gutter = found
    above, beside, below = (np.concatenate([lines[:0], *part]) for part in (rows[:first], rows[first:last], rows[last:]))
    is_left = boxes[beside, 0] < gutter
    return [line for part in (above, beside[is_left], beside[~is_left], below) for line in _in_order(boxes, part)]


def _rows(boxes: Array, lines: Array) -> list[Array]:
    """From the top down. A row ends where the middles of two lines are half a line apart."""
    middles = boxes[lines, 1::2].mean(1)
    lines, middles = lines[np.argsort(middles, kind="stable")], np.sort(middles)
    heights = boxes[lines, 3] - boxes[lines, 1]
    return np.split(lines, np.flatnonzero(np.diff(middles) > np.minimum(heights[1:], heights[:-1]) / 2) + 1)


def _tallest_columns(boxes: Array, rows: list[Array]) -> tuple[int, int, float] | None:
    """The first row, the row after the last, and the gutter of prose that stands side by side."""
    left, top, right, bottom = boxes.T
    lines = np.concatenate(rows)
    row_of = np.repeat(np.arange(len(rows)), [*map(len, rows)])
    height = float(np.median((bottom - top)[lines]))
    is_long = (right - left)[lines] > _PROSE * height
    tops, bottoms = np.array([(top[row].min(), bottom[row].max()) for row in rows]).T
    breaks = np.append(False, tops[1:] - bottoms[:-1] > _BREAK * height)
    best, most = None, _LEAST_LINES - 1
    # A gutter lies just before the start of a long line.
    for gutter in np.unique(left[lines[is_long]] // (height / 4) * (height / 4)) - _GUTTER * height / 2:
        is_crossed = np.zeros(len(rows), bool)
        is_crossed[row_of[(left[lines] < gutter) & (right[lines] > gutter)]] = True
        part = np.where(is_crossed, -1, np.cumsum(is_crossed | breaks))[row_of]
        starts = is_long & (left[lines] > gutter) & (left[lines] < gutter + 2 * height)
        for number in np.unique(part[starts & (part >= 0)]):
            within = part == number
            before = within & (right[lines] <= gutter)
            if not before.any():
                continue
            # Most of the lines that end a row's left part are long, or it is a table.
            ends = np.full(len(rows), -np.inf)
            np.maximum.at(ends, row_of[before], right[lines[before]])
            last = before & (right[lines] == ends[row_of])
            after = np.unique(row_of[within & ~before])
            full = (last & is_long).sum(), (within & starts).sum()
            if min(full) > most and full[0] > 0.6 * last.sum() and full[1] > 0.6 * len(after):
                best, most = (row_of[within].min(), row_of[within].max() + 1, gutter), min(full)
    return best
