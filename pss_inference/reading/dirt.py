"""What scanning leaves on empty paper, told from a mark by its shape and place."""

from dataclasses import dataclass

import cv2
import numpy as np

from pss_inference.arrays import Array
from pss_inference.reading.sheet import quarter

# Lengths are millimetres.
_FRAME, _RIM = 0.5, 1.5  # Nothing counts this near to the image's edge, and to a border beyond it.
_WIDEST_BORDER = 25
_EDGE_MARGIN = 10  # The shadow of the paper's edge lies within this of the image's.
_STREAK_GAP, _STREAK_RUN, _STREAK_WIDTH = 3, 6, 3
_MOST_STREAKS = 6  # More are a pattern that is printed on the paper.
_RULE_WIDTH, _RULE_LENGTH = 1.5, 25
_SPECK, _ROUND_SPECK = 1.5, 2.4  # A solid round spot is dirt up to a larger size than others.
_SPOT_CONVEXITY, _SPOT_WIDTH = 0.85, 0.6  # Shares of its hull's area, and of its length.
_DOT_CELL, _LEAST_DOTS = 0.45, 6  # So many specks, each within three cells of the next, are ink.
_TINY_LETTER = 1.15  # Two specks of this size side by side are a word.
_HOLE_SIZES, _HOLE_MARGIN, _HOLES_APART = (4, 9.5), 22, 50
_HOLE_ROUNDNESS, _HOLE_CORNERS = 0.8, 10  # Of its hull: the least radius, as a share, and corners.


@dataclass(frozen=True)
class Scale:
    """How many pixels of an image make a millimetre."""

    per_mm: float

    def pixels(self, millimetres: float) -> int:
        return max(round(millimetres * self.per_mm), 1)

    def grown(self, image: Array, millimetres: float) -> Array:
        side = 2 * self.pixels(millimetres) + 1
        return cv2.dilate(image, np.ones((side, side), np.uint8))

    def sides(self, outline: Array) -> list[float]:
        """Its width and length in millimetres, whichever way it lies."""
        return sorted((side + 1) / self.per_mm for side in cv2.minAreaRect(outline)[1])


def without_borders_and_streaks(mask: Array, scale: Scale) -> Array:
    if not cv2.hasNonZero(mask):
        return mask
    rest = mask.copy()
    for turns in range(4):
        depths = _border_depths(np.rot90(mask, turns), scale)
        side = np.rot90(rest, turns)[: depths.max()]
        side[np.arange(len(side))[:, None] < depths] = 0
    if (streaks := _streaks(mask, scale)) is not None:
        rest[: streaks.shape[0], : streaks.shape[1]] &= ~streaks
    return rest


def outlines_of_marks(ink: Array, scale: Scale) -> list[Array]:
    """Of all but specks, punch holes and the paper's edges."""
    specks, holes, marks = [], [], []
    for outline in _outlines(ink):
        width, length = scale.sides(outline)
        if length < _SPECK or (length < _ROUND_SPECK and _is_spot(outline, width / length, ink)):
            specks.append(outline)
        elif length < _HOLE_SIZES[1] and _is_hole(outline, ink, scale):
            holes.append(outline)
        elif not _is_paper_edge(outline, length, ink, scale):
            marks.append(outline)
    # A punch makes two or more, well apart. Other rings are noughts or letters.
    if holes and scale.sides(np.concatenate(holes))[1] < _HOLES_APART:
        marks += holes
    return marks + _runs_of(specks, scale)


def is_rule(outline: Array, scale: Scale) -> bool:
    width, length = scale.sides(outline)
    return width < _RULE_WIDTH and length > _RULE_LENGTH


def _outlines(mask: Array) -> list[Array]:
    """Of each patch, even one within another. Those of holes in a patch run the other way."""
    if not cv2.hasNonZero(mask):
        return []
    outlines, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    return [outline for outline in outlines if cv2.contourArea(outline, oriented=True) <= 0]


def _border_depths(mask: Array, scale: Scale) -> Array:
    """For each column, how far a backing, a shadow or a folded corner reaches in from the top."""
    frame = scale.pixels(_FRAME)
    band = mask[frame : scale.pixels(_WIDEST_BORDER)]
    begun = np.flatnonzero(band[:1])
    unbroken = np.zeros((1, mask.shape[1]), np.uint16)
    unbroken[0, begun] = np.count_nonzero(np.minimum.accumulate(band[:, begun]), axis=0)
    return np.asarray(frame + scale.grown(unbroken, _RIM) + scale.pixels(_RIM))


