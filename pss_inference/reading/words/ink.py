"""A page's print alone, in shades of grey: without its paper, shading, panels and rules.

Lengths are pixels at about 300 dpi.
"""

import cv2
import numpy as np

from pss_inference.arrays import Array
from pss_inference.reading.layout import skew
from pss_inference.reading.sheet import quarter, shrink, turn

INK = 80  # Of 255. What is paler may be the other side showing through.
_PALEST = 30  # On a page that has no darker print.
_BROADEST_STROKE = 44
_MOST_SKEW = 15  # Degrees.
_PANEL = 120, 32  # The least width and height of a dark ground with light print on it.
_TALLEST_ON_PANEL = 160
_RULE_ACROSS, _RULE_DOWN = 240, 64  # A word in Arabic or Devanagari has a long stroke across it.
_LARGE_LETTER = 48, 400  # The heights of those whose stems could be taken for rules.


def _box(width: int, height: int) -> Array:
    return np.ones((height | 1, width | 1), np.uint8)


def black_and_white(ink: Array) -> Array:
    return cv2.threshold(ink, INK, 255, cv2.THRESH_BINARY)[1]


def find_patches(black: Array) -> tuple[Array, Array, Array]:
    """Each pixel's patch, and each patch's box and area. The first, the paper's, has neither.

    Measuring the runs of ink takes a third of the time of OpenCV's statistics.
    """
    count, labels = cv2.connectedComponents(black)
    padded = cv2.copyMakeBorder(black, 0, 0, 1, 1, cv2.BORDER_CONSTANT).ravel()
    edges = np.flatnonzero(padded[1:] != padded[:-1])
    (y, start), lengths = np.divmod(edges[::2], black.shape[1] + 2), edges[1::2] - edges[::2]
    patch, sides = labels[y, start], np.zeros((4, count), int)
    sides[:2, 1:] = max(black.shape)
    extremes = np.minimum, np.minimum, np.maximum, np.maximum
    for side, extreme, values in zip(
        sides, extremes, (start, y, start + lengths, y + 1), strict=True
    ):
        extreme.at(side, patch, values)
    sides[2:] -= sides[:2]
    return labels, sides.T, np.bincount(patch, lengths, count)


