"""Separator sheets and blank pages."""

from contextlib import nullcontext

import numpy as np
import pytest
import zxingcpp
from PIL import Image, ImageDraw, ImageFont
from rapidfuzz import fuzz

from benchmarks import page_cases
from pss_inference.page_data import Blank, Reading, Separator
from pss_inference.reading.page import read_image, read_page
from pss_inference.reading.settings import Reader
from pss_inference.scans.opening import DecodedPage, load_page
from tests.support.pages import FONT, LINES, back_of, sheet_with

QR_CODE, CODE_128 = zxingcpp.BarcodeFormat.QRCode, zxingcpp.BarcodeFormat.Code128


def sticker(page, kind=QR_CODE, text="PATCHT", angle=0, caption=""):
    code = np.asarray(zxingcpp.create_barcode(text, kind).to_image(scale=4))[:120]
    label = Image.new("L", (code.shape[1] + 40, 180), 255)
    label.paste(Image.fromarray(code), (20, 10))
    ImageDraw.Draw(label).text((20, 130), caption, 0, FONT)
    page = page.convert("L")
    page.paste(label.rotate(angle, Image.Resampling.BILINEAR, True, fillcolor=255), (1000, 600))
    return page


def written(page, lines, shade=0, font=FONT, top=1100):
    for row, line in enumerate(lines):
        ImageDraw.Draw(page).text((250, top + 45 * row), line, shade, font)
    return page


def white():
    return Image.new("L", (1700, 2200), 255)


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


@pytest.mark.parametrize(("kind", "angle"), [(QR_CODE, 0), (CODE_128, 15), (CODE_128, 90)])
def test_a_sticker_on_a_full_page_is_found_and_the_page_kept(sample, kind, angle):
    assert read_image(sticker(sample.pages[0], kind, angle=angle), Reader()).has_separator_code


def test_another_barcode_is_content_and_no_separator():
    assert not read_image(sticker(white(), text="PATCH2"), Reader()).has_separator_code


@pytest.mark.parametrize(
    ("line", "shade"), [("No", 0), ("Received 3 March", 205), ("Invoice for a separator sheet", 0)]
)
def test_anything_beside_a_sticker_keeps_the_page(line, shade):
    page = sticker(white(), caption="PATCHT")
    assert read_image(written(page, [line], shade), Reader()).has_separator_code


def test_a_sticker_and_its_caption_alone_are_a_separator_sheet():
    assert read_image(sticker(white(), caption="PATCHT"), Reader()) == Separator()


def test_a_sticker_on_a_picture_keeps_the_page():
    page = white()
    page.paste(60, (950, 550, 1350, 950))
    assert read_image(sticker(page), Reader()).has_separator_code


@pytest.mark.parametrize("angle", [0, 270])
def test_bars_beside_much_print_cut_and_only_a_title_leaves_the_page_out(angle):
    page = written(sheet_with("nwnw"), LINES * 3)
    assert read_image(page.rotate(angle, expand=True), Reader()).has_separator_code
    written(page, ["Separator sheet"], font=FONT.font_variant(size=110), top=200)
    assert read_image(page.rotate(angle, expand=True), Reader()) == Separator()


def test_a_form_whose_bars_are_labelled_is_kept():
    page = written(sheet_with("nwnw"), ["PATCH T", "Claim 4471", "Approved"])
    assert read_image(page, Reader()).has_separator_code


@pytest.mark.parametrize("code", ["nwnw", QR_CODE])
def test_the_back_of_a_separator_sheet_is_blank_unless_it_is_written_on(code):
    back = back_of(sheet_with(code))
    assert read_image(back, Reader()) == Blank()
    assert isinstance(read_image(written(back, ["Received 3 March"], 180), Reader()), Reading)


def test_a_real_separator_sheet_is_left_out_when_faxed_and_specked_as_is_its_back(shared):
    sheet = load_page(shared / "scanner-files/patch-code-t-middle.pdf", 1)
    assert read_image(back_of(sheet), Reader()) == Blank()
    fax = np.asarray(sheet.resize((sheet.width, sheet.height // 2), Image.Resampling.BOX)) > 150
    fax ^= np.random.default_rng(0).random(fax.shape) < 0.01
    assert read_image(Image.fromarray(fax).convert("L").resize(sheet.size), Reader()) == Separator()


@pytest.mark.parametrize("page", [white(), sheet_with("nwnw")], ids=["empty", "separator"])
def test_a_page_with_comments_is_never_left_out(monkeypatch, page):
    decoded = nullcontext(DecodedPage(page, has_comments=True))
    monkeypatch.setattr("pss_inference.reading.page.decoded_page", lambda *_: decoded)
    assert isinstance(read_page(b"", 0, Reader()), Reading)


@pytest.mark.parametrize(("seed", "kind"), [*enumerate(page_cases.CONTENT | page_cases.BLANK)])
def test_of_synthetic_nearly_empty_pages_only_the_backs_are_blank(seed, kind):
    capture = [*page_cases.CAPTURES][seed % len(page_cases.CAPTURES)]
    page = read_image(page_cases.case(kind, capture, seed), Reader())
    assert (page == Blank()) == (kind in page_cases.BLANK)


def test_faded_print_is_read_but_its_mirror_image_is_show_through():
    page = written(white(), LINES, 220)
    assert fuzz.ratio(read_image(page, Reader()).lines[0], LINES[0]) > 90
    assert read_image(page.transpose(Image.Transpose.FLIP_LEFT_RIGHT), Reader()) == Blank()


def test_one_ring_in_a_margin_is_a_mark_but_two_are_punch_holes():
    page = white()
    ImageDraw.Draw(page).circle((90, 700), 24, outline=0, width=3)
    assert isinstance(read_image(page, Reader()), Reading)
    ImageDraw.Draw(page).circle((90, 1400), 24, outline=0, width=3)
    assert read_image(page, Reader()) == Blank()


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
