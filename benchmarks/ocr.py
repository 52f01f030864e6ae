"""Our line recogniser against Tesseract, and the righting of pages, on synthetic print."""

import os
import random
import subprocess
import tempfile
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import typer
from faker import Faker
from PIL import Image, ImageDraw, ImageFilter, ImageFont, ImageOps
from rapidfuzz.distance import Levenshtein

from pss_cli.printing import print_table
from pss_inference.page_data import Reading
from pss_inference.reading.ocr.direction import is_right_to_left
from pss_inference.reading.ocr.line_reader import line_reader
from pss_inference.reading.ocr.tesseract import ONE_THREAD
from pss_inference.reading.page import read_image
from pss_inference.reading.settings import LANGUAGES, Reader
from pss_inference.reading.sheet import LONG, SHORT
from training.synthetic.scanner import degrade

app = typer.Typer(help=__doc__, add_completion=False)


class Script(NamedTuple):
    """How text in one of Tesseract's languages is made up and printed."""

    name: str
    locale: str  # Faker's.
    fonts: Sequence[str]
    space: str = " "


_SANS = "DejaVuSans.ttf", "DejaVuSans-Bold.ttf"
_EUROPEAN = *_SANS, "DejaVuSerif.ttf", "LiberationSerif-Regular.ttf", "LiberationSans-Regular.ttf"
_EAST_ASIAN = ("wqy-microhei.ttc",)
SCRIPTS = {
    "eng": Script("Latin", "en_US", _EUROPEAN),
    "rus": Script("Cyrillic", "ru_RU", _EUROPEAN),
    "ara": Script("Arabic", "ar_AA", _SANS),
    "heb": Script("Hebrew", "he_IL", _SANS),
    "chi_sim": Script("Chinese", "zh_CN", _EAST_ASIAN, ""),
    "jpn": Script("Japanese", "ja_JP", _EAST_ASIAN, ""),
    "ell": Script("Greek", "el_GR", _EUROPEAN),
    "hin": Script("Devanagari", "hi_IN", ("Lohit-Devanagari.ttf",)),
    "kor": Script("Korean", "ko_KR", _EAST_ASIAN),
    "tha": Script("Thai", "th_TH", ("Loma.otf",), ""),
}
_NO_PROSE = {"hin", "kor"}  # Faker has only names in these.

_font = cache(ImageFont.truetype)


@cache
def _vocabulary(language: str) -> list[str]:
    faker = Faker(SCRIPTS[language].locale)
    faker.seed_instance(0)
    if language in _NO_PROSE:
        return [word for _ in range(300) for word in faker.name().split()]
    return faker.words(600)


def _wording(language: str, font: ImageFont.FreeTypeFont, width: float, rng: random.Random) -> str:
    """Words, and now and then a number, to about a width in pixels."""
    words: list[str] = []
    while width > 0:
        number = words and rng.random() < 0.08
        words.append(str(rng.randrange(10_000)) if number else rng.choice(_vocabulary(language)))
        width -= font.getlength(words[-1] + SCRIPTS[language].space)
    return SCRIPTS[language].space.join(words)


def printed(text: str, font: ImageFont.FreeTypeFont) -> Image.Image:
    """Ink as 255 on 0, with a margin."""
    left, top, right, bottom = map(int, font.getbbox(text))
    image = Image.new("L", (right - left + 20, bottom - top + 20))
    ImageDraw.Draw(image).text((10 - left, 10 - top), text, 255, font)
    return image


def degraded_lines(language: str, count: int, seed: int) -> Iterator[tuple[str, Image.Image]]:
    """Lines of 9 to 14 points at 200 dpi: tilted, blurred, noisy, and thinned or thickened."""
    rng, noise = random.Random(seed), np.random.default_rng(seed)
    for _ in range(count):
        font = _font(rng.choice(SCRIPTS[language].fonts), rng.randint(25, 39))
        text = _wording(language, font, rng.uniform(8, 16) * font.size, rng)
        image = printed(text, font).rotate(rng.uniform(-0.4, 0.4), Image.Resampling.BILINEAR)
        grey = np.asarray(image.filter(ImageFilter.GaussianBlur(rng.uniform(0.4, 1))))
        ink = grey + noise.normal(0, rng.uniform(5, 20), grey.shape) > rng.uniform(90, 135)
        image = Image.fromarray(ink).convert("L")
        yield text, image.crop(image.getbbox())