def ink_of(grey: Array) -> Array:
    """Print as up to 255 on 0, whatever ground it is on."""
    grey = np.pad(grey, [(0, -side % 8) for side in grey.shape], "edge")  # To whole bytes.
    _invert_panels(grey)
    stroke = _box(_BROADEST_STROKE // 4, _BROADEST_STROKE // 4)
    ground = cv2.morphologyEx(quarter(grey), cv2.MORPH_CLOSE, stroke)
    ground = cv2.resize(np.maximum(cv2.erode(ground, _box(3, 3)), 1), grey.shape[::-1])
    ink = cv2.divide(cv2.subtract(ground, grey), ground, scale=255)
    between = cv2.threshold(ink[::4, ::4], 0, 255, cv2.THRESH_OTSU)[0]
    return ink if between >= INK else cv2.convertScaleAbs(ink, alpha=INK / max(between, _PALEST))


def _invert_panels(grey: Array) -> None:
    small = quarter(grey)
    dark = (small < 0.6 * np.percentile(small[::4, ::4], 95)).view(np.uint8)
    # Only a panel has long solid rows above and below its print, which closing then joins.
    width, height = (side // 4 for side in _PANEL)
    solid = cv2.morphologyEx(dark, cv2.MORPH_OPEN, _box(width, 1))
    between = cv2.morphologyEx(solid, cv2.MORPH_CLOSE, _box(1, _TALLEST_ON_PANEL // 4))
    filled = between & cv2.morphologyEx(dark, cv2.MORPH_CLOSE, _box(7, 7))
    filled = cv2.morphologyEx(filled, cv2.MORPH_OPEN, _box(width, height))
    for outline in cv2.findContours(filled, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
        x, y, w, h = cv2.boundingRect(outline)
        inside = cv2.drawContours(np.zeros((h, w), np.uint8), [outline], 0, 1, -1, offset=(-x, -y))
        box, within = np.s_[y : y + h, x : x + w], inside > 0
        if dark[box][within].mean() > 0.65:
            panel = grey[4 * y : 4 * (y + h), 4 * x : 4 * (x + w)]
            inside = cv2.resize(inside, panel.shape[::-1], interpolation=cv2.INTER_NEAREST)
            lighter = cv2.subtract(panel, np.array(np.median(small[box][within])))
            core = cv2.erode(inside, _box(7, 7), borderValue=0)
            panel[cv2.dilate(inside, _box(5, 5)) > 0] = 255
            np.copyto(panel, ~lighter, where=core > 0)


def levelled(ink: Array) -> tuple[Array, Array, bool]:
    """The page with its lines level, and the matrix that takes a point back.

    Lines that ran down it are turned anticlockwise, and the last value says if they did.
    """
    half = black_and_white(shrink(ink, ink.shape[1] // 2, ink.shape[0] // 2))
    glyphs = _glyphs(half)
    # Lines run the way in which a little smearing leaves fewer patches.
    reach, small = (
        round(np.median(glyphs[:, 2:].max(1)) / 4) + 1 if len(glyphs) else 1,
        black_and_white(quarter(ink)),
    )
    across, down = (
        cv2.connectedComponents(cv2.dilate(small, np.ones(box, np.uint8)))[0]
        for box in ((1, reach), (reach, 1))
    )
    is_sideways = down < 0.8 * across
    degrees = skew(_glyphs(turn(half, 3)) if is_sideways else glyphs, _MOST_SKEW) + 90 * is_sideways
    if not degrees:
        return ink, np.eye(3), False
    matrix, size = cv2.getRotationMatrix2D((0, 0), degrees, 1), np.array(ink.shape[::-1])
    larger = (np.abs(matrix[:, :2]) @ size // 8 + 1).astype(int) * 8
    matrix[:, 2] = np.round((larger - matrix[:, :2] @ size) / 2)
    back = np.linalg.inv(np.vstack([matrix, (0, 0, 1)]))
    return cv2.warpAffine(ink, matrix, larger.tolist()), back, is_sideways


def _glyphs(half: Array) -> Array:
    boxes = find_patches(half)[1]
    glyphs = boxes[(boxes[:, 3] >= 5) & (boxes[:, 2:].max(1) <= 100)]
    return np.asarray(glyphs[:: len(glyphs) // 3000 + 1])


def without_rules(ink: Array) -> Array:
    """The page must be level."""
    black = black_and_white(ink)
    down = cv2.transpose(_rules(cv2.transpose(black), _RULE_DOWN))
    # The ragged edge of a rule that runs down would read as punctuation.
    rules = _rules(black, _RULE_ACROSS) | cv2.dilate(down, _box(3, 1))
    _, boxes, area = find_patches(black_and_white(quarter(black)))
    _, _, width, height = boxes.T
    is_large = (4 * height > _LARGE_LETTER[0]) & (4 * height < _LARGE_LETTER[1])
    is_letter = (
        is_large & (area > 0.28 * width * height) & (height < 12 * width) & (width < 4 * height)
    )
    for x, y, w, h in 4 * boxes[is_letter]:
        rules[max(y - 4, 0) : y + h + 4, max(x - 4, 0) : x + w + 4] = 0
    return cv2.subtract(ink, rules)


def _rules(black: Array, length: int) -> Array:
    """Those that run across. They are sought eight pixels at a time, and may waver by a pixel."""
    bits = np.packbits(black, axis=1)
    bits[1:] |= bits[:-1]
    full = cv2.threshold(bits, 254, 255, cv2.THRESH_BINARY)[1]
    rules = cv2.dilate(cv2.morphologyEx(full, cv2.MORPH_OPEN, _box(length // 8, 1)), _box(3, 1))
    rules[:-1] |= rules[1:]
    return np.unpackbits(rules, axis=1, count=black.shape[1]) * np.uint8(255)
