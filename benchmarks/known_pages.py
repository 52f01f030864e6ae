"""Synthetic scans of which every word, its place and its turn in the reading are known."""

import io
import random
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np
from faker import Faker
from PIL import Image, ImageDraw, ImageFont

from pss_inference.arrays import Array

_DPI = 400  # Pages are drawn finer than they are scanned.
_WIDTH, _HEIGHT, _MARGIN = 612, 792, 60  # Lengths are points.
Face = tuple[str, str]  # A regular font and its bold.

TUNING_FACES = [
    *(
        (f"Liberation{name}-Regular.ttf", f"Liberation{name}-Bold.ttf")
        for name in ("Serif", "Sans", "Mono")
    ),
    *((f"DejaVu{name}.ttf", f"DejaVu{name}-Bold.ttf") for name in ("Serif", "Sans")),
]
REPORTING_FACES = [
    *(
        (f"Nimbus{name}-Regular.otf", f"Nimbus{name}-Bold.otf")
        for name in ("Roman", "Sans", "MonoPS")
    ),
    *((f"{name}-Roman.otf", f"{name}-Bold.otf") for name in ("C059", "P052")),
    ("URWBookman-Light.otf", "URWBookman-Demi.otf"),
    ("URWGothic-Book.otf", "URWGothic-Demi.otf"),
]

_font = cache(ImageFont.truetype)


class KnownWord(NamedTuple):
    """A word and its box: left, top, right and bottom, in points from the page's top left."""

    text: str
    box: Array


class KnownPage(NamedTuple):
    """A scan as an image file, and its words in the order of reading."""

    file: bytes
    words: list[KnownWord]


