"""A page's print alone, in shades of grey: without its paper, shading, panels and rules.

Lengths are pixels at 300 dpi, and `scale` is a picture's resolution as a share of that.
"""

import cv2
import numpy as np

from pss_inference.arrays import Array
from pss_inference.reading.sheet import quarter
from pss_inference.reading.words.patches import INK, black_and_white, find_patches

_PALEST = 30  # What counts as ink on a page that has no darker print.
_BROADEST_STROKE = 44
_PANEL = 120, 32  # The least width and height of a dark ground with light print on it.
_TALLEST_ON_PANEL = 160
_DARK_SHARE = 0.65  # Of a panel. Bold print covers less.
_RULE_ACROSS, _RULE_DOWN = 240, 64  # A word in Arabic or Devanagari has a long stroke across it.
_LARGE_LETTER = 48, 400  # The heights of those whose stems could be taken for rules.


def _box(width: float, height: float) -> Array:
    return np.ones((int(height) | 1, int(width) | 1), np.uint8)


def ink_of(grey: Array, scale: float) -> Array:
    """Print as up to 255 on 0, whatever ground it is on. Sides are padded to multiples of eight."""
    grey = np.pad(grey, [(0, -side % 8) for side in grey.shape], "edge")
    _invert_panels(grey, scale)
    stroke = _BROADEST_STROKE * scale / 4
    ground = cv2.morphologyEx(quarter(grey), cv2.MORPH_CLOSE, _box(stroke, stroke))
    ground = cv2.resize(np.maximum(cv2.erode(ground, _box(3, 3)), 1), grey.shape[::-1])
    ink = cv2.divide(cv2.subtract(ground, grey), ground, scale=255)
    between = cv2.threshold(ink[::4, ::4], 0, 255, cv2.THRESH_OTSU)[0]
    return ink if between >= INK else cv2.convertScaleAbs(ink, alpha=INK / max(between, _PALEST))


def _invert_panels(grey: Array, scale: float) -> None:
    small, unit = quarter(grey), scale / 4
    dark = (small < 0.6 * np.percentile(small[::4, ::4], 95)).view(np.uint8)
    # A panel has long solid rows above and below its print, and no empty row between them.
    width, height = unit * _PANEL[0], unit * _PANEL[1]
    solid = cv2.morphologyEx(dark, cv2.MORPH_OPEN, _box(width, 1))
    between = cv2.morphologyEx(solid, cv2.MORPH_CLOSE, _box(1, unit * _TALLEST_ON_PANEL))
    filled = cv2.bitwise_and(between, cv2.morphologyEx(dark, cv2.MORPH_CLOSE, _box(width, 1)))
    filled = cv2.morphologyEx(filled, cv2.MORPH_OPEN, _box(width, height))
    for outline in cv2.findContours(filled, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
        x, y, w, h = cv2.boundingRect(outline)
        inside = cv2.drawContours(np.zeros((h, w), np.uint8), [outline], 0, 1, -1, offset=(-x, -y))
        box, within = np.s_[y : y + h, x : x + w], inside > 0
        if dark[box][within].mean() > _DARK_SHARE:
            panel = grey[4 * y : 4 * (y + h), 4 * x : 4 * (x + w)]
            inside = cv2.resize(inside, panel.shape[::-1], interpolation=cv2.INTER_NEAREST)
            lighter = cv2.subtract(panel, np.array(np.median(small[box][within])))
            panel[cv2.dilate(inside, _box(5, 5)) > 0] = 255  # Or its edge would remain as a frame.
            np.copyto(
                panel,
                cv2.bitwise_not(lighter),
                where=cv2.erode(inside, _box(7, 7), borderValue=0) > 0,
            )


def without_rules(ink: Array, scale: float) -> Array:
    """The page must be level."""
    black = black_and_white(ink)
    down = cv2.transpose(_rules(cv2.transpose(black), scale * _RULE_DOWN))
    # The ragged edge of a rule that runs down would read as punctuation.
    rules = _rules(black, scale * _RULE_ACROSS) | cv2.dilate(down, _box(3, 1))
    _, boxes, areas = find_patches(quarter(black))
    width, height = 4 * boxes[:, 2:].T
    is_large = (height > scale * _LARGE_LETTER[0]) & (height < scale * _LARGE_LETTER[1])
    is_compact = (16 * areas > 0.2 * width * height) & (height < 12 * width) & (width < 4 * height)
    for x, y, w, h in 4 * boxes[is_large & is_compact]:
        rules[max(y - 4, 0) : y + h + 4, max(x - 4, 0) : x + w + 4] = 0
    return cv2.subtract(ink, rules)


def _rules(black: Array, length: float) -> Array:
    """Those that run across. They are sought eight pixels at a time, and may waver by a pixel."""
    bits = np.packbits(black, axis=1)
    bits[1:] |= bits[:-1]
    full = cv2.threshold(bits, 254, 255, cv2.THRESH_BINARY)[1]
    rules: Array = cv2.dilate(
        cv2.morphologyEx(full, cv2.MORPH_OPEN, _box(length / 8, 1)), _box(3, 1)
    )
    rules[:-1] |= rules[1:]
    return np.repeat(rules, 8, axis=1)
