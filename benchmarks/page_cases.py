"""Synthetic pages that are nearly empty, as scanners and phones deliver them.

Pages are drawn at 200 dpi as the share of light that each pixel gives back: 1 is bare paper.
"""

import io
import random
from collections.abc import Callable
from functools import cache

import cv2
import numpy as np
from PIL import Image

from pss_inference.arrays import Array
from training import synthetic
from training.synthetic import marks
from training.synthetic.sheet import A4, DPI, FAMILIES, Font, Sheet

MM = DPI / 25.4
WIDTH, HEIGHT = A4
_ROLL = round(80 * MM)
_GOODS = ("MILK 1L", "BREAD", "COFFEE BEANS", "Apples", "Batteries AA", "TOTAL", "Paper towels")

Drawing = Callable[[random.Random], Array]


def _bare(_: random.Random) -> Array:
    return np.ones((HEIGHT, WIDTH), np.float32)


def _printed(ink: Array, strength: float) -> Array:
    return np.asarray(1 - ink.astype(np.float32) * (strength / 255))


def _somewhere(rng: random.Random) -> tuple[int, int]:
    return rng.randint(250, WIDTH - 450), rng.randint(250, HEIGHT - 250)


def _in_margin(rng: random.Random, width: float) -> tuple[float, float]:
    """The top left of a mark of that width, 5 to 15 mm from an edge."""
    (x, y), gap = _somewhere(rng), rng.uniform(5, 15) * MM
    return rng.choice(((x, gap), (x, HEIGHT - gap - 40), (gap, y), (WIDTH - gap - width, y)))


def _font(rng: random.Random) -> Font:
    return Font(rng.choice(FAMILIES), rng.randint(25, 44), bold=rng.random() < 0.3)


def _word(rng: random.Random, in_margin: bool = False) -> Array:
    sheet, font = Sheet(A4), _font(rng)
    text = rng.choice(("No", "OK", "JB", "A.K.", "n/a", "X", "7", "12", "Paid", "?"))
    x, y = _in_margin(rng, font.width(text)) if in_margin else _somewhere(rng)
    sheet.text(x, y, text, font)
    return _printed(sheet.ink, rng.uniform(0.4, 1))


def _tick(rng: random.Random) -> Array:
    sheet, size = Sheet(A4), rng.uniform(3, 8) * MM
    path = np.array([(0, 0.5), (0.3, 1), (1, 0)]) * size + _in_margin(rng, size)
    cv2.polylines(sheet.ink, [path.astype(np.int32)], False, 255, 2, cv2.LINE_AA)
    return _printed(sheet.ink, rng.uniform(0.3, 0.9))


def _signature(rng: random.Random) -> Array:
    sheet = Sheet(A4)
    x, y = _somewhere(rng)
    marks.signature(sheet, x, rng.choice((y, HEIGHT - rng.uniform(6, 17) * MM)), rng)
    return _printed(sheet.ink, rng.uniform(0.25, 0.9))


def _pale_stamp(rng: random.Random) -> Array:
    sheet = Sheet(A4)
    marks.stamp(sheet, *_somewhere(rng), ["RECEIVED", f"{rng.randint(1, 28)} MAR 2026"], rng)
    return _printed(sheet.ink, rng.uniform(0.2, 0.45))  # The stamp itself inks about half.


def _pale_picture(rng: random.Random) -> Array:
    page, side = _bare(rng), rng.randint(300, 1200)
    cells = np.random.default_rng(rng.getrandbits(32)).random((rng.randint(3, 12),) * 2)
    shades = cv2.resize(cells, (side, side), interpolation=cv2.INTER_CUBIC).clip(0, 1)
    page[300 : 300 + side, 200 : 200 + side] -= shades * rng.uniform(0.1, 0.25)
    return page


def _receipt(rng: random.Random, millimetres: float, strength: float) -> Array:
    sheet, font = Sheet((_ROLL, round(millimetres * MM))), Font("LiberationMono", 24)
    for y in range(60, sheet.ink.shape[0] - 80, 36):
        sheet.text(40, y, f"{rng.choice(_GOODS):<26}{rng.uniform(1, 99):8.2f}", font)
    return _printed(sheet.ink, strength)


@cache
def _fronts() -> list[Array]:
    pages = (page for document in synthetic.generate(6, seed=1) for page in document.pages)
    return [~np.asarray(page.convert("L").resize(A4)) for page in pages]


def _show_through(rng: random.Random) -> Array:
    mirrored = cv2.flip(rng.choice(_fronts()), rng.choice((0, 1, 1)))
    blurred = cv2.GaussianBlur(mirrored, (0, 0), rng.uniform(0.5, 3))
    return _printed(blurred, rng.uniform(0.04, 0.18))


def _specks(rng: random.Random) -> Array:
    page = _bare(rng)
    for _ in range(rng.randint(5, 300)):
        spot = rng.randrange(WIDTH), rng.randrange(HEIGHT)
        cv2.circle(page, spot, rng.choice((0, 1, 1, 2, 2, 3)), rng.uniform(0, 0.6), -1)
    return page


def _holes(rng: random.Random) -> Array:
    page, radius = _bare(rng), round(rng.uniform(2.5, 4) * MM)
    x = round(rng.uniform(9, 14) * MM)
    x, fill, shade = rng.choice((x, WIDTH - x)), rng.choice((-1, -1, 2)), rng.uniform(0, 0.6)
    for offset in rng.choice(((-40, 40), (-120, -40, 40, 120), (-108, 0, 108))):
        cv2.circle(page, (x, round(HEIGHT / 2 + offset * MM)), radius, shade, fill)
    return page


