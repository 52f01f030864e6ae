"""One side of paper, and the type that is set on it. All lengths are pixels."""

from dataclasses import dataclass, replace
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from pss_inference.errors import PssError

DPI = 200
A4, LETTER = (1654, 2339), (1700, 2200)
FAMILIES = ("LiberationSans", "LiberationSerif", "DejaVuSans", "DejaVuSerif", "LiberationMono")
LEFT, CENTRE, RIGHT = 0.0, 0.5, 1.0


@dataclass(frozen=True)
class _Glyph:
    ink: NDArray[np.uint8]
    left: int
    top: int
    advance: float


class _Glyphs(dict[str, _Glyph]):
    """Bitmaps drawn on first use: pasting them is many times quicker than Pillow's text."""

    def __init__(self, file: str, size: int) -> None:
        try:
            self.face = ImageFont.truetype(file, size, layout_engine=ImageFont.Layout.BASIC)
        except OSError as error:
            package = "fonts-dejavu-core" if file.startswith("DejaVu") else "fonts-liberation"
            raise PssError(f"Font {file} not found: install the package {package}") from error

    def __missing__(self, char: str) -> _Glyph:
        left, top, right, bottom = map(int, self.face.getbbox(char, anchor="ls"))
        image = Image.new("L", (max(1, right - left), max(1, bottom - top)))
        ImageDraw.Draw(image).text((-left, -top), char, 255, self.face, anchor="ls")
        self[char] = _Glyph(np.asarray(image), left, top, self.face.getlength(char))
        return self[char]


@dataclass(frozen=True)
class Font:
    """A typeface at one size."""

    family: str
    size: int
    bold: bool = False

    def vary(self, scale: float = 1, *, bold: bool = False) -> "Font":
        return replace(self, size=round(self.size * scale), bold=bold)

    def width(self, text: str) -> float:
        glyphs = _glyphs(self)
        return sum(glyphs[char].advance for char in text)

    def fit(self, text: str, width: float) -> "Font":
        """This font, made smaller if the text would be wider than `width`."""
        return self.vary(min(1, width / max(1, self.width(text))), bold=self.bold)

    def wrap(self, text: str, width: float) -> list[str]:
        lines: list[list[str]] = []
        used = width
        for word in text.split():
            step = self.width(word + " ")
            if used + step > width:
                lines.append([])
                used = 0
            lines[-1].append(word)
            used += step
        return [" ".join(line) for line in lines]


@lru_cache(maxsize=512)
def _glyphs(font: Font) -> _Glyphs:
    regular = "" if font.family.startswith("DejaVu") else "-Regular"
    return _Glyphs(f"{font.family}{'-Bold' if font.bold else regular}.ttf", font.size)


class Sheet:
    """A page that is being drawn."""

    def __init__(self, size: tuple[int, int]) -> None:
        self.ink = np.zeros(size[::-1], np.uint8)  # (height, width); 0 is bare paper

    def paste(self, ink: NDArray[np.uint8], x: int, y: int) -> None:
        area = self.ink[y : y + ink.shape[0], x : x + ink.shape[1]]
        if area.shape == ink.shape:
            np.maximum(area, ink, out=area)

    def text(
        self, x: float, y: float, text: str, font: Font, align: float = LEFT, justify: float = 0
    ) -> None:
        """Set one line with its top at `y`, spreading its words to the width `justify` if given."""
        glyphs, width = _glyphs(font), font.width(text)
        spread = (justify - width) / max(1, text.count(" ")) if justify else 0
        x -= width * align
        baseline = round(y + font.size * 0.85)
        for char in text:
            glyph = glyphs[char]
            if char == " ":
                x += spread
            else:
                self.paste(glyph.ink, round(x) + glyph.left, baseline + glyph.top)
            x += glyph.advance

    def block(self, x: float, y: float, lines: list[str], font: Font, align: float = LEFT) -> float:
        """Set lines under each other and return where they end."""
        for line in lines:
            self.text(x, y, line, font, align)
            y += font.size * 1.25
        return y

    def box(self, x: float, y: float, width: float, height: float, stroke: int = 2) -> None:
        """Draw a rectangle: a rule if it has no height or width, filled if `stroke` is -1."""
        corner = round(x + width), round(y + height)
        cv2.rectangle(self.ink, (round(x), round(y)), corner, (255,), stroke)

    def image(self) -> Image.Image:
        return Image.fromarray(~self.ink)
