"""The lines and page numbers that were read on a page, whichever recipe read it."""

from typing import NamedTuple

import numpy as np

from pss_inference.models.default.description import SIZE
from pss_inference.models.default.wording import fold
from pss_inference.page_data import Features

UNREAD = "…"  # It stands for print that was passed over, as it does in the middle of a long line.


class Line(NamedTuple):
    """A line of print. Its edges are shares of the page's width and height."""

    text: str
    left: float
    top: float
    right: float
    bottom: float
    scale: float = 1  # The size of its type, as a multiple of that of the page's body.
    sure: float = 1  # The confidence of OCR in its words.

    @property
    def folded(self) -> str:
        return fold(self.text)


def lines_of(page: Features) -> list[Line]:
    """From the top down. The paper's recipes keep no places, so their lines are spread evenly."""
    if "style" not in page.arrays:
        height = 1 / max(len(page.lines), 60)
        rows = enumerate(page.lines)
        return [Line(text, 0, n * height, 1, (n + 1) * height) for n, text in rows if text.strip()]
    body = float(np.exp(page.arrays["style"][2]))
    rows_of_places = zip(page.lines, page.arrays["places"].tolist(), strict=True)
    return [Line._make([text, *box[:4], box[SIZE] / body, 1]) for text, box in rows_of_places]


def unread_lines(page: Features) -> list[Line]:
    if "boxes" not in page.arrays:
        return []
    read = {tuple(place[:4]) for place in page.arrays["places"].tolist()}
    boxes = map(tuple, page.arrays["boxes"].tolist())
    return [Line(UNREAD, *box) for box in boxes if box not in read]


def line_before(line: Line, lines: list[Line]) -> Line | None:
    """The nearest on its left in the same row."""
    middle = (line.top + line.bottom) / 2
    row = (one for one in lines if one.top < middle < one.bottom and one.right <= line.left)
    return max(row, key=lambda one: one.right, default=None)


def line_above(line: Line, lines: list[Line]) -> Line | None:
    """The nearest, if no more than two and a half lines would fit between them."""
    height = line.bottom - line.top
    over = (one for one in reversed(lines) if one.left < line.right and one.right > line.left)
    return next((one for one in over if -height / 2 < line.top - one.bottom < 2.5 * height), None)


def line_beside(line: Line, lines: list[Line]) -> Line | None:
    """The nearest on its right in the same row."""
    middle = (line.top + line.bottom) / 2
    row = (one for one in lines if one.top < middle < one.bottom and one.left > line.left)
    return min(row, key=lambda one: one.left, default=None)


def line_below(line: Line, lines: list[Line]) -> Line | None:
    under = (one for one in lines if one.left < line.right and one.right > line.left)
    return next((one for one in under if one.top > (line.top + line.bottom) / 2), None)