def _creases(rng: random.Random) -> Array:
    """Two folds, and the streak that dust on the scanner's glass leaves."""
    folds, x = Sheet(A4), rng.randrange(WIDTH)
    for y in (HEIGHT // 3, 2 * HEIGHT // 3):
        cv2.line(folds.ink, (0, y), (WIDTH, y + rng.randint(-15, 15)), 255, 2)
    page = _printed(cv2.GaussianBlur(folds.ink, (0, 0), 1.5), rng.uniform(0.05, 0.25))
    page[:, x : x + rng.randint(0, 2)] *= rng.uniform(0.2, 0.9)
    return page


def _worn(rng: random.Random) -> Array:
    return np.asarray(_specks(rng) * _holes(rng) * _show_through(rng))


CONTENT: dict[str, Drawing] = {
    "a word or initials": _word,
    "a word in a margin": lambda rng: _word(rng, in_margin=True),
    "a tick in a margin": _tick,
    "a signature": _signature,
    "a pale stamp": _pale_stamp,
    "a pale picture": _pale_picture,
    "a faded receipt": lambda rng: _receipt(rng, rng.uniform(90, 250), rng.uniform(0.1, 0.3)),
    "a long receipt": lambda rng: _receipt(rng, rng.uniform(600, 1500), rng.uniform(0.15, 1)),
    "a word on a worn back": lambda rng: _word(rng, rng.random() < 0.5) * _worn(rng),
    "a pale stamp on a worn back": lambda rng: _pale_stamp(rng) * _worn(rng),
}
BLANK: dict[str, Drawing] = {
    "clean": _bare,
    "specks": _specks,
    "punch holes": _holes,
    "folds and a streak": _creases,
    "show-through": _show_through,
    "specks, holes and show-through": _worn,
}


def _laid_on(page: Array, ground: Array, corners: Array) -> Array:
    height, width = page.shape
    flat = np.array([(0, 0), (width, 0), (width, height), (0, height)], np.float32)
    matrix = cv2.getPerspectiveTransform(flat, corners.astype(np.float32))
    size = ground.shape[::-1]
    return cv2.warpPerspective(page, matrix, size, ground, borderMode=cv2.BORDER_TRANSPARENT)


def _captured(scene: Array, white: float, noise: float, rng: random.Random) -> Image.Image:
    grain = np.random.default_rng(rng.getrandbits(32)).standard_normal(scene.shape, np.float32)
    pixels = cv2.GaussianBlur(scene, (0, 0), rng.uniform(0.4, 0.8)) * white + grain * noise
    file = io.BytesIO()
    Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(
        file, "JPEG", quality=rng.randint(60, 90)
    )
    return Image.open(file).convert("L")


def fed(page: Array, rng: random.Random) -> Image.Image:
    """Through a feeder that crops to the paper, in grey at 150 to 300 dpi."""
    scale = rng.choice((150, 200, 200, 300)) / DPI
    scene = cv2.resize(page, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return _captured(scene, rng.uniform(215, 255), rng.uniform(0, 3), rng)


def on_backing(page: Array, rng: random.Random) -> Image.Image:
    """A little askew, on a black or grey backing that is at least as large as A4."""
    height, width = page.shape
    border, overrun = rng.randint(15, 90), rng.choice((0, 0, 460))
    shape = max(height, HEIGHT) + 2 * border + overrun, max(width, WIDTH) + 2 * border
    ground = np.full(shape, rng.choice((0.03, 0.1, 0.5, 0.85)), np.float32)
    middle = border + width / 2, border + height / 2
    corners = np.roll(cv2.boxPoints((middle, (width, height), rng.uniform(-0.7, 0.7))), -1, 0)
    return _captured(_laid_on(page, ground, corners), rng.uniform(230, 255), rng.uniform(0, 3), rng)


def photographed(page: Array, rng: random.Random) -> Image.Image:
    """At an angle on a desk, by a lamp that is dim or bright and stands to one side."""
    height, width = page.shape
    shape = round(max(height, HEIGHT) * 1.25), round(max(width, WIDTH) * 1.3)
    grain = np.random.default_rng(rng.getrandbits(32)).uniform(0.85, 1.15, (60, 4))
    desk = cv2.resize(grain.astype(np.float32), shape[::-1]) * rng.uniform(0.1, 0.45)
    middle = shape[1] / 2, shape[0] / 2
    corners = np.roll(cv2.boxPoints((middle, (width, height), rng.uniform(-5, 5))), -1, 0)
    corners += np.array([rng.uniform(-0.04, 0.04) * width for _ in range(8)]).reshape(4, 2)
    light = np.array([rng.uniform(0.65, 1) for _ in range(4)], np.float32).reshape(2, 2)
    down, across = (np.linspace((1, 0), (0, 1), side, dtype=np.float32) for side in shape)
    scene = _laid_on(page, desk, corners) * (down @ light @ across.T)
    return _captured(scene, rng.uniform(120, 240), rng.uniform(1, 3), rng)


CAPTURES = {"feeder": fed, "backing": on_backing, "photo": photographed}


def case(kind: str, capture: str, seed: int) -> Image.Image:
    """The same page for the same arguments."""
    rng = random.Random(f"{kind} {capture} {seed}")
    return CAPTURES[capture]((CONTENT | BLANK)[kind](rng), rng)