class _Sheet:
    def __init__(self, face: Face, rng: random.Random) -> None:
        self.rng, self.faker, self._face = rng, Faker("en_US"), face
        self.faker.seed_instance(rng.random())
        self.image = Image.new("L", (_WIDTH * _DPI // 72, _HEIGHT * _DPI // 72), 255)
        self.words: list[KnownWord] = []
        self._draw = ImageDraw.Draw(self.image)

    def _font(self, size: float, bold: bool = False) -> ImageFont.FreeTypeFont:
        return _font(self._face[bold], round(size * _DPI / 72))

    def length(self, text: str, size: float, bold: bool = False) -> float:
        return self._font(size, bold).getlength(text) * 72 / _DPI

    def write(
        self, text: str, x: float, y: float, size: float, bold: bool = False, ink: int = 0
    ) -> None:
        for word in text.split():
            place, font = (x * _DPI / 72, y * _DPI / 72), self._font(size, bold)
            self._draw.text(place, word, ink, font, "ls")
            box = np.array(self._draw.textbbox(place, word, font, "ls")) * 72 / _DPI
            self.words.append(KnownWord(word, box))
            x += self.length(word + " ", size, bold)

    def fill(self, left: float, top: float, right: float, bottom: float, ink: int = 0) -> None:
        self._draw.rectangle([side * _DPI / 72 for side in (left, top, right, bottom)], ink)

    def amount(self) -> str:
        return f"{10 ** self.rng.uniform(0, 4.5):,.2f}"

    def date(self) -> str:
        rng = self.rng
        return f"{rng.randint(1, 12):02}/{rng.randint(1, 28):02}/{rng.randint(1990, 2030)}"

    def sentence(self) -> list[str]:
        faker, rng = self.faker, self.rng
        words = faker.sentence(12).split()
        details = faker.name(), faker.city(), f"${self.amount()}", self.date(), faker.email()
        asides = f"({faker.word()})", f"{faker.word()},", f"{faker.word()}-{faker.word()}"
        for choices in (details, asides):
            words.insert(rng.randrange(1, len(words)), rng.choice(choices))
        return " ".join(words).split()

    def prose(self, left: float, top: float, right: float, bottom: float, size: float) -> None:
        y, pitch = top, size * self.rng.uniform(1.12, 1.45)
        while y < bottom:
            words = [word for _ in range(self.rng.randint(2, 5)) for word in self.sentence()]
            words = [word for word in words if self.length(word, size) < right - left]
            while words and y < bottom:
                line = [words.pop(0)]
                while words and self.length(" ".join([*line, words[0]]), size) < right - left:
                    line.append(words.pop(0))
                self.write(" ".join(line), left, y, size)
                y += pitch
            y += pitch * 0.7

    def head(self) -> None:
        self.write(self.faker.company(), _MARGIN, 70, self.rng.uniform(14, 24), bold=True)
        self.fill(_MARGIN, 80, _WIDTH - _MARGIN, 80.7)

    def foot(self) -> None:
        self.write(f"Page {self.rng.randint(1, 9)}", _MARGIN, _HEIGHT - 35, 8)


def _letter(sheet: _Sheet) -> None:
    size, faker = sheet.rng.uniform(9.5, 12), sheet.faker
    lines = [
        faker.name(),
        *faker.address().splitlines(),
        "",
        sheet.date(),
        "",
        f"Dear {faker.name()},",
    ]
    for row, line in enumerate(lines):
        sheet.write(line, _MARGIN, 120 + 1.25 * size * row, size)
    sheet.prose(_MARGIN, 240, _WIDTH - _MARGIN, 600, size)
    sheet.write("Yours sincerely,", _MARGIN, 630, size)
    sheet.write(faker.name(), _MARGIN, 670, size)


def _columns(sheet: _Sheet, sizes: tuple[float, float] = (8.5, 10.5), bottom: int = 600) -> None:
    count, gutter, size = (
        sheet.rng.choice((2, 2, 3)),
        sheet.rng.uniform(12, 24),
        sheet.rng.uniform(*sizes),
    )
    pitch = (_WIDTH - 2 * _MARGIN + gutter) / count
    for left in _MARGIN + pitch * np.arange(count):
        sheet.prose(left, 110, left + pitch - gutter, bottom, size)


def _small_print(sheet: _Sheet) -> None:
    _columns(sheet, (5.5, 7), 300)
    sheet.prose(_MARGIN, 330, _WIDTH - _MARGIN, 450, sheet.rng.uniform(5.5, 7))


def _table(sheet: _Sheet) -> None:
    rng, faker, size = sheet.rng, sheet.faker, sheet.rng.uniform(7.5, 10)
    edges, pitch = (
        [_MARGIN, 130, 205, 390, 425, 485, _WIDTH - _MARGIN],
        size * rng.uniform(1.5, 2.1),
    )
    style, is_head_dark = rng.choice(("grid", "rules", "stripes", "plain")), rng.random() < 0.4
    rows = [["Date", "Item", "Description", "Qty", "Price", "Total"]]
    for _ in range(24):
        about = " ".join(faker.words(rng.randint(1, 3))).capitalize()[:28]
        item, count = faker.bothify("??-#####").upper(), str(int(10 ** rng.uniform(0, 2)))
        rows.append([sheet.date(), item, about, count, sheet.amount(), sheet.amount()])
    for row, cells in enumerate(rows):
        top, is_dark = 110 + row * pitch, is_head_dark and not row
        if is_dark or (style == "stripes" and row % 2):
            sheet.fill(edges[0], top, edges[-1], top + pitch, 40 if is_dark else 225)
        if style in ("grid", "rules"):
            for y in (top, top + pitch):
                sheet.fill(edges[0], y, edges[-1], y + 0.5)
        for edge in edges if style == "grid" else ():
            sheet.fill(edge, top, edge + 0.5, top + pitch)
        for column, cell in enumerate(cells):
            flush_right = edges[column + 1] - 3 - sheet.length(cell, size, not row)
            x = flush_right if column > 2 else edges[column] + 3
            sheet.write(cell, x, top + pitch / 2 + 0.35 * size, size, not row, 255 * is_dark)
    sheet.prose(_MARGIN, 660, _WIDTH - _MARGIN, 700, size)


KINDS: dict[str, Callable[[_Sheet], None]] = {
    "Letters": _letter,
    "Columns": _columns,
    "Tables": _table,
    "Small print": _small_print,
}


def known_page(kind: str, faces: Sequence[Face], seed: int) -> KnownPage:
    """Askew, blurred and noisy, at 200 or 300 dpi, in black and white or as a grey JPEG."""
    rng = random.Random(f"{kind} {seed}")
    sheet = _Sheet(faces[seed % len(faces)], rng)
    sheet.head()
    KINDS[kind](sheet)
    sheet.foot()
    dpi, degrees = rng.choice((200, 300)), rng.gauss(0, 0.8)

    def tilt(per_inch: int) -> Array:
        return cv2.getRotationMatrix2D(
            (_WIDTH * per_inch / 144, _HEIGHT * per_inch / 144), degrees, 1
        )

    grey = cv2.warpAffine(np.asarray(sheet.image), tilt(_DPI), sheet.image.size, borderValue=(255,))
    grey = cv2.GaussianBlur(grey, (0, 0), rng.uniform(0.6, 1.3))
    grey = cv2.resize(grey, None, fx=dpi / _DPI, fy=dpi / _DPI, interpolation=cv2.INTER_AREA)
    noise = np.random.default_rng(seed).normal(0, rng.uniform(2, 8), grey.shape)
    scan, file = (20 + 0.88 * grey + noise).clip(0, 255).astype(np.uint8), io.BytesIO()
    if rng.random() < 0.5:
        Image.fromarray(scan).save(file, "JPEG", quality=70, dpi=(dpi, dpi))
    else:
        black_and_white = Image.fromarray(scan > rng.uniform(135, 175))
        black_and_white.save(file, "TIFF", compression="group4", dpi=(dpi, dpi))
    moved = (cv2.transform(word.box.reshape(1, 2, 2), tilt(72)).ravel() for word in sheet.words)
    words = [KnownWord(word.text, box) for word, box in zip(sheet.words, moved, strict=True)]
    return KnownPage(file.getvalue(), words)