def _streaks(mask: Array, scale: Scale) -> Array | None:
    """Thin lines from edge to edge: folds, and the trails of dust on a scanner's glass."""
    if min(mask.shape) < 4:
        return None
    coarse, scale = (
        cv2.threshold(quarter(mask), 0, 255, cv2.THRESH_BINARY)[1],
        Scale(scale.per_mm / 4),
    )
    gap, run = (np.ones(scale.pixels(one) | 1, np.uint8) for one in (_STREAK_GAP, _STREAK_RUN))
    found = []
    for axis in (0, 1):
        joined = cv2.morphologyEx(coarse, cv2.MORPH_CLOSE, np.expand_dims(gap, axis))
        across = coarse.shape[1 - axis] / scale.per_mm - _EDGE_MARGIN
        for line in _outlines(cv2.morphologyEx(joined, cv2.MORPH_OPEN, np.expand_dims(run, axis))):
            width, length = scale.sides(line)
            if length > across and width < _STREAK_WIDTH:
                found.append(line)
    if not 0 < len(found) <= _MOST_STREAKS:
        return None
    streaks = np.zeros_like(coarse)
    for line in found:  # One at a time, or where two cross would be left unfilled.
        cv2.drawContours(streaks, [line], 0, 255, cv2.FILLED)
    grown = scale.grown(streaks, _FRAME)
    return cv2.resize(grown, None, fx=4, fy=4, interpolation=cv2.INTER_NEAREST)


def _is_spot(outline: Array, width_to_length: float, ink: Array) -> bool:
    """Whether it is round and solid, which no letter is."""
    hull = cv2.contourArea(cv2.convexHull(outline))
    if width_to_length < _SPOT_WIDTH or cv2.contourArea(outline) < _SPOT_CONVEXITY * hull:
        return False
    left, top, width, height = cv2.boundingRect(outline)
    within = np.zeros((height, width), np.uint8)
    cv2.drawContours(within, [outline], 0, 1, cv2.FILLED, offset=(-left, -top))
    return bool(ink[top : top + height, left : left + width][within > 0].all())


def _from_edge(points: Array, image: Array, scale: Scale) -> Array:
    to_far_edge = np.subtract(image.shape[::-1], points)
    return np.asarray(np.minimum(points, to_far_edge).min(-1) / scale.per_mm)


def _is_hole(outline: Array, ink: Array, scale: Scale) -> bool:
    """A disc, a ring, or the crescent of a shadow, of a punch's size and in a margin."""
    centre, radius = cv2.minEnclosingCircle(outline)
    if not _HOLE_SIZES[0] < 2 * radius / scale.per_mm < _HOLE_SIZES[1]:
        return False
    hull = cv2.convexHull(outline)
    return bool(
        len(hull) >= _HOLE_CORNERS
        and cv2.contourArea(hull) > radius**2
        and np.linalg.norm(hull[:, 0] - centre, axis=1).min() > _HOLE_ROUNDNESS * radius
        and _from_edge(np.array(centre), ink, scale) < _HOLE_MARGIN
    )


def _is_paper_edge(outline: Array, length: float, ink: Array, scale: Scale) -> bool:
    is_long = length > min(ink.shape) / scale.per_mm / 2
    return bool(is_long and _from_edge(outline, ink, scale).max() < _EDGE_MARGIN)


def _runs_of(specks: list[Array], scale: Scale) -> list[Array]:
    """Specks that lie close, which is what tiny print is, or pale ink in black and white."""
    if len(specks) < 2:
        return []
    boxes = np.array([cv2.boundingRect(speck) for speck in specks])
    x, y = ((boxes[:, :2] + boxes[:, 2:] / 2) / (_DOT_CELL * scale.per_mm)).astype(int).T
    cells = np.zeros((y.max() + 1, x.max() + 1), np.uint8)
    cells[y, x] = 1
    labels = cv2.connectedComponents(cv2.dilate(cells, np.ones((3, 3), np.uint8)))[1][y, x]
    letters = np.bincount(labels, boxes[:, 2:].max(1) > _TINY_LETTER * scale.per_mm)
    runs = np.flatnonzero((np.bincount(labels) >= _LEAST_DOTS) | (letters >= 2))
    return [np.concatenate([specks[one] for one in np.flatnonzero(labels == run)]) for run in runs]
