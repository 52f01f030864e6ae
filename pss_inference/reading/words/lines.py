"""Every line of print on a level page, each cut out without its neighbours.

Lengths are pixels at 300 dpi.
"""

from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np

from pss_inference.arrays import Array
from pss_inference.reading.words.patches import find_patches

_SPECK = 4  # An area under this is dust, or what is left of a thin stroke.
_SHORTEST, _TALLEST = 8, 400  # Of a glyph. A shorter shape is a dot or a dash.
_SMALLEST = 14  # The least area of a glyph.
_LONGEST_DASH = 80  # A dash, like the Chinese for "one", joins the glyphs beside it.
_DOT = 0.07  # Of the height of tall letters. A full stop is no smaller.
_REACH = 0.8  # Heights to either side, within which glyphs join into a line.
_CELL = 4  # The width of the cells of the grid on which they are joined.
_TOO_TALL = 1.9  # Times a line's tall letters: a logo, a signature, or letters of two lines.


@dataclass(frozen=True)
class Line:
    """A line of print, or a table's cell, cut out and made level."""

    picture: Array  # Ink as 255 on 0, with no margin.
    baseline: float  # From the picture's top.
    to_page: Array  # (3, 3): takes a point of the picture to its place on the page.
    shapes: Array  # Its rows in `Shapes.boxes`.
    glyphs: int


