"""What a person would see on nearly empty paper, less the dirt that scanning leaves on it."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from PIL import Image

from pss_inference.arrays import Array
from pss_inference.reading.lighting import DARKEST_PAPER, sharpened, smooth_shade, without_print
from pss_inference.reading.sheet import is_narrow, resized, shrink

# Contrast is the difference from the bare paper, in 200ths of its brightness.
_PAPER = 200
_VISIBLE, _VISIBLE_IN_NOISE = 7, 20
FAINT = 50  # The other side never shows through as strongly as this.
_CREASE = 30
_SOLID = 200  # Of 255: how much of an area a mark covers if it fills it.

# Lengths are millimetres, on paper that is taken to be A4 or a till roll.
_PAGE_LENGTH, _ROLL_WIDTH = 297, 80
_FINEST = 8  # Pixels to a millimetre.
_MOST_PIXELS = 12_000_000
_HALO = 0.5
_RIM, _WIDEST_BORDER = 1.5, 25
_SPECK, _ROUND_SPECK = 1.5, 2.4  # A solid round spot is dirt up to a larger size than others.
_TINY_LETTER = 1.15  # Two specks of this size side by side are a word.
_DOT_GAP, _LEAST_DOTS = 1.0, 6  # Dots that are this close and this many make up a stroke.
_HOLE_SIZES, _HOLE_MARGIN = (4, 9.5), 22
_LINE_WIDTH, _EDGE_MARGIN = 1.5, 10
_LINE_GAP, _LINE_RUN, _STREAK_WIDTH, _MOST_STREAKS = 3, 6, 3, 6


@dataclass(frozen=True)
class Mark:
    """One connected patch that differs from the paper."""

    contrast: int
    steepness: int  # The change of contrast across three pixels of its edge.

    @property
    def is_faint(self) -> bool:
        return self.contrast < FAINT


def _outlines(mask: Array) -> list[Array]:
    """Of each patch, even one within another. Those of holes in a patch run the other way."""
    outlines, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    return [outline for outline in outlines if cv2.contourArea(outline, oriented=True) <= 0]


class Surface:
    """A page, searched for marks. Nothing is worked out until it is asked for."""

    def __init__(self, grey: Image.Image) -> None:
        self._grey = grey
        given = max(grey.size) / _PAGE_LENGTH
        if is_narrow(grey):
            given = min(given, min(grey.size) / _ROLL_WIDTH)
        self._scale = min(1, _FINEST / given, (_MOST_PIXELS / grey.width / grey.height) ** 0.5)
        self._per_mm = given * self._scale

    @cached_property
    def _pixels(self) -> Array:
        width, height = (max(round(side * self._scale), 1) for side in self._grey.size)
        return resized(np.asarray(self._grey), width, height)

    @cached_property
    def _shade(self) -> Array:
        """The brightness of the bare paper, on a coarse grid."""
        step = self._length(2)
        ground = without_print(np.ascontiguousarray(self._smoothed[::step, ::step]))
        bare = cv2.medianBlur(np.ascontiguousarray(self._smoothed[::step, ::step]), 5)
        shade = smooth_shade(bare, ground >= np.median(ground) / 2)
        return shade.round().clip(1, 255).astype(np.uint8)

    @cached_property
    def _smoothed(self) -> Array:
        return cv2.GaussianBlur(self._pixels, (5, 5), 0.8)

    @property
    def is_dark(self) -> bool:
        """Whether much of it is too dark for paper, so that no mark would be found there."""
        return bool(np.percentile(self._shade, 10) < DARKEST_PAPER)

    @cached_property
    def _contrast(self) -> Array:
        shade = cv2.resize(self._shade, self._pixels.shape[::-1])
        return cv2.divide(cv2.absdiff(self._smoothed, shade), shade, scale=_PAPER)

    @cached_property
    def _visible(self) -> Array:
        """255 where a page differs from its paper by more than its noise does, but for borders."""
        sample = self._smoothed[::7].astype(np.int16)
        noise = np.median(np.abs(sample - np.roll(sample, 3, axis=1))) / np.median(self._shade)
        least = np.clip(5 * _PAPER * noise, _VISIBLE, _VISIBLE_IN_NOISE)
        visible = cv2.threshold(self._contrast, least, 255, cv2.THRESH_BINARY)[1]
        borders = self._grown(self._borders(visible), _RIM)
        return cv2.subtract(visible, borders | self._streaks(visible))

    def _streaks(self, visible: Array) -> Array:
        """Thin lines from edge to edge: folds, and the trails of dust on a scanner's glass."""
        found = []
        for axis in (0, 1):
            gap, run = (np.ones(self._length(one) | 1, np.uint8) for one in (_LINE_GAP, _LINE_RUN))
            joined = cv2.morphologyEx(visible, cv2.MORPH_CLOSE, np.expand_dims(gap, axis))
            straight = cv2.morphologyEx(joined, cv2.MORPH_OPEN, np.expand_dims(run, axis))
            across = visible.shape[1 - axis] / self._per_mm - _EDGE_MARGIN
            for outline in _outlines(straight):
                width, length = self._sides(outline)
                if length > across and width < _STREAK_WIDTH:
                    found.append(outline)
        streaks = np.zeros_like(visible)
        if 0 < len(found) <= _MOST_STREAKS:  # More are a pattern that is printed on the paper.
            for outline in found:
                cv2.drawContours(streaks, [outline], 0, 255, cv2.FILLED)
            cv2.drawContours(streaks, found, -1, 255, 3)
        return streaks

    def _borders(self, visible: Array) -> Array:
        """What reaches in unbroken from an edge: a backing, a shadow, or a folded corner."""
        borders, rim = np.zeros_like(visible), self._length(_RIM / 3)
        for turns in range(4):
            band = np.rot90(visible, turns)[rim : self._length(_WIDEST_BORDER)]
            side = np.rot90(borders, turns)
            side[:rim] = 255
            if band[:1].any():
                side[rim : rim + len(band)] |= np.minimum.accumulate(band)
        return borders

    @cached_property
    def ink(self) -> Array:
        """255 on the marks. Each ends at half its own contrast, so a dark one has no halo."""
        return self._visible & cv2.compare(self._contrast, self._peaks // 2, cv2.CMP_GT)

    @cached_property
    def broadest(self) -> float:
        """The side, in millimetres, of the largest square that a mark fills, however pale."""
        step = self._length(1)
        height, width = (max(side // step, 1) for side in self._visible.shape)
        covered = shrink(self._visible[: height * step, : width * step], width, height)
        solid = np.pad(covered > _SOLID, 1).astype(np.uint8)
        reach = float(cv2.distanceTransform(solid, cv2.DIST_C, 3).max())
        return max(2 * reach - 1, 0) * step / self._per_mm

    @cached_property
    def marks(self) -> list[Mark]:
        """All but specks, punch holes, streaks, creases and the paper's edges."""
        return self._marks_in(self.ink)

    def marks_darker_than(self, contrast: float) -> list[Mark]:
        """Paler ink is set aside first, or a speck on show-through would take on a word's size."""
        darker = cv2.threshold(self._contrast, contrast, 255, cv2.THRESH_BINARY)[1]
        return self._marks_in(self.ink & darker)

    def _marks_in(self, ink: Array) -> list[Mark]:
        specks, holes, others = [], [], []
        for outline in _outlines(ink):
            if self._is_speck(outline):
                specks.append(outline)
            elif self._is_hole(outline):
                holes.append(outline)
            elif not self._is_stray_line(outline):
                others.append(outline)
        if len(holes) == 1:  # A punch makes two or more, so this is a nought or a dot.
            others += holes
        return [self._mark(outline) for outline in (*others, *self._dotted(specks))]

    def _length(self, millimetres: float) -> int:
        return max(round(millimetres * self._per_mm), 1)

    def _grown(self, image: Array, millimetres: float) -> Array:
        side = 2 * self._length(millimetres) + 1
        return cv2.dilate(image, np.ones((side, side), np.uint8))

    def _mark(self, outline: Array) -> Mark:
        """Measured along its edge, and not by the extremes, which a speck on it would give."""
        along, rank = (outline[:, 0, 1], outline[:, 0, 0]), len(outline) * 4 // 5
        return Mark(*(int(np.sort(one[along])[rank]) for one in (self._peaks, self._steepness)))

    @cached_property
    def _peaks(self) -> Array:
        return self._grown(self._contrast, _HALO)

    @cached_property
    def _steepness(self) -> Array:
        return cv2.morphologyEx(self._contrast, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))

    def _sides(self, outline: Array) -> list[float]:
        """Its width and length, whichever way it lies."""
        return sorted((side + 1) / self._per_mm for side in cv2.minAreaRect(outline)[1])

    def _from_edge(self, points: Array) -> Array:
        to_far_edge = np.subtract(self.ink.shape[::-1], points)
        return np.asarray(np.minimum(points, to_far_edge).min(-1) / self._per_mm)

    def _is_speck(self, outline: Array) -> bool:
        width, length = self._sides(outline)
        if not _SPECK <= length < _ROUND_SPECK:
            return length < _SPECK
        is_convex = cv2.contourArea(outline) > 0.85 * cv2.contourArea(cv2.convexHull(outline))
        return is_convex and width > 0.6 * length and self._ink_within(outline).all()

    def _ink_within(self, outline: Array) -> Array:
        left, top, width, height = cv2.boundingRect(outline)
        within = np.zeros((height, width), np.uint8)
        cv2.drawContours(within, [outline], 0, 1, cv2.FILLED, offset=(-left, -top))
        return np.asarray(self.ink[top : top + height, left : left + width][within > 0])

    def _is_hole(self, outline: Array) -> bool:
        """A disc, a ring, or the crescent of a shadow, of a punch's size and in a margin."""
        centre, radius = cv2.minEnclosingCircle(outline)
        if not _HOLE_SIZES[0] < 2 * radius / self._per_mm < _HOLE_SIZES[1]:
            return False
        hull = cv2.convexHull(outline)
        is_round = np.linalg.norm(hull[:, 0] - centre, axis=1).min() > 0.8 * radius
        is_round &= len(hull) >= 10 and cv2.contourArea(hull) > radius**2
        return bool(is_round and self._from_edge(np.array(centre)) < _HOLE_MARGIN)

    def _is_stray_line(self, outline: Array) -> bool:
        width, length = self._sides(outline)
        if length < 5 * _LINE_WIDTH:
            return False
        page = min(self.ink.shape) / self._per_mm
        if length > page / 2 and self._from_edge(outline).max() < _EDGE_MARGIN:
            return True
        is_rule = width < _LINE_WIDTH and length > page / 8
        return is_rule and self._mark(outline).contrast < _CREASE

    def _dotted(self, specks: list[Array]) -> list[Array]:
        """Runs of specks, which is what tiny print is, or pale ink once it is black and white."""
        if len(specks) < 2:
            return []
        dots = cv2.drawContours(np.zeros_like(self.ink), specks, -1, 1, cv2.FILLED)
        grown = self._grown(dots, _DOT_GAP / 2)
        labels = cv2.connectedComponents(grown)[1]
        groups: dict[int, list[Array]] = {}
        for speck in specks:
            x, y = speck[0, 0]
            groups.setdefault(labels[y, x], []).append(speck)
        return [
            np.concatenate(group)
            for group in groups.values()
            if len(group) >= _LEAST_DOTS
            or sum(self._sides(speck)[1] > _TINY_LETTER for speck in group) >= 2
        ]

    @property
    def is_faded(self) -> bool:
        """Whether it has marks, and most of them are faint."""
        return 2 * sum(mark.is_faint for mark in self.marks) > len(self.marks)

    def deepened(self) -> Array:
        """The marks in grey, as 255 on 0, for a page that is too faint to read as it is."""
        contrast = max(float(np.median([mark.contrast for mark in self.marks])), 1)
        near_marks = self._contrast & self._grown(self.ink, _HALO)
        return sharpened(cv2.convertScaleAbs(near_marks, alpha=_PAPER / contrast))
