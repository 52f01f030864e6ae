"""Paper on a desk, in poor light or on a scanner's bed."""

import random

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps
from rapidfuzz import fuzz

from benchmarks.page_cases import photographed
from pss_inference.page_data import Reading
from pss_inference.reading.lighting import evenly_lit
from pss_inference.reading.page import read_image
from pss_inference.reading.paper import find_paper
from pss_inference.reading.settings import Reader
from tests.support.pages import FONT, LINES


def letter(size=(1700, 2200)):
    page = Image.new("L", size, 255)
    for row, line in enumerate(LINES):
        ImageDraw.Draw(page).text((40, 200 + 80 * row), line, 0, FONT)
    return page


def on_bed(page, shade):
    bed = Image.new("L", (1700, 2800), shade)
    bed.paste(page)
    return bed


def lit(page, left, right):
    light = np.linspace(left, right, page.width)
    return Image.fromarray((np.asarray(page) * light).astype(np.uint8))


SCENES = {
    "desk": lambda: photographed(np.asarray(letter(), np.float32) / 255, random.Random(0)),
    "dim light": lambda: lit(letter(), 0.4, 0.4),
    "lamp at one side": lambda: lit(letter(), 0.45, 1),
    "wide black borders": lambda: ImageOps.expand(letter(), 300, 0),
    "receipt on an open bed": lambda: on_bed(letter((630, 1300)), 10),
    "receipt of a metre": lambda: letter((630, 8000)),
}


@pytest.mark.parametrize("scene", SCENES)
def test_the_print_is_read_and_the_surroundings_are_not(scene):
    lines = read_image(SCENES[scene](), Reader()).lines
    assert fuzz.ratio(lines[0], LINES[0]) > 90 and fuzz.ratio(lines[-1], LINES[-1]) > 90


@pytest.mark.parametrize("shade", [10, 225])
def test_a_receipt_is_cut_out_of_its_bed(shade):
    assert find_paper(on_bed(letter((630, 1300)), shade)).grey.size == pytest.approx(
        (630, 1300), abs=25
    )


def test_printed_panels_are_neither_a_desk_nor_a_shadow(sample):
    banner, shaded, picture = letter(), letter(), letter()
    banner.paste(20, (0, 1600, 1700, 2200))
    ImageDraw.Draw(banner).text((200, 1900), LINES[0], 255, FONT)
    shaded.paste(200, (200, 900, 1500, 2000))
    picture.paste(Image.radial_gradient("L").resize((1300, 1100)), (200, 900))
    wedge = Image.new("L", (1700, 2200), 0)
    ImageDraw.Draw(wedge).polygon([(100, 300), (1500, 1000), (1500, 1100), (150, 1900)], 255)
    for page in (banner, shaded, picture, wedge, sample.pages[0].convert("L")):
        assert evenly_lit(find_paper(page).grey) is page


def test_empty_paper_is_kept_if_something_lies_beside_it():
    bed = Image.new("L", (1700, 2800), 10)
    ImageDraw.Draw(bed).polygon([(200, 200), (1400, 260), (1330, 1900), (130, 1840)], 250)
    assert not isinstance(read_image(bed, Reader()), Reading)
    ImageDraw.Draw(bed).text((200, 2400), LINES[0], 255, FONT)
    assert isinstance(read_image(bed, Reader()), Reading)


def test_a_text_layer_is_used_only_if_the_sheet_is_the_whole_page():
    def is_asked(page):
        asked = []
        read_image(page, Reader(text_layer=True), lambda *box: asked.append(box) or "")
        return bool(asked)

    assert is_asked(letter()) and not is_asked(ImageOps.expand(letter(), 300, 0))