@dataclass(frozen=True)
class Shapes:
    """The connected patches of ink on a page, which may be seen turned."""

    ink: Array
    labels: Array  # Each pixel's row in `boxes`. The first row is the paper's.
    boxes: Array  # (shapes, 4): left, top, width and height.
    areas: Array
    to_page: Array
    scale: float  # The resolution, as a share of 300 dpi.

    @classmethod
    def of(cls, ink: Array, scale: float) -> Self:
        return cls(ink, *find_patches(ink), np.eye(3), scale)

    def turned(self, quarter_turns: int) -> Self:
        """Clockwise."""
        if not quarter_turns:
            return self
        left, top, width, height = self.boxes.T
        boxes = np.column_stack([len(self.ink) - top - height, left, height, width])
        back = self.to_page @ [[0, 1, 0], [-1, 0, len(self.ink)], [0, 0, 1]]
        ink, labels = np.rot90(self.ink, -1), np.rot90(self.labels, -1)
        once = replace(self, ink=ink, labels=labels, boxes=boxes, to_page=back)
        return once.turned(quarter_turns - 1)

    def lines(self, among: Array | None = None, least_glyphs: int = 1) -> list[Line]:
        """The largest first. `among` has the rows of the shapes to use, if not all."""
        (width, height), areas = self.boxes[:, 2:].T / self.scale, self.areas / self.scale**2
        is_print = (height <= _TALLEST) & (width < 40 * height)
        if among is not None:
            is_print &= np.isin(np.arange(len(height)), among)
        is_glyph = is_print & (height >= _SHORTEST) & (areas >= _SMALLEST)
        is_dash = is_print & ~is_glyph & (width >= _SHORTEST) & (width <= _LONGEST_DASH)
        runs, is_tall = self._runs(is_glyph, is_dash), np.zeros_like(is_glyph)
        for run in (run for run in runs if len(run) >= 5):
            letters = _rank(height[run], 0.8)
            is_tall[run] = height[run] > _TOO_TALL * letters
            for shape in run[(np.minimum(width[run], height[run]) > 1.15 * letters)]:
                is_print[shape] = not self._is_frame(shape)
        if is_tall.any() or not is_print[is_glyph].all():
            apart = is_glyph & is_print & ~is_tall, is_print & is_tall
            runs = [run for kind in apart for run in self._runs(kind, is_dash)]
        # A line shows whatever of these lies within it, since they may hold parts of its letters.
        is_shared = (areas < _SPECK) | (height > _TALLEST) | (is_tall & is_print)
        is_shared[0] = False
        found = self._with_marks([run for run in runs if len(run) >= least_glyphs], is_print)
        return [self._cut_out(glyphs, marks, is_shared) for glyphs, marks in found]

    def _runs(self, is_glyph: Array, is_dash: Array) -> list[Array]:
        """Glyphs that stand side by side. Each one's middle is widened, and joins what it meets."""
        if not is_glyph.any():
            return []
        shapes = np.flatnonzero(is_glyph | is_dash)
        left, top, width, height = self.boxes[shapes].T
        usual = min(np.median(height[is_glyph[shapes]]), 30 * self.scale)
        reach = np.clip(height, usual * is_glyph[shapes], 100 * self.scale)
        band = np.clip(height / 4, usual / 4 * is_dash[shapes], 10 * self.scale + height / 16)
        wider, middle, half = (_REACH * reach).astype(int), top + height // 2, band.astype(int)
        grid = np.zeros((self.ink.shape[0] // 2 + 1, self.ink.shape[1] // _CELL + 1), np.uint8)
        across = (left - wider).clip(0) // _CELL, (left + width + wider) // _CELL + 1
        down = (middle - half) // 2, (middle + half) // 2 + 1
        for x0, x1, y0, y1 in np.column_stack([*across, *down]).tolist():
            grid[y0:y1, x0:x1] = 1
        labels = cv2.connectedComponents(grid, connectivity=4)[1][middle // 2, left // _CELL]
        glyphs, labels = shapes[is_glyph[shapes]], labels[is_glyph[shapes]]
        order = np.argsort(labels, kind="stable")
        return np.split(glyphs[order], np.flatnonzero(np.diff(labels[order])) + 1)

    def _is_frame(self, shape: int) -> bool:
        """Whether it is a box to tick or to fill in."""
        x, y, width, height = self.boxes[shape].tolist()
        own, edge = self.labels[y : y + height, x : x + width] == shape, max(height // 5, 1)
        rows = own.mean(1)
        is_closed = min(rows[:edge].max(), rows[-edge:].max()) > 0.8
        return bool(is_closed and not own[edge:-edge, edge:-edge].any())

    def _with_marks(self, runs: list[Array], is_print: Array) -> list[tuple[Array, Array]]:
        """Dots, commas, accents and fragments go to the nearest line that has room for them."""
        left, top, width, height = self.boxes.T
        x, y, right = left + width / 2, top + height / 2, left + width
        from_top = np.flatnonzero(is_print)[np.argsort(y[is_print], kind="stable")]
        levels = y[from_top]
        owner, distance = np.full(len(x), -1), np.full(len(x), np.inf)
        kept: list[tuple[Array, Array]] = []
        for run in sorted(runs, key=lambda run: -width[run].sum() * height[run].max()):
            if np.count_nonzero(owner[run] >= 0) > 0.7 * len(run):
                continue
            owner[run], distance[run] = -1, -1  # No later line takes them.
            slope, foot, rise = self._baseline(run)
            near = from_top[slice(*levels.searchsorted((y[run].min() - rise, y[run].max() + rise)))]
            start, end = left[run].min() - 0.6 * rise, right[run].max() + 0.8 * rise
            near = near[(right[near] > start) & (left[near] < end)]
            near = near[(height[near] < 0.8 * rise) & (self.areas[near] > (_DOT * rise) ** 2)]
            off = np.abs(y[near] - (slope * x[near] + foot - rise / 2))
            fits = (off < 0.9 * rise) & (off < distance[near])
            owner[near[fits]], distance[near[fits]] = len(kept), off[fits]
            kept.append((run, near[fits]))
        return [(run, marks[owner[marks] == number]) for number, (run, marks) in enumerate(kept)]

    def _baseline(self, run: Array) -> tuple[float, float, float]:
        """Its slope, its height at the page's left edge, and how far tall glyphs rise above it."""
        left, top, width, height = self.boxes[run].T
        x, feet, slope = left + width / 2, top + height, 0.0
        if len(run) >= 12:  # The median slope between glyphs that are half the line apart.
            order, half = np.argsort(x), len(run) // 2
            one, other = order[:half], order[-half:]
            slope = _rank((feet[other] - feet[one]) / (x[other] - x[one] + 1), 0.5)
        foot = _rank(feet - slope * x, 0.4)
        return slope, foot, max(_rank(foot + slope * x - top, 0.9), _SHORTEST * self.scale)

    def _cut_out(self, glyphs: Array, marks: Array, is_shared: Array) -> Line:
        slope, foot, _ = self._baseline(glyphs)
        shapes = np.concatenate([glyphs, marks])
        left, top, width, height = self.boxes[shapes].T
        x0, y0 = max(left.min() - 1, 0), max(top.min() - 1, 0)
        box = np.s_[y0 : (top + height).max() + 1, x0 : (left + width).max() + 1]
        is_shown = is_shared * np.uint8(255)
        is_shown[shapes] = 255
        mask = cv2.dilate(is_shown.take(self.labels[box]), np.ones((5, 5), np.uint8))
        drop = slope * (left + width / 2 - x0)
        first = int((top - drop).min()) - 1
        size = mask.shape[1], int((top + height - drop).max()) + 1 - first
        shear = np.array([[1, 0, 0], [slope, 1, first - y0]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        picture = cv2.warpAffine(self.ink[box] & mask, shear, size, flags=flags)
        to_page = self.to_page @ [[1, 0, x0], [slope, 1, first], [0, 0, 1]]
        return Line(picture, foot + slope * x0 - first, to_page, shapes, len(glyphs))


def _rank(values: Array, share: float) -> float:
    """A quantile, in a tenth of the time that NumPy takes over a few values."""
    return float(np.sort(values)[int(share * len(values))])