def tesseract_reads(lines: Sequence[Image.Image], language: str) -> list[str]:
    """In one run of the program, which takes longer to start than to read a line."""
    first, *rest = (ImageOps.expand(ImageOps.invert(line), 8, 255) for line in lines)
    with tempfile.TemporaryDirectory() as folder:
        first.save(file := Path(folder, "lines.tif"), save_all=True, append_images=rest)
        command = ["tesseract", str(file), "stdout", "-l", language, "--psm", "7"]
        environment = os.environ | ONE_THREAD
        run = subprocess.run(command, capture_output=True, check=True, env=environment)
    return run.stdout.decode().split("\f")[: len(lines)]


class Errors(NamedTuple):
    """The edits between two readings of some lines, as a share of the characters printed."""

    ours: float
    tesseract: float
    between: float


def _bare(text: str) -> str:
    """Tesseract adds marks of direction, and spaces between characters, that nobody printed."""
    letters = unicodedata.normalize("NFKC", "".join(text.split()))
    return "".join(letter for letter in letters if unicodedata.category(letter) != "Cf")


def compare(language: str, count: int, seed: int) -> Errors:
    texts, images = zip(*degraded_lines(language, count, seed), strict=True)
    truth = [*map(_bare, texts)]
    ours = [_bare(line_reader(language).read(np.asarray(image)).text) for image in images]
    theirs = [*map(_bare, tesseract_reads(images, language))]

    def edits(one: Sequence[str], other: Sequence[str]) -> float:
        pairs = zip(one, other, strict=True)
        return sum(Levenshtein.distance(*pair) for pair in pairs) / sum(map(len, truth))

    return Errors(edits(ours, truth), edits(theirs, truth), edits(ours, theirs))


def page(language: str, seed: int, rows: int | None = None) -> Image.Image:
    """An upright scan of a few lines or of many."""
    rng = random.Random(seed)
    font = _font(rng.choice(SCRIPTS[language].fonts), rng.randint(26, 36))
    pitch, image = font.size * rng.uniform(1.3, 1.8), Image.new("L", (SHORT, LONG), 255)
    for row in range(rows or rng.choice((3, 8, 16, 28))):
        text = _wording(language, font, rng.choice((300, 700, 1100, 1100, 1100)), rng)
        x, anchor = (SHORT - 170, "rs") if is_right_to_left(text) else (170, "ls")
        ImageDraw.Draw(image).text((x, 250 + row * pitch), text, 0, font, anchor)
    return degrade(image, rng).convert("L")


def vertical_page(language: str, seed: int) -> Image.Image:
    """An upright scan of Chinese or Japanese in columns."""
    rng = random.Random(seed)
    font = _font(rng.choice(SCRIPTS[language].fonts), rng.randint(28, 38))
    pitch, image = font.size * rng.uniform(1.5, 2), Image.new("L", (SHORT, LONG), 255)
    for column in range(rng.choice((4, 10, 16))):
        text = _wording(language, font, rng.choice((500, 1400, 1400)), rng)
        place = SHORT - 250 - column * pitch, 250
        ImageDraw.Draw(image).text(place, text, 0, font, direction="ttb")
    return degrade(image, rng).convert("L")


def turn_found(upright: Image.Image, anticlockwise: int, languages: str) -> int:
    reading = read_image(upright.rotate(anticlockwise, expand=True), Reader(languages=languages))
    return reading.turn if isinstance(reading, Reading) else 0


@app.command()
def lines(languages: str = "+".join(SCRIPTS), count: int = 100, seed: int = 0) -> None:
    """Character errors on `count` degraded lines in each language."""
    rows = [["Script", "Language", "pss", "Tesseract", "Between the two"]]
    for language in languages.split("+"):
        errors = compare(language, count, seed)
        rows.append([SCRIPTS[language].name, language, *(f"{share:.1%}" for share in errors)])
    print_table(rows)


@app.command()
def turns(
    languages: str = "+".join(SCRIPTS), count: int = 5, seed: int = 0, vertical: bool = False
) -> None:
    """What becomes of `count` pages in each language, each in four rotations."""
    rows = [["Script", "Read as", "Upright", "Left turned", "Turned wrongly"]]
    for language in languages.split("+"):
        pages = [
            (vertical_page if vertical else page)(language, seed + number)
            for number in range(count)
        ]
        for read_as in dict.fromkeys((language, LANGUAGES)):
            found = [
                (by, turn_found(one, by, read_as)) for one in pages for by in (0, 90, 180, 270)
            ]
            right = sum(turn == by for by, turn in found)
            left = sum(turn == 0 != by for by, turn in found)
            counts = right, left, len(found) - right - left
            rows.append([SCRIPTS[language].name, read_as, *map(str, counts)])
    print_table(rows)


if __name__ == "__main__":
    app()
