"""What a person would see on nearly empty paper, however pale it is."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from PIL import Image

from pss_inference.arrays import Array
from pss_inference.reading.dirt import (
    Scale,
    is_rule,
    outlines_of_marks,
    without_borders_and_streaks,
)
from pss_inference.reading.lighting import DARKEST_PAPER, sharpened, smooth_shade, without_print
from pss_inference.reading.sheet import is_narrow, resized, shrink

# Contrast is the difference from the bare paper, in 200ths of its brightness, to fit in a byte.
_PAPER = 200
_VISIBLE, _VISIBLE_IN_NOISE = 7, 20  # The least that counts, on a clean scan and on the worst.
_ABOVE_NOISE = 5  # Times the usual difference between nearby pixels.
_CREASE = 30  # A straight line that is paler than this is a fold.
_SOLID = 200  # Of 255: how much of an area a mark covers if it fills it.

# Lengths are millimetres, on paper that is taken to be A4 or a till roll.
_PAGE_LENGTH, _ROLL_WIDTH = 297, 80
_HALO = 0.5  # How far the blur round a stroke reaches.
_SHADE_STEP = 2
_MOST_PER_MM, _MOST_PIXELS = 8, 12_000_000


@dataclass(frozen=True)
class Mark:
    """One connected patch that differs from the paper, and is no dirt."""

    contrast: int
    steepness: int  # The change of contrast across three pixels of its edge.


class Surface:
    """A page, searched for marks. Nothing is worked out until it is asked for."""

    def __init__(self, grey: Image.Image) -> None:
        self._grey = grey
        per_mm = max(grey.size) / _PAGE_LENGTH
        if is_narrow(grey):
            per_mm = min(per_mm, min(grey.size) / _ROLL_WIDTH)
        ratio = min(1, _MOST_PER_MM / per_mm, (_MOST_PIXELS / grey.width / grey.height) ** 0.5)
        self._size = max(round(grey.width * ratio), 1), max(round(grey.height * ratio), 1)
        self._scale = Scale(per_mm * ratio)

    @property
    def is_dark(self) -> bool:
        """Whether much of it is too dark for paper, so that no mark would be found there."""
        return bool(np.percentile(self._shade, 10) < DARKEST_PAPER)

    @cached_property
    def broadest(self) -> float:
        """The side, in millimetres, of the largest square that a mark fills."""
        if not cv2.hasNonZero(self._visible):
            return 0
        step = self._scale.pixels(1)
        width, height = (max(side // step, 1) for side in self._size)
        covered = shrink(self._visible[: height * step, : width * step], width, height)
        solid = np.pad(covered > _SOLID, 1).astype(np.uint8)
        reach = float(cv2.distanceTransform(solid, cv2.DIST_C, 3).max())
        return max(2 * reach - 1, 0) * step / self._scale.per_mm

    @cached_property
    def marks(self) -> list[Mark]:
        return self._marks_in(self._ink)

    @property
    def usual_contrast(self) -> float:
        """By area, so that solid bars count for more than thin type. There must be marks."""
        return float(np.median(self._peaks[self._ink > 0]))

    def marks_darker_than(self, contrast: float) -> list[Mark]:
        """Paler ink is set aside first, or a speck on show-through would take on a word's size."""
        if not cv2.hasNonZero(self._ink):
            return []
        darker = cv2.threshold(self._contrast, contrast, 255, cv2.THRESH_BINARY)[1]
        return self._marks_in(cv2.bitwise_and(self._ink, darker))

    def deepened(self) -> Array:
        """The marks in grey, as 255 on 0, for a page that is too faint to read as it is."""
        contrast = max(float(np.median([mark.contrast for mark in self.marks])), 1)
        near_marks = cv2.bitwise_and(self._contrast, self._scale.grown(self._ink, _HALO))
        return sharpened(cv2.convertScaleAbs(near_marks, alpha=_PAPER / contrast))

    @cached_property
    def _pixels(self) -> Array:
        """Smoothed, so that a scanner's grain does not hide the palest marks."""
        pixels = resized(np.asarray(self._grey), *self._size)
        return cv2.GaussianBlur(pixels, (5, 5), 0.8)

    @cached_property
    def _shade(self) -> Array:
        """The brightness of the bare paper, on a coarse grid."""
        step = self._scale.pixels(_SHADE_STEP)
        samples = np.ascontiguousarray(self._pixels[::step, ::step])
        ground = without_print(samples)
        shade = smooth_shade(cv2.medianBlur(samples, 5), ground >= np.median(ground) / 2)
        return shade.round().clip(1, 255).astype(np.uint8)

    @cached_property
    def _contrast(self) -> Array:
        if (self._shade == 255).all():  # As most scanners deliver paper. This is much quicker.
            return cv2.convertScaleAbs(self._pixels, alpha=-_PAPER / 255, beta=_PAPER)
        shade = cv2.resize(self._shade, self._size)
        return cv2.divide(cv2.absdiff(self._pixels, shade), shade, scale=_PAPER)

    @cached_property
    def _visible(self) -> Array:
        """255 where the page differs from its paper by more than its noise does."""
        rows = self._pixels[::31].astype(np.int16)
        noise = np.median(np.abs(rows - np.roll(rows, 3, axis=1))) / np.median(self._shade)
        least = np.clip(_ABOVE_NOISE * _PAPER * noise, _VISIBLE, _VISIBLE_IN_NOISE)
        visible = cv2.threshold(self._contrast, least, 255, cv2.THRESH_BINARY)[1]
        return without_borders_and_streaks(visible, self._scale)

    @cached_property
    def _peaks(self) -> Array:
        return self._scale.grown(self._contrast, _HALO)

    @cached_property
    def _steepness(self) -> Array:
        return cv2.morphologyEx(self._contrast, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))

    @cached_property
    def _ink(self) -> Array:
        """What is visible, up to where it has half its own contrast: a dark mark has no halo."""
        if not cv2.hasNonZero(self._visible):
            return self._visible
        core = cv2.compare(self._contrast, self._peaks // 2, cv2.CMP_GT)
        return cv2.bitwise_and(self._visible, core)

    def _marks_in(self, ink: Array) -> list[Mark]:
        found = ((self._measured(one), one) for one in outlines_of_marks(ink, self._scale))
        return [
            mark for mark, one in found if mark.contrast >= _CREASE or not is_rule(one, self._scale)
        ]

    def _measured(self, outline: Array) -> Mark:
        """Along its edge, and not by the extremes, which a speck on it would give."""
        places = outline[:, 0, 1] * np.intp(self._size[0]) + outline[:, 0, 0]
        along = np.sort([self._peaks.take(places), self._steepness.take(places)], kind="stable")
        return Mark(*along[:, len(outline) * 4 // 5].tolist())
