"""Separator sheets and blank pages."""

import pytest
import zxingcpp
from PIL import Image, ImageDraw, ImageFont
from rapidfuzz import fuzz

from pss_inference.page_data import Blank, Reading, Separator
from pss_inference.reading.page import read_image
from pss_inference.reading.settings import Reader
from tests.support.pages import FONT, LINES, back_of, sheet_with


@pytest.mark.parametrize("angle", [0, 3, 90, 180])
@pytest.mark.parametrize(
    "code", ["nwnw", *map(zxingcpp.BarcodeFormat.__members__.get, ("Code39", "Code128", "QRCode"))]
)
def test_separator_sheets(code, angle):
    sheet = sheet_with(code).rotate(angle, Image.Resampling.BILINEAR, angle == 90, fillcolor=255)
    assert read_image(sheet, Reader()) == Separator()


@pytest.mark.parametrize("bars", ["wnnw", "wwnn", "nnnn", "nwn", "nwnwnw"])
def test_other_bars_are_no_separator(bars):
    assert read_image(sheet_with(bars), Reader()) != Separator()


def test_a_back_is_blank_but_a_signature_is_not(sample):
    back = back_of(sample.pages[0])
    assert read_image(back, Reader()) == Blank()
    ImageDraw.Draw(back).line([(400 + 18 * n, 900 + 50 * (n % 3)) for n in range(12)], 40, 3)
    assert isinstance(read_image(back, Reader()), Reading)


def test_small_print_at_the_very_top_is_not_blank():
    page, font = (
        Image.new("L", (1700, 2200), 255),
        ImageFont.truetype("LiberationSans-Bold.ttf", 12),
    )
    ImageDraw.Draw(page).text((300, 50), LINES[0].upper(), 0, font)
    assert isinstance(read_image(page, Reader()), Reading)


def test_a_note_in_pencil_is_not_blank():
    note = Image.new("L", (1700, 2200), 250)
    ImageDraw.Draw(note).text((300, 300), LINES[0], 165, FONT)
    assert fuzz.ratio(read_image(note, Reader()).lines[0], LINES[0]) > 90
